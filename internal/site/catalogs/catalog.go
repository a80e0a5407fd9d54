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
	"time"

	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/base/retry"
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
func (s *Writer) writeCatalog(ctx context.Context, dir string, links []child) (title string, _ error) {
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
	err = retry.Do(ctx, racePolicy, func() (err error) {
		title, err = s.tryCatalog(ctx, dir, links)
		return err
	})
	return title, err
}

// racePolicy is for the other publishers who share a remote, and may write a document or a list first.
var racePolicy = retry.Policy{
	Tries: 20, FirstPause: time.Millisecond, LongestPause: 100 * time.Millisecond,
	Retryable: func(err error) bool { return errors.Is(err, store.ErrChanged) },
}

func (s *Writer) tryCatalog(ctx context.Context, dir string, links []child) (string, error) {
	key := path.Join(dir, layout.Catalog)
	description, err := about.Catalog(s.Catalog.Join(dir))
	if err != nil {
		return "", err
	}
	own, edited, err := s.ReadEdited(ctx, key)
	if err != nil {
		return "", err
	}
	old, revision, err := store.ReadRevision(ctx, s.Target, key)
	if err != nil {
		return "", err
	}
	links, err = s.stillTrue(ctx, links)
	if err != nil {
		return "", err
	}
	c := stacdoc.Catalog{
		Path: dir, Name: cmp.Or(dir, filepath.Base(string(s.Catalog))),
		Title: description.Title, Description: description.Description,
	}
	addLinks(&c, links)
	u := &update{Writer: s, guest: !s.IsLocal() && !s.TakeOver && BelongsToAnother(own, old)}
	base, opts := own, store.PutOptions{ContentType: mediatype.JSON, Expect: &revision}
	switch {
	case s.IsLocal():
		c.Children = append(s.unlinked(ctx, dir, edited, c.Children), c.Children...)
		opts.Expect = nil
	case u.guest: // The document is another catalog's, to which this one only adds its links.
		base, c.Title, c.Description = old, "", ""
	default:
		base, err = stacdoc.MirrorCatalog(own, old)
		if err != nil {
			return "", err
		}
	}
	u.document, err = catalogDocument(c, base, links)
	if err != nil {
		return "", err
	}
	u.catalog = listing.Catalog{Dir: dir, Remote: !s.IsLocal()}
	u.catalog.Stamp = listing.Stamp{Address: listing.Web(s.Address), Publisher: description.Publisher()}
	if err := u.writeDocument(ctx, old, opts); err != nil {
		return "", err
	}
	title := u.catalog.Outline.Title
	return title, u.writeLists(ctx, links)
}

// writeDocument writes the catalog's Markdown pages, and then its document unless that is as it was.
func (u *update) writeDocument(ctx context.Context, old []byte, opts store.PutOptions) error {
	outline, err := stacdoc.ReadOutline(u.document)
	if err != nil {
		return err
	}
	u.catalog.Outline = outline
	if u.guest {
		err = u.refreshPages(ctx, u.catalog.Dir, catalogPages(outline))
	} else {
		u.ownPage, err = u.writeCatalogPages(ctx, u.catalog.Dir, outline)
	}
	if err != nil || bytes.Equal(old, u.document) {
		return err
	}
	return store.Write(ctx, u.Folder(u.catalog.Dir), layout.Catalog, u.document, opts)
}

// unlinked finds the children in a local catalog's folder that its document has
// lost, as when the document was deleted.
func (s *Writer) unlinked(
	ctx context.Context, dir string, outline stacdoc.Outline, known []stacdoc.Child,
) []stacdoc.Child {
	var found []stacdoc.Child
	linked := map[string]bool{}
	for _, child := range append(outline.AllChildren(), known...) {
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
