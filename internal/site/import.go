package site

import (
	"context"
	"net/url"
	"os"
	"path"
	"strings"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/base/naming"
	"portolan/internal/remote/store"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/tree"
)

// Import copies the documents and pages of a collection, and of the catalogs above
// it, from a remote into the catalog's folder where that lacks them. They hold the
// publisher's edits; the rest of each is generated again.
func (s *Site) Import(ctx context.Context, remote store.Store, id backend.CollectionID) error {
	for _, dir := range layout.Folders(string(id)) {
		document := layout.Catalog
		if dir == string(id) {
			document = layout.Collection
		}
		// Other pages of these names are the web site's own. A host may well refuse to serve the tracker.
		optional, _ := tree.Uploaded(ctx, store.Sub(remote, dir), tree.OptionalPages)
		for _, name := range append(optional, document, layout.Readme, layout.Agents) {
			if err := s.importFile(ctx, remote, path.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	if err := s.importTerms(ctx, remote, id); err != nil {
		return err
	}
	// With the sample, a catalog that has only metadata need read no data for its page.
	for _, name := range []string{layout.Preview, layout.CheckpointPreview} {
		if err := s.importFile(ctx, remote, id.Href(name)); err != nil {
			return err
		}
	}
	_, edited, err := s.ReadEdited(ctx, id.Href(layout.Collection))
	if err != nil {
		return err
	}
	name := thumbnailName(edited)
	if name == "" {
		return nil
	}
	return s.importFile(ctx, remote, id.Href(name))
}

func (s *Site) importFile(ctx context.Context, remote store.Store, key string) error {
	_, err := os.Stat(s.Catalog.Join(key))
	if err == nil {
		return nil
	}
	data, err := store.ReadOptional(ctx, remote, key)
	if err != nil || data == nil {
		return err
	}
	return store.Write(ctx, s.Catalog, key, data, store.PutOptions{})
}

// thumbnailName returns the file in a collection's folder that its document gives
// as the thumbnail, or "".
func thumbnailName(outline stacdoc.Outline) string {
	name, err := url.PathUnescape(strings.TrimPrefix(outline.Thumbnail, "./"))
	if err != nil || (name != layout.Thumbnail && naming.CheckAsset(name) != nil) {
		return ""
	}
	return name
}
