// Package tree reads and writes a tree of derived files, in a catalog's folder or on its remote. It never
// replaces or deletes a file that somebody else put there, and sends out nothing that is private.
package tree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"sync"

	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/textfile"
	"portolan/internal/remote/store"
	"portolan/internal/site/stacdoc"
	"portolan/internal/workdir"
)

// Tree is where derived files go.
type Tree struct {
	Catalog store.Folder // Catalog is the publisher's folder, which holds their metadata and edits.
	Target  store.Store
	Address string // Address is where readers find Target. It is empty if Target is Catalog.
	Warn    func(string)

	// Warehouse is the location of a team's, or empty. No page on a remote may name it.
	Warehouse string

	warning sync.Mutex
}

// Local returns the tree in the catalog's own folder.
func Local(root string, warn func(string)) *Tree {
	return &Tree{Catalog: store.Folder(root), Target: store.Folder(root), Warn: warn}
}

// IsLocal reports whether the tree is the catalog's own folder.
func (s *Tree) IsLocal() bool { return s.Address == "" }

// IsDryRun reports whether writes are only noted.
func (s *Tree) IsDryRun() bool {
	recorder, recorded := s.Target.(*store.Recorder)
	return recorded && recorder.DryRun
}

// Track loads the tracker of a catalog's or a collection's folder.
func (s *Tree) Track(ctx context.Context, dir string, present map[string]int64) (*Tracker, error) {
	if s.IsLocal() {
		home := store.Folder(s.Catalog.Join(layout.Derived))
		return Track(ctx, s.Folder(dir), home, path.Join(dir, "files.json"), present)
	}
	return Track(ctx, s.Folder(dir), s.Folder(dir), RemoteTracker, present)
}

// Folder returns a folder of the tree.
func (s *Tree) Folder(dir string) store.Store { return store.Sub(s.Target, dir) }

// ReadOwn returns a page or a picture from a folder of the catalog, or nil if it is
// not there. For a remote, it also returns nil for a file that must stay private.
func (s *Tree) ReadOwn(ctx context.Context, dir, name string) ([]byte, error) {
	key := path.Join(dir, name)
	if s.IsLocal() {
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

// ReadEdited returns a STAC document from the publisher's folder, or nil, and its outline.
func (s *Tree) ReadEdited(ctx context.Context, key string) ([]byte, stacdoc.Outline, error) {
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
func (s *Tree) setAside(key string, cause error) error {
	if !s.IsLocal() {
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
