// Package catalogs writes what is above the collections: each catalog's STAC document, its pages, and the
// files that list its collections.
package catalogs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"

	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
	"portolan/internal/site/about"
	"portolan/internal/site/listing"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/tree"
	"portolan/internal/workdir"
)

// Writer writes the catalogs of a tree.
type Writer struct {
	*tree.Tree
	// TakeOver replaces the root catalog of a remote that another catalog wrote first.
	TakeOver bool
}

// WriteRoot writes the root catalog's document and pages.
func (s *Writer) WriteRoot(ctx context.Context) error {
	_, err := s.writeCatalog(ctx, "", nil)
	return err
}

// writeCatalog writes the document and the pages of the catalog in dir, and returns its title.
func (s *Writer) writeCatalog(ctx context.Context, dir string, links []child) (string, error) {
	name := "/catalog.lock"
	if !s.IsLocal() {
		// A slow upload must hold up no local change.
		name = "/remote-catalog.lock"
	}
	unlock, err := durable.Lock(ctx, s.Catalog.Join(layout.Locks+name))
	if err != nil {
		return "", err
	}
	defer unlock()
	// Other publishers may share a remote, and write the document first.
	const attempts = 20
	for attempt := 1; ; attempt++ {
		title, err := s.tryCatalog(ctx, dir, links)
		if !errors.Is(err, store.ErrChanged) || attempt == attempts {
			return title, err
		}
	}
}

func (s *Writer) tryCatalog(ctx context.Context, dir string, links []child) (string, error) {
	key := path.Join(dir, layout.Catalog)
	description, err := about.Catalog(s.Catalog.Join(dir))
	if err != nil {
		return "", err
	}
	base, edited, err := s.ReadEdited(ctx, key)
	if err != nil {
		return "", err
	}
	c := stacdoc.Catalog{
		Path: dir, Name: cmp.Or(dir, filepath.Base(string(s.Catalog))),
		Title: description.Title, Description: description.Description,
	}
	old, revision, err := store.ReadRevision(ctx, s.Target, key)
	if err != nil {
		return "", err
	}
	links, err = s.stillTrue(ctx, links)
	if err != nil {
		return "", err
	}
	addLinks(&c, links)
	opts := store.PutOptions{ContentType: mediatype.JSON}
	guest := !s.IsLocal() && !s.TakeOver && BelongsToAnother(base, old)
	switch {
	case s.IsLocal():
		c.Children = append(s.unlinked(ctx, dir, edited, c.Children), c.Children...)
	case guest:
		// The document is another catalog's, to which this one only adds its links.
		base = old
		c.Title, c.Description = "", ""
		opts.Expect = &revision
	default:
		opts.Expect = &revision
		base, err = stacdoc.MirrorCatalog(base, old)
		if err != nil {
			return "", err
		}
	}
	document, err := catalogDocument(c, base, links)
	if err != nil {
		return "", err
	}
	outline, err := stacdoc.ReadOutline(document)
	if err != nil {
		return "", err
	}
	lists := &listUpdate{Writer: s, document: document, guest: guest}
	lists.catalog = listing.Catalog{Dir: dir, Outline: outline, Remote: !s.IsLocal()}
	lists.catalog.Stamp = listing.Stamp{Address: listing.Web(s.Address), Publisher: description.Publisher()}
	if guest {
		err = s.refreshPages(ctx, dir, catalogPages(outline))
	} else {
		lists.ownPage, err = s.writeCatalogPages(ctx, dir, outline)
	}
	if err == nil && !bytes.Equal(old, document) {
		err = store.Write(ctx, s.Target, key, document, opts)
	}
	if err != nil {
		return "", err
	}
	return outline.Title, lists.run(ctx, links)
}

// unlinked finds the children in a local catalog's folder that its document has
// lost, as when the document was deleted.
func (s *Writer) unlinked(
	ctx context.Context, dir string, outline stacdoc.Outline, known []stacdoc.Child,
) []stacdoc.Child {
	var found []stacdoc.Child
	linked := map[string]bool{}
	for _, child := range append(outline.Children, outline.Archived...) {
		linked[path.Dir(child.Path)] = true
	}
	for _, child := range known {
		linked[path.Dir(child.Path)] = true
	}
	entries, _ := os.ReadDir(s.Catalog.Join(dir))
	for _, entry := range entries {
		folder := s.Catalog.Join(path.Join(dir, entry.Name()))
		if !entry.IsDir() || linked[entry.Name()] || workdir.IsForeign(folder) {
			continue
		}
		for _, name := range []string{layout.Collection, layout.Catalog} {
			child := entry.Name() + "/" + name
			data, _ := store.ReadOptional(ctx, s.Catalog, path.Join(dir, child))
			o, err := stacdoc.ReadOutline(data)
			if err == nil && o.Title != "" {
				found = append(found, stacdoc.Child{Path: child, Title: o.Title})
			}
		}
	}
	return found
}

// BelongsToAnother reports whether a remote's document is that of an unrelated
// catalog, with which this one only shares the remote.
func BelongsToAnother(local, remote []byte) bool {
	if stacdoc.LeadingID(local) != "" && stacdoc.LeadingID(local) == stacdoc.LeadingID(remote) {
		return false
	}
	ours, _ := stacdoc.ReadOutline(local)
	theirs, _ := stacdoc.ReadOutline(remote)
	return ours.ID != "" && theirs.ID != "" && ours.ID != theirs.ID
}
