package derive

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"

	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/format/raster"
	"portolan/internal/geo"
	"portolan/internal/geo/sketch"
	"portolan/internal/remote/store"
	"portolan/internal/review/rowset"
	"portolan/internal/site/thumbnail"
)

// draw makes the thumbnail of a head's latest version.
func draw(ctx context.Context, ws *workspace.Workspace, h *state.Head) ([]byte, error) {
	r, err := ws.Record(ctx, h, h.Latest())
	if err != nil {
		return nil, err
	}
	primary := columns.Primary(r.Fields)
	if primary == nil {
		rasters, err := readRasters(ctx, ws, h, r.Assets)
		if err != nil {
			return nil, err
		}
		if len(rasters) > 0 {
			return thumbnail.DrawRasters(rasters)
		}
		var footprints []*geo.Extent
		for _, a := range r.Assets {
			if a.LonLat != nil {
				footprints = append(footprints, a.LonLat)
			}
		}
		return thumbnail.DrawBoxes(footprints)
	}
	sketches, err := readSketches(ctx, ws.Data(h), r.Assets)
	if err != nil {
		return nil, err
	}
	inDegrees := r.Extent != nil && primary.Geometry.CRS.IsLonLat() && r.Extent.CouldBeDegrees()
	return thumbnail.Draw(slices.Concat(r.PythonSketches, sketches), r.Extent, inDegrees)
}

// readRasters returns pictures of a version's rasters. It returns none unless it can show them all.
func readRasters(ctx context.Context, ws *workspace.Workspace, h *state.Head, assets []state.Asset,
) (rasters []thumbnail.Raster, _ error) {
	const mostRasters = 16
	assets = slices.DeleteFunc(slices.Clone(assets), func(a state.Asset) bool {
		return a.Grid == nil || a.Grid.Bands == 0 || a.Stored == ""
	})
	isUnplaced := func(a state.Asset) bool { return a.LonLat == nil }
	if len(assets) > 1 {
		assets = slices.DeleteFunc(assets, isUnplaced)
	}
	if len(assets) > mostRasters {
		return nil, nil
	}
	for _, a := range assets {
		side := thumbnail.Side / int(math.Sqrt(float64(len(assets))))
		picture, err := raster.Preview(store.ReaderAt(ctx, ws.Data(h), a.Stored), a.Size, side)
		if err != nil { // Their outlines are shown instead.
			return nil, ctx.Err()
		}
		rasters = append(rasters, thumbnail.Raster{Picture: picture, Extent: a.LonLat})
	}
	return rasters, nil
}

// readSketches gives each file a share of the picture in proportion to its sketch's size.
func readSketches(ctx context.Context, files store.Store, assets []state.Asset) (sketches [][]byte, err error) {
	const mostFiles, leastBytes = 256, 256
	var drawn []rowset.Piece
	var total int64
	for _, a := range assets {
		for _, f := range a.DataFiles() {
			// The sketch of a few changed rows would look as dense as that of all the others.
			if f.Sketch > 0 && 10*f.Rows >= a.Rows {
				drawn = append(drawn, f)
				total += f.Sketch
			}
		}
	}
	step := len(drawn)/mostFiles + 1
	for i := 0; i < len(drawn); i += step {
		f := drawn[i]
		share := f.Sketch * sketch.MostBytes * int64(step) / total
		prefix, err := readRange(ctx, files, f.Key, f.Body, min(f.Sketch, max(leastBytes, share)))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		sketches = append(sketches, prefix)
	}
	return sketches, nil
}

func readRange(ctx context.Context, files store.Store, key string, offset, length int64) ([]byte, error) {
	r, err := files.Open(ctx, key, offset, length)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}
