package site

import (
	"context"
	"fmt"
	"path"
	"strings"

	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/downloads"
	"portolan/internal/site/tree"
)

// This file has what is done only in the catalog's own folder.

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
