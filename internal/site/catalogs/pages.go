package catalogs

import (
	"context"
	"path"

	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/tree"
)

// catalogPages are those that repeat catalog.json. The web page is a list, and is written with the others.
func catalogPages(o stacdoc.Outline) tree.Pages {
	return tree.Pages{
		layout.Readme: pages.CatalogReadme(o),
		layout.Agents: pages.CatalogAgents(o),
	}
}

// writeCatalogPages also uploads a web page that the publisher has written, and reports whether there is one.
func (s *Writer) writeCatalogPages(ctx context.Context, dir string, o stacdoc.Outline) (ownPage bool, _ error) {
	t, err := s.Track(ctx, dir, map[string]int64{})
	if err != nil {
		return false, err
	}
	if err := s.WritePages(ctx, t, dir, catalogPages(o)); err != nil {
		return false, err
	}
	if !s.IsLocal() {
		ownPage, err = s.putOwnPage(ctx, t, dir)
	}
	if tree.UnlessFolder(err) != nil {
		return false, err
	}
	return ownPage, t.Save(ctx)
}

func (s *Writer) putOwnPage(ctx context.Context, t *tree.Tracker, dir string) (found bool, _ error) {
	own, err := s.ReadOwn(ctx, dir, layout.Landing)
	if err != nil || pages.IsGenerated(own) {
		return false, err
	}
	return true, s.PutPage(ctx, t, dir, layout.Landing, s.ForReaders(own), pages.IsGenerated)
}

// refreshPages replaces those of a catalog's pages that nobody has written by hand.
func (s *Writer) refreshPages(ctx context.Context, dir string, all tree.Pages) error {
	for name, page := range all {
		if err := tree.UnlessFolder(s.refreshPage(ctx, path.Join(dir, name), page)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Writer) refreshPage(ctx context.Context, key string, page []byte) error {
	old, err := store.ReadOptional(ctx, s.Target, key)
	if err != nil || !pages.IsGenerated(old) {
		return err
	}
	return store.WriteIfChanged(ctx, s.Target, key, page)
}
