package catalogs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/landing"
	"portolan/internal/site/listing"
	"portolan/internal/site/stacdoc"
)

// update is one attempt to bring up to date a catalog's document, and the files that list its collections.
//
// Other publishers do the same at any time. Each links its collection into catalog.json first. Then it
// reads the lists, then whatever goes into them, and writes a list only if that has not changed since.
type update struct {
	*Writer
	catalog  listing.Catalog
	document []byte               // This is catalog.json, as this attempt writes it.
	fresh    []listing.Collection // These get new lines.
	guest    bool                 // The catalog is another publisher's.
	ownPage  bool                 // The publisher has written the catalog's page by hand.

	files []*listFile
}

// listFile is a list as it was found.
type listFile struct {
	listing.Format
	key, revision string
	old           []byte
	foreign       bool // Somebody has written it by hand.

	stamp   listing.Stamp
	stamped bool
}

// writeLists follows writeDocument.
func (u *update) writeLists(ctx context.Context, links []child) error {
	err := u.readFiles(ctx)
	if err != nil || len(u.files) == 0 {
		return err
	}
	if err := u.rereadCatalog(ctx); err != nil {
		return err
	}
	links, err = u.stillTrue(ctx, links)
	if err != nil {
		return err
	}
	for _, link := range links {
		u.fresh = append(u.fresh, link.Collection)
	}
	linked := map[string]bool{}
	for _, child := range u.catalog.Outline.AllChildren() {
		linked[firstPart(child.Path)] = true
	}
	if err := u.addUnlisted(ctx); err != nil {
		return err
	}
	stays := func(id backend.CollectionID) bool { return linked[u.folderOf(id)] }
	return eachFile(u.files, func(f *listFile) error {
		var kept []byte
		if u.canKeep(f) {
			kept = f.old
		}
		data, err := f.Update(u.catalog, kept, u.fresh, stays)
		if err != nil || bytes.Equal(data, f.old) {
			return err
		}
		return store.Write(ctx, u.Target, f.key, data, store.PutOptions{ContentType: f.MediaType, Expect: &f.revision})
	})
}

// eachFile works on all the files together, since each waits on a disk or a network.
func eachFile(files []*listFile, do func(*listFile) error) error {
	var group errgroup.Group
	for _, f := range files {
		group.Go(func() error { return do(f) })
	}
	return group.Wait()
}

// readFiles finds the lists that are Portolan's to write, and settles the stamp.
func (u *update) readFiles(ctx context.Context) error {
	var formats []listing.Format
	if !u.ownPage {
		formats = append(formats, landing.CatalogPage)
	}
	if !u.IsLocal() && u.catalog.Dir == "" {
		formats = append(formats, listing.Feed, listing.DCATUS, listing.DCATAP, listing.Sitemap)
	}
	for _, format := range formats {
		u.files = append(u.files, &listFile{Format: format, key: path.Join(u.catalog.Dir, format.Name)})
	}
	if err := eachFile(u.files, func(f *listFile) error { return u.readFile(ctx, f) }); err != nil {
		return err
	}
	var found listing.Stamp
	for _, f := range u.files {
		found.Address = cmp.Or(found.Address, f.stamp.Address)
		found.Publisher = cmp.Or(found.Publisher, f.stamp.Publisher)
	}
	// A publisher who does not know the address keeps the one that is there, and a guest always does.
	ours := &u.catalog.Stamp
	if u.guest {
		*ours = listing.Stamp{Address: cmp.Or(found.Address, ours.Address), Publisher: found.Publisher}
	} else if !u.IsLocal() {
		ours.Address, ours.Publisher = cmp.Or(ours.Address, found.Address), cmp.Or(ours.Publisher, found.Publisher)
	}
	u.files = slices.DeleteFunc(u.files, func(f *listFile) bool {
		return f.foreign || (f.Name == layout.Sitemap && ours.Address == "")
	})
	return nil
}

func (u *update) readFile(ctx context.Context, f *listFile) (err error) {
	f.old, f.revision, err = store.ReadRevision(ctx, u.Target, f.key)
	if durable.IsFolder(err) || errors.Is(err, backend.ErrInvalid) { // No list of Portolan's is too large to read.
		f.foreign = true
		return nil
	}
	if err != nil {
		return err
	}
	if f.IsGenerated(f.old) {
		f.stamp, f.stamped = listing.StampOf(f.old)
		return nil
	}
	f.foreign = true
	if f.Name != layout.Landing || u.guest || u.IsLocal() {
		return nil
	}
	// The page may be one that this catalog's publisher wrote, and has since deleted.
	t, err := u.Track(ctx, u.catalog.Dir, map[string]int64{f.Name: int64(len(f.old))})
	if err != nil {
		return err
	}
	f.foreign = t.Source(f.Name) != digest.Bytes(f.old)
	return nil
}

// canKeep reports whether a file's lines are as they would be made now.
func (u *update) canKeep(f *listFile) bool {
	return f.stamped && f.stamp.Address == u.catalog.Address
}

// rereadCatalog takes in what other publishers have linked since catalog.json was written.
func (u *update) rereadCatalog(ctx context.Context) error {
	if u.IsLocal() || u.IsDryRun() {
		return nil
	}
	document, err := store.Read(ctx, u.Folder(u.catalog.Dir), layout.Catalog)
	if err != nil || bytes.Equal(document, u.document) {
		return err
	}
	u.catalog.Outline, err = stacdoc.ReadOutline(document)
	return err
}

// folderOf returns the catalog's own child that is, or holds, a collection.
func (u *update) folderOf(id backend.CollectionID) string {
	return firstPart(strings.TrimPrefix(string(id), u.catalog.Dir+"/"))
}

func firstPart(key string) string {
	first, _, _ := strings.Cut(key, "/")
	return first
}

// addUnlisted reads other collections, but only if a list lacks them. All are read when a file is new or
// the address has changed. The page has a line for every collection, so it shows which others are missing.
func (u *update) addUnlisted(ctx context.Context) error {
	if u.IsDryRun() { // It writes no file, so the next collection would have to read them all again.
		return nil
	}
	listed := map[string]bool{}
	if !slices.ContainsFunc(u.files, func(f *listFile) bool { return !u.canKeep(f) }) {
		page := u.files[0]
		if page.Name != layout.Landing {
			return nil
		}
		for _, id := range page.Listed(u.catalog, page.old) {
			listed[u.folderOf(id)] = true
		}
	}
	isListed := func(child stacdoc.Child) bool { return listed[firstPart(child.Path)] }
	children := slices.DeleteFunc(u.catalog.Outline.AllChildren(), isListed)
	others, err := u.readCollections(ctx, u.catalog.Dir, children, u.fresh)
	u.fresh = append(others, u.fresh...)
	return err
}
