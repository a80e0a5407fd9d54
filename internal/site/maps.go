package site

import (
	"context"
	"errors"
	"io/fs"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/site/pages"
	"portolan/internal/site/tree"
	"portolan/internal/site/webmap"
)

// Sights is what the web pages show of a collection's data.
type Sights struct {
	// Preview returns a sample of the current version, and Changes one of what a version changed.
	// Both are JSON from package webmap.
	Preview func(context.Context) ([]byte, error)
	Changes func(context.Context, backend.Version) ([]byte, error)
	Rasters func(context.Context, backend.Version) ([]pages.Raster, error)

	// Checkpoint returns the sample that Preview goes on from, and CheckpointSource names what that shows.
	// The name is empty if there is no such sample.
	Checkpoint       func(context.Context) ([]byte, error)
	CheckpointSource string
}

// bansOf changes when features are purged, and again when they have been taken out of the files.
func bansOf(v *View) [2]int { return [2]int{len(v.Marks.Bans()), len(v.Marks.SinceErasure().Bans())} }

func previewSource(v *View) string {
	var names []string
	for _, a := range v.Current.Assets {
		if a.Tabular || a.MediaType != "" {
			names = append(names, a.Name+a.Converted.Path)
		}
	}
	t := v.Current.Table
	return tree.Hash(subjectOf(v.Current), names, t.Columns, t.CRS, t.CRSDefinition, bansOf(v), v.Sights.CheckpointSource)
}

func (s *Site) writePreview(ctx context.Context, v *View, t *tree.Tracker) error {
	if !(pages.Collection{Current: v.Current}).HasPreview() {
		return nil
	}
	if v.Sights.CheckpointSource != "" {
		source := tree.Hash(v.Sights.CheckpointSource, v.Current.Table.Columns)
		if err := s.writeMap(ctx, v.ID, t, layout.CheckpointPreview, source, v.Sights.Checkpoint); err != nil {
			return err
		}
	}
	return s.writeMap(ctx, v.ID, t, layout.Preview, previewSource(v), v.Sights.Preview)
}

// writeMap writes the data of a map. That is costly to make, so it is copied if the catalog's folder has it.
func (s *Site) writeMap(
	ctx context.Context, id backend.CollectionID, t *tree.Tracker, key, source string,
	draw func(context.Context) ([]byte, error),
) error {
	if t.Source(key) == source {
		return nil
	}
	script, err := s.readUnlessPrivate(ctx, id, key)
	if err != nil {
		return err
	}
	if !webmap.IsScript(script, source) {
		data, err := draw(ctx)
		if isUnreadable(err) { // That holds up no release, and the next one tries again.
			data, source = []byte("null"), "unreadable"
		} else if err != nil {
			return err
		}
		script = webmap.Script(source, data)
	}
	return t.Put(ctx, key, source, false, func() ([]byte, error) { return script, nil })
}

func isUnreadable(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, backend.ErrDamaged) || errors.Is(err, backend.ErrInvalid)
}
