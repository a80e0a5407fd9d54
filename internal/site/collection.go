package site

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"golang.org/x/sync/errgroup"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/about"
	"portolan/internal/site/landing"
	"portolan/internal/site/notes"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/tree"
	"portolan/stac"
)

// WriteCollection writes a collection's STAC documents and pages, each after those
// that it links to, and then the catalogs above it.
func (s *Site) WriteCollection(ctx context.Context, v *View, at Placement, t *tree.Tracker) error {
	description, err := s.describe(ctx, v.ID)
	if err != nil {
		return err
	}
	if err := s.settleTerms(ctx, v); err != nil {
		return err
	}
	edited, former, err := s.ReadEdited(ctx, v.ID.Href(layout.Collection))
	if err != nil {
		return err
	}
	c := stac.Collection{
		ID: v.ID, Metadata: description.Metadata, Versions: v.Versions, Retired: v.Marks.Retirement(),
		TableDir: at.TableDir, TableMetadata: at.TableMetadata, InFolder: at.InFolder, Made: t.Made(),
	}
	var preview errgroup.Group // It takes about as long as the thumbnail.
	preview.Go(func() error { return s.writePreview(ctx, v, t) })
	c.Thumbnail, err = s.writeThumbnail(ctx, v, at, former, t)
	err = errors.Join(err, preview.Wait())
	if err != nil {
		return err
	}
	document, err := c.Document(inTable(v.Current, at.Iceberg), edited)
	if err != nil {
		return err
	}
	page, err := s.pageOf(ctx, v, at, description, document)
	if err != nil {
		return err
	}
	wanted, err := s.writePages(ctx, v, at, c, page, t)
	if err != nil {
		return err
	}
	if err := store.WriteIfChanged(ctx, s.Target, v.ID.Href(layout.Collection), document); err != nil {
		return err
	}
	if err := s.announce(ctx, v, document, page, t); err != nil {
		return err
	}
	s.hintOnce(description.Missing(page.Outline))
	return sweepVersions(ctx, v, t, wanted)
}

// inTable returns a release as the readers of one copy of its table find it.
func inTable(r backend.Release, table *backend.IcebergTable) backend.Release {
	r.Table = new(*r.Table)
	r.Table.Iceberg = table
	return r
}

// pageOf gathers what a collection's pages say. document is its collection.json.
func (s *Site) pageOf(ctx context.Context, v *View, at Placement, description about.About, document []byte,
) (page pages.Collection, err error) {
	page = pages.Collection{
		ID: v.ID, About: description, Versions: v.Versions, Current: inTable(v.Current, at.Iceberg),
		Remote: s.Address, Retired: v.Marks.Retirement(), Unnoted: s.firstInFull(v),
	}
	page.Outline, err = stacdoc.ReadOutline(document)
	if err != nil {
		return page, err
	}
	page.History, err = historyOf(ctx, v)
	if err != nil {
		return page, err
	}
	page.Rasters, err = rastersOf(ctx, v, v.Current)
	return page, err
}

// historyOf gathers the release notes. An old version whose record is lost has fewer,
// and holds up no release.
func historyOf(ctx context.Context, v *View) (pages.History, error) {
	all := make([]notes.Notes, len(v.Versions))
	for i, version := range v.Versions {
		var err error
		all[i], err = v.Notes(ctx, version)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, backend.ErrDamaged) {
			return pages.History{}, err
		}
	}
	return pages.NewHistory(v.Versions, all, v.Ledger, v.Rollbacks), nil
}

// writePages writes the collection's pages and the folder versions/. It returns the keys of the files there.
func (s *Site) writePages(
	ctx context.Context, v *View, at Placement, c stac.Collection, page pages.Collection, t *tree.Tracker,
) (wanted map[string]bool, _ error) {
	markdown := tree.Pages{layout.Readme: page.Readme(), layout.Agents: page.Agents(), layout.Changelog: page.Changelog()}
	if err := s.WritePages(ctx, t, string(v.ID), markdown); err != nil {
		return nil, err
	}
	wanted, err := s.writeVersions(ctx, v, at, c, page, t)
	if err != nil {
		return nil, err
	}
	front, err := landing.Collection(page)
	if err != nil {
		return nil, err
	}
	return wanted, s.WritePages(ctx, t, string(v.ID), tree.Pages{layout.Landing: front})
}

// sweepVersions deletes the files that Portolan wrote in versions/ and are no longer wanted.
func sweepVersions(ctx context.Context, v *View, t *tree.Tracker, wanted map[string]bool) error {
	// An upload that was cut short may have written a version's files without noting them.
	for _, entry := range v.Ledger {
		number := entry.Version
		for _, key := range []string{
			layout.VersionDocument(number), layout.VersionMetadata(number), layout.VersionMap(number),
			AssetsKey(entry.Snapshot), layout.Preview, layout.CheckpointPreview,
		} {
			if !wanted[key] && t.Present[key] > 0 {
				t.Note(key, "pruned", 0)
			}
		}
	}
	return t.Sweep(ctx, func(key, source string) bool {
		isKept := wanted[key] || layout.IsDownload(key) || source == handWritten
		return strings.HasPrefix(key, layout.VersionsDir+"/") && !isKept
	})
}
