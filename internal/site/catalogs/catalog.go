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
	"strings"
	"time"

	"portolan/backend"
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
	return s.underCatalogLock(ctx, func() error {
		_, err := s.writeCatalog(ctx, "", nil, time.Time{})
		return err
	})
}

// child is a link from a catalog.
type child struct {
	stacdoc.Child
	withdrawn bool // A collection whose versions are all withdrawn is not listed among the children.

	collection listing.Collection // This is the collection that the link leads to, or towards.
}

// Link puts a collection in each catalog above it, nearest first, and in their lists. shown is the version
// that the collection's document describes.
func (s *Writer) Link(ctx context.Context, c listing.Collection, shown backend.Version) error {
	dir := string(c.ID)
	link := child{
		Child:      stacdoc.Child{Path: path.Base(dir) + "/" + layout.Collection, Title: c.Outline.Title},
		withdrawn:  !shown.Current,
		collection: c,
	}
	// A tree that never showed a version before it was rolled back must get the same date as one that did.
	updated := shown.Created
	if last := len(c.Ledger) - 1; last >= 0 && c.Ledger[last].Created > updated.UnixMilli() {
		updated = time.UnixMilli(c.Ledger[last].Created)
	}
	return s.underCatalogLock(ctx, func() error {
		for dir != "" {
			dir = strings.TrimSuffix(strings.TrimSuffix(dir, path.Base(dir)), "/")
			title, err := s.writeCatalog(ctx, dir, &link, updated)
			if err != nil {
				return err
			}
			link.Child, link.withdrawn = stacdoc.Child{Path: path.Base(dir) + "/" + layout.Catalog, Title: title}, false
		}
		return nil
	})
}

// underCatalogLock guards the documents that all collections share.
func (s *Writer) underCatalogLock(ctx context.Context, do func() error) error {
	name := "/catalog.lock"
	if !s.IsLocal() {
		// A slow upload must hold up no local change.
		name = "/remote-catalog.lock"
	}
	unlock, err := durable.Lock(ctx, s.Catalog.Join(layout.Locks+name))
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

// writeCatalog writes the document and the pages of the catalog in dir, and returns its title.
func (s *Writer) writeCatalog(ctx context.Context, dir string, link *child, updated time.Time) (string, error) {
	// Other publishers may share a remote, and write the document first.
	const attempts = 20
	for attempt := 1; ; attempt++ {
		title, err := s.tryCatalog(ctx, dir, link, updated)
		if !errors.Is(err, store.ErrChanged) || attempt == attempts {
			return title, err
		}
	}
}

func (s *Writer) tryCatalog(ctx context.Context, dir string, link *child, updated time.Time) (string, error) {
	var children []stacdoc.Child
	if link != nil {
		children = append(children, link.Child)
	}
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
		Title: description.Title, Description: description.Description, Children: children, Updated: updated,
	}
	old, revision, err := store.ReadRevision(ctx, s.Target, key)
	if err != nil {
		return "", err
	}
	opts := store.PutOptions{ContentType: mediatype.JSON}
	guest := !s.IsLocal() && !s.TakeOver && BelongsToAnother(base, old)
	switch {
	case s.IsLocal():
		c.Children = append(s.unlinked(ctx, dir, edited, children), children...)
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
	document, err := catalogDocument(c, base, link)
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
	if link != nil {
		lists.fresh = append(lists.fresh, link.collection)
	}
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
	return outline.Title, lists.run(ctx)
}

// catalogDocument returns a catalog's document, with link among either its children or its archives.
func catalogDocument(c stacdoc.Catalog, base []byte, link *child) ([]byte, error) {
	document, err := c.Document(base)
	if err != nil || link == nil {
		return document, err
	}
	if !link.withdrawn && !bytes.Contains(document, []byte(stacdoc.Archives)) {
		return document, nil
	}
	return stacdoc.Archive(document, link.Path, link.withdrawn)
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
