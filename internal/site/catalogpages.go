package site

import (
	"context"
	"path"

	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/landing"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
)

func catalogPages(dir string, o stacdoc.Outline) generators {
	return generators{
		layout.Readme:  func() ([]byte, error) { return pages.CatalogReadme(o), nil },
		layout.Agents:  func() ([]byte, error) { return pages.CatalogAgents(o), nil },
		layout.Landing: func() ([]byte, error) { return landing.Catalog(dir, o) },
	}
}

func (s *Site) writeCatalogPages(ctx context.Context, dir string, o stacdoc.Outline) error {
	t, err := s.Track(ctx, dir, map[string]int64{})
	if err != nil {
		return err
	}
	if err := s.writePages(ctx, t, dir, catalogPages(dir, o)); err != nil {
		return err
	}
	return t.Save(ctx)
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
