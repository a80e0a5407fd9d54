// Package site writes the files that are derived from a catalog's versions: STAC,
// versions.json, pages and thumbnails. It serves the catalog's folder and a remote.
package site

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"

	"portolan/backend"
	"portolan/internal/digest"
	"portolan/internal/durable"
	"portolan/internal/layout"
	"portolan/internal/ledger"
	"portolan/internal/mediatype"
	"portolan/internal/notes"
	"portolan/internal/stacdoc"
	"portolan/internal/store"
	"portolan/internal/textfile"
)

// View is one state of a collection. What is costly to read is behind functions.
type View struct {
	ID        backend.CollectionID
	Versions  []backend.Version
	Ledger    ledger.Ledger
	Rollbacks []ledger.Rollback
	Current   backend.Release // or the newest version, if all are withdrawn

	Release func(context.Context, backend.Version) (backend.Release, error)
	Assets  func(context.Context, backend.Version) ([]backend.Asset, error)
	// Draw returns a PNG of the current version.
	Notes func(context.Context, backend.Version) (notes.Notes, error) // cheap, because it is asked of every version
	Draw  func(context.Context) ([]byte, error)
}

// CurrentNumber returns the current version's number, or "" if all are withdrawn.
func (v *View) CurrentNumber() string {
	if !v.Current.Current {
		return ""
	}
	return v.Current.Number
}

// Placement says where a collection's table is, as seen from a site.
type Placement struct {
	TableDir      string // as in stac.Collection
	TableMetadata []byte
	Iceberg       *backend.IcebergTable
	InFolder      map[string]bool
}

// Site is a tree of derived files.
type Site struct {
	Catalog store.Folder // the publisher's folder, which holds their metadata and edits
	Target  store.Store
	Address string // of Target, for readers; empty if Target is Catalog
	Warn    func(string)
	// TakeOver replaces the root catalog of a remote that another catalog wrote first.
	TakeOver bool
}

// Local returns the site in the catalog's own folder.
func Local(root string, warn func(string)) *Site {
	return &Site{Catalog: store.Folder(root), Target: store.Folder(root), Warn: warn}
}

func (s *Site) isLocal() bool { return s.Address == "" }

// RemoteTracker is the file, in each folder of a remote, that lists what Portolan wrote.
const RemoteTracker = ".portolan-files.json"

// Track loads the tracker of a catalog's or a collection's folder.
func (s *Site) Track(ctx context.Context, dir string, present map[string]int64) (*Tracker, error) {
	if s.isLocal() {
		return Track(ctx, s.folder(dir), store.Folder(s.Catalog.Join(layout.Derived)), path.Join(dir, "files.json"), present)
	}
	return Track(ctx, s.folder(dir), s.folder(dir), RemoteTracker, present)
}

func (s *Site) folder(dir string) store.Store { return store.Sub(s.Target, dir) }

// putPage writes a page or a picture in the folder dir, without replacing a file
// that somebody else put there.
func (s *Site) putPage(ctx context.Context, t *Tracker, dir, name string, data []byte, isGenerated func([]byte) bool) error {
	key := path.Join(dir, name)
	old, err := store.ReadOptional(ctx, s.Target, key)
	if err != nil {
		return err
	}
	t.Present[name] = int64(len(old))
	if !bytes.Equal(old, data) {
		if !isGenerated(old) && t.Source(name) != digest.Bytes(old) {
			s.Warn(fmt.Sprintf("%s was not written by this catalog, so it is left as it is", s.Target.Location(key)))
			return nil
		}
		if err := store.Write(ctx, s.Target, key, data, store.PutOptions{ContentType: mediatype.Of(key)}); err != nil {
			return err
		}
	}
	if !s.isLocal() && !isGenerated(data) { // nothing in it says that it is this catalog's
		t.Note(name, digest.Bytes(data), int64(len(data)))
	}
	return nil
}

// readEdited returns a STAC document from the publisher's folder, or nil. One that
// cannot be read is moved aside, so that it blocks no release and is not lost.
func (s *Site) readEdited(ctx context.Context, key string) ([]byte, error) {
	data, err := store.ReadOptional(ctx, s.Catalog, key)
	if err != nil || data == nil {
		return nil, err
	}
	data, cause := textfile.Decode(data)
	if cause == nil {
		if _, cause = stacdoc.ReadOutline(data); cause == nil {
			return data, nil
		}
	}
	if !s.isLocal() {
		return nil, nil
	}
	file := s.Catalog.Join(key)
	backup := file + "." + durable.Token()[:6] + ".bak"
	s.Warn(fmt.Sprintf("%s: %v; it is written afresh, and your copy is kept as %s", file, cause, backup))
	if err := os.Rename(file, backup); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return nil, nil
}
