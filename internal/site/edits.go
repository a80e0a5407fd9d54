package site

import (
	"bytes"
	"context"
	"path"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/layout"
	"portolan/internal/base/textfile"
	"portolan/internal/remote/store"
	"portolan/internal/site/catalogs"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/thumbnail"
	"portolan/internal/site/tree"
)

// Edit is something that a publisher decides by hand, as the catalog and its remote
// have it. Local and Remote stand for the two: a page's hashes, or a document's
// edited fields. One is empty if nothing is decided there.
type Edit struct {
	Name          string
	Local, Remote string
	Shared        bool         // It belongs to a folder above the collection, and so to others too.
	Take          func() error // Take makes the catalog's the same as the remote's.
	Ours, Theirs  []byte       // These are the two files, if it is a STAC document.

	// Merge replaces Take for a thing whose parts merge one by one. It is given what both sides
	// last agreed on, and returns the parts that both have changed. take is nil if nothing changes.
	Merge func(was string, behavior backend.Behavior) (take func() error, clashes []string)
}

// EditablePages are the generated files of a folder that a publisher may replace with their own.
var EditablePages = []string{layout.Readme, layout.Agents, layout.Changelog, layout.Landing, layout.Thumbnail}

// IsGenerated reports whether one of the EditablePages is as Portolan wrote it, or is empty.
func IsGenerated(name string, data []byte) bool {
	if name == layout.Thumbnail {
		return thumbnail.IsGenerated(data)
	}
	return pages.IsGenerated(data)
}

// Edits returns the documents and pages of a collection and of the catalogs above it.
func (s *Site) Edits(ctx context.Context, id backend.CollectionID) (edits []Edit, err error) {
	for _, dir := range layout.Folders(string(id)) {
		if dir != string(id) && catalogs.PutOff(ctx, dir, id) {
			continue
		}
		found, err := s.editsIn(ctx, dir, dir == string(id))
		if err != nil {
			return nil, err
		}
		for _, edit := range found {
			edit.Shared = dir != string(id)
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

func (s *Site) editsIn(ctx context.Context, dir string, isCollection bool) (edits []Edit, err error) {
	key := path.Join(dir, layout.Catalog)
	if isCollection {
		key = path.Join(dir, layout.Collection)
	}
	local, err := store.ReadOptional(ctx, s.Catalog, key)
	if err != nil {
		return nil, err
	}
	remote, err := store.ReadOptional(ctx, s.Target, key)
	if err != nil {
		return nil, err
	}
	local, _ = textfile.Decode(local)
	if catalogs.BelongsToAnother(local, remote) {
		return nil, nil
	}
	document := Edit{Name: key, Ours: local, Theirs: remote, Local: stacdoc.Edits(local), Take: s.taker(ctx, key, remote)}
	document.Remote = document.Local
	if !bytes.Equal(local, remote) {
		document.Remote = stacdoc.Edits(remote)
	}
	edits = []Edit{document}
	uploaded, err := tree.Uploaded(ctx, s.Folder(dir), EditablePages)
	if err != nil {
		return nil, err
	}
	for _, name := range uploaded {
		edit, err := s.pageEdit(ctx, dir, name)
		if err != nil {
			return nil, err
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

// pageEdit compares the hand-written forms of a page. A link to a private file counts as no page.
func (s *Site) pageEdit(ctx context.Context, dir, name string) (Edit, error) {
	key := path.Join(dir, name)
	local, err := s.ReadOwn(ctx, dir, name)
	if err != nil {
		return Edit{}, err
	}
	remote, err := store.ReadOptional(ctx, s.Target, key)
	if err != nil {
		return Edit{}, err
	}
	edit := Edit{Name: key, Take: s.taker(ctx, key, nil)}
	if !IsGenerated(name, local) {
		edit.Local = digest.Bytes(s.ForReaders(local))
	}
	if !IsGenerated(name, remote) {
		edit.Remote, edit.Take = digest.Bytes(remote), s.taker(ctx, key, remote)
	}
	return edit, nil
}

// taker returns a function that writes a file in the catalog's folder.
func (s *Site) taker(ctx context.Context, key string, file []byte) func() error {
	return func() error { return store.Write(ctx, s.Catalog, key, file, store.PutOptions{}) }
}

// IsGuest reports whether the remote's root is that of an unrelated catalog.
func (s *Site) IsGuest(ctx context.Context) (bool, error) {
	// This is asked often, and the documents have a link for every collection.
	ours, theirs := leadingID(ctx, s.Catalog), leadingID(ctx, s.Target)
	if ours != "" && theirs != "" {
		return ours != theirs, nil
	}
	remote, err := store.ReadOptional(ctx, s.Target, layout.Catalog)
	if err != nil || remote == nil {
		return false, err
	}
	local, err := store.ReadOptional(ctx, s.Catalog, layout.Catalog)
	local, _ = textfile.Decode(local)
	return catalogs.BelongsToAnother(local, remote), err
}

// leadingID returns the ID of a root catalog, or "" unless the start of its document can be read and has that.
func leadingID(ctx context.Context, root store.Store) string {
	start := make([]byte, 1<<10)
	n, _ := store.ReaderAt(ctx, root, layout.Catalog).ReadAt(start, 0)
	return stacdoc.LeadingID(start[:n])
}
