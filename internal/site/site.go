// Package site writes the files that are derived from a catalog's versions: STAC,
// versions.json, pages and thumbnails. It serves the catalog's folder and a remote.
package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"sync"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/textfile"
	"portolan/internal/catalog/ledger"
	"portolan/internal/remote/store"
	"portolan/internal/review/rowset"
	"portolan/internal/site/about"
	"portolan/internal/site/notes"
	"portolan/internal/site/stacdoc"
	"portolan/internal/workdir"
)

// View is one state of a collection. What is costly to read is behind functions.
type View struct {
	ID        backend.CollectionID
	Versions  []backend.Version
	Ledger    ledger.Ledger
	Rollbacks []ledger.Rollback
	Marks     ledger.Marks
	// Current is the newest version if all are withdrawn, and has no assets if none is kept.
	Current backend.Release

	Release func(context.Context, backend.Version) (backend.Release, error)
	Assets  func(context.Context, backend.Version) ([]backend.Asset, error)
	// Sets returns a version's incremental assets, by name.
	Sets func(context.Context, backend.Version) (map[string]*rowset.Described, error)
	// Notes must be cheap, because it is asked of every version.
	Notes func(context.Context, backend.Version) (notes.Notes, error)
	// Draw returns a PNG of the current version.
	Draw func(context.Context) ([]byte, error)
	// Sights reads what the web pages show of the data.
	Sights Sights

	// Downloads has what the setting of that name needs.
	Downloads Downloads

	// Pinned returns the Iceberg metadata that has only one version, for a copy of the table.
	Pinned func(v backend.Version, location, manifestList string) ([]byte, error)
	// PinnedBasis changes whenever Pinned would answer otherwise to the same arguments.
	PinnedBasis string

	// RecordedTerms has the terms of use that the table records, as JSON and by snapshot.
	RecordedTerms map[int64]string
	terms         bySnapshot // settleTerms sets it.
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
	TableDir      string // The fields that stac.Collection also has mean the same here.
	TableMetadata []byte
	Iceberg       *backend.IcebergTable
	InFolder      map[string]bool

	Folder        string           // Folder is the location of the collection's folder, as readers know it.
	TableLocation string           // TableLocation is the location in the table's metadata.
	ManifestLists map[int64]string // ManifestLists has the location of each snapshot's.
}

// Site is a tree of derived files.
type Site struct {
	Catalog store.Folder // Catalog is the publisher's folder, which holds their metadata and edits.
	Target  store.Store
	Address string // Address is where readers find Target. It is empty if Target is Catalog.
	Warn    func(string)
	// TakeOver replaces the root catalog of a remote that another catalog wrote first.
	TakeOver bool

	warning sync.Mutex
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
		home := store.Folder(s.Catalog.Join(layout.Derived))
		return Track(ctx, s.folder(dir), home, path.Join(dir, "files.json"), present)
	}
	return Track(ctx, s.folder(dir), s.folder(dir), RemoteTracker, present)
}

func (s *Site) folder(dir string) store.Store { return store.Sub(s.Target, dir) }

// describe reads a collection's metadata. A part of it that would be ignored stops an
// upload, but not the files in the catalog's own folder, so that a catalog always opens.
func (s *Site) describe(id backend.CollectionID) (about.About, error) {
	if s.isLocal() {
		return about.Read(string(s.Catalog), id)
	}
	return about.Collection(string(s.Catalog), id)
}

// readOwn returns a page or a picture from a folder of the catalog, or nil if it is
// not there. For a remote, it also returns nil for a file that must stay private.
func (s *Site) readOwn(ctx context.Context, dir, name string) ([]byte, error) {
	key := path.Join(dir, name)
	if s.isLocal() {
		return store.ReadOptional(ctx, s.Catalog, key)
	}
	reason, err := workdir.Withheld(string(s.Catalog), s.Catalog.Join(dir), name)
	if err != nil {
		return nil, err
	}
	if reason != "" {
		s.warnOf(fmt.Sprintf("left out %s: %s; put a copy in its place to upload it", reason, s.Catalog.Join(key)))
		return nil, nil
	}
	return store.ReadOptional(ctx, s.Catalog, key)
}

// readEdited returns a STAC document from the publisher's folder, or nil, and its outline.
func (s *Site) readEdited(ctx context.Context, key string) ([]byte, stacdoc.Outline, error) {
	var none stacdoc.Outline
	reason, err := workdir.Withheld(string(s.Catalog), s.Catalog.Join(path.Dir(key)), path.Base(key))
	if err != nil {
		return nil, none, err
	}
	if reason != "" {
		return nil, none, s.setAside(key, errors.New("it is a link to a file that is not published"))
	}
	data, err := store.ReadOptional(ctx, s.Catalog, key)
	if err != nil || data == nil {
		return nil, none, err
	}
	data, err = textfile.Decode(data)
	if err != nil {
		return nil, none, s.setAside(key, err)
	}
	outline, err := stacdoc.ReadOutline(data)
	if err != nil {
		return nil, none, s.setAside(key, err)
	}
	return data, outline, nil
}

// setAside renames a document that cannot be used, so that it blocks no release and is
// not lost. Writing a remote changes nothing in the catalog's folder.
func (s *Site) setAside(key string, cause error) error {
	if !s.isLocal() {
		return nil
	}
	file := s.Catalog.Join(key)
	backup := file + "." + durable.Token()[:6] + ".bak"
	s.Warn(fmt.Sprintf("%s: %v; it is written afresh, and your copy is kept as %s", file, cause, backup))
	err := durable.Rename(file, backup)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}
