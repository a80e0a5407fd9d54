package site

import (
	"context"
	"path"

	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
)

// catalogPages are those that repeat catalog.json. The web page is a list, and is written with the others.
func catalogPages(o stacdoc.Outline) generators {
	return generators{
		layout.Readme: func() ([]byte, error) { return pages.CatalogReadme(o), nil },
		layout.Agents: func() ([]byte, error) { return pages.CatalogAgents(o), nil },
	}
}

// writeCatalogPages also uploads a web page that the publisher has written, and reports whether there is one.
func (s *Site) writeCatalogPages(ctx context.Context, dir string, o stacdoc.Outline) (ownPage bool, _ error) {
	t, err := s.Track(ctx, dir, map[string]int64{})
	if err != nil {
		return false, err
	}
	if err := s.writePages(ctx, t, dir, catalogPages(o)); err != nil {
		return false, err
	}
	if !s.isLocal() {
		ownPage, err = s.putOwnPage(ctx, t, dir)
	}
	if unlessFolder(err) != nil {
		return false, err
	}
	return ownPage, t.Save(ctx)
}

func (s *Site) putOwnPage(ctx context.Context, t *Tracker, dir string) (found bool, _ error) {
	own, err := s.readOwn(ctx, dir, layout.Landing)
	if err != nil || pages.IsGenerated(own) {
		return false, err
	}
	return true, s.putPage(ctx, t, dir, layout.Landing, s.forReaders(own), pages.IsGenerated)
}

// refreshPages replaces those of a catalog's pages that nobody has written by hand.
func (s *Site) refreshPages(ctx context.Context, dir string, all generators) error {
	for name, generate := range all {
		if err := unlessFolder(s.refreshPage(ctx, path.Join(dir, name), generate)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Site) refreshPage(ctx context.Context, key string, generate generator) error {
	old, err := store.ReadOptional(ctx, s.Target, key)
	if err != nil || !pages.IsGenerated(old) {
		return err
	}
	page, err := generate()
	if err != nil {
		return err
	}
	return store.WriteIfChanged(ctx, s.Target, key, page)
}
