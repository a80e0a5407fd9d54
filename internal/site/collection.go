package site

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/downloads"
	"portolan/internal/site/landing"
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
	if err := errors.Join(err, preview.Wait()); err != nil {
		return err
	}
	current := v.Current
	current.Table = new(*current.Table)
	current.Table.Iceberg = at.Iceberg
	document, err := c.Document(current, edited)
	if err != nil {
		return err
	}
	outline, err := stacdoc.ReadOutline(document)
	if err != nil {
		return err
	}
	history, err := historyOf(ctx, v)
	if err != nil {
		return err
	}
	page := pages.Collection{
		ID: v.ID, About: description, Outline: outline, Versions: v.Versions, History: history,
		Current: current, Remote: s.Address, Retired: c.Retired, Unnoted: s.firstInFull(v),
	}
	page.Rasters, err = rastersOf(ctx, v, current)
	if err != nil {
		return err
	}
	if err := s.WritePages(ctx, t, string(v.ID), markdownPages(page)); err != nil {
		return err
	}
	wanted, err := s.writeVersions(ctx, v, at, c, page, t)
	if err != nil {
		return err
	}
	front := tree.Generators{layout.Landing: func() ([]byte, error) { return landing.Collection(page) }}
	if err := s.WritePages(ctx, t, string(v.ID), front); err != nil {
		return err
	}
	if err := store.WriteIfChanged(ctx, s.Target, v.ID.Href(layout.Collection), document); err != nil {
		return err
	}
	if err := s.announce(ctx, v, document, outline, history, t); err != nil {
		return err
	}
	s.hintOnce(description.Missing(outline))
	return sweepVersions(ctx, v, t, wanted)
}

// sweepVersions deletes the files that Portolan wrote in versions/ and are no longer wanted.
func sweepVersions(ctx context.Context, v *View, t *tree.Tracker, wanted map[string]bool) error {
	// An upload that was cut short may have written a version's document without noting it.
	for _, entry := range v.Ledger {
		number := entry.Version
		for _, key := range []string{
			layout.VersionDocument(number), layout.VersionMetadata(number), layout.VersionMap(number),
			assetsKey(entry.Snapshot), layout.Preview, layout.CheckpointPreview,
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

// hintOnce says what the profile still needs, the first time that a catalog lacks it.
func (s *Site) hintOnce(missing []string) {
	if len(missing) == 0 || !s.IsLocal() {
		return
	}
	// Creating the mark fails if the hint has been given.
	mark, err := durable.Create(s.Catalog.Join(layout.Derived + "/hinted.txt"))
	if err != nil {
		return
	}
	defer mark.Close()
	s.Warn(fmt.Sprintf("to complete the STAC description, add to %s: %s",
		s.Catalog.Join(layout.Metadata), strings.Join(missing, "; ")))
}

// WriteLocal writes all of a collection's derived files in the catalog's folder.
func (s *Site) WriteLocal(ctx context.Context, v *View, at Placement) error {
	present, err := s.Folder(string(v.ID)).List(ctx, layout.VersionsDir)
	if err != nil {
		return err
	}
	s.deleteUnfinishedRows(ctx, v, present)
	t, err := s.Track(ctx, string(v.ID), present)
	if err != nil {
		return err
	}
	index, err := s.VersionsFile(ctx, v, at, t)
	if err != nil {
		return err
	}
	if err := store.WriteIfChanged(ctx, s.Target, v.ID.Href(layout.Versions), index); err != nil {
		return err
	}
	if err := s.putLocalDownloads(ctx, v.Downloads, t); err != nil {
		return err
	}
	if err := s.WriteCollection(ctx, v, at, t); err != nil {
		return err
	}
	return t.Save(ctx)
}

// deleteUnfinishedRows deletes the maps and the downloads that a killed process was writing, since their rows
// may have been purged. Nobody else is writing them, because the caller holds the collection's lock.
func (s *Site) deleteUnfinishedRows(ctx context.Context, v *View, present map[string]int64) {
	for key := range present {
		hasRows := path.Dir(key) == layout.MapsDir || layout.IsDownload(key)
		if hasRows && durable.IsTemporary(key) {
			store.DeleteAll(ctx, s.Folder(string(v.ID)), []string{key})
		}
	}
}

// putLocalDownloads makes the downloads in the catalog's folder, where nothing holds up the other files.
func (s *Site) putLocalDownloads(ctx context.Context, source downloads.Source, t *tree.Tracker) error {
	if !source.Local {
		source = downloads.Source{}
	}
	unmade, err := source.Put(ctx, t, false, s.Warn)
	if unmade != nil {
		s.Warn(unmade.Error())
	}
	return err
}
