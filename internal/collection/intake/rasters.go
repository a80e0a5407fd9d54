package intake

import (
	"context"
	"slices"

	"portolan/internal/collection/state"
	"portolan/internal/format/raster"
	"portolan/internal/geo"
	"portolan/internal/geo/crs"
	"portolan/internal/remote/store"
)

func (c *chooser) placeRaster(o *offer, in *Input) error {
	info, err := o.Raster()
	if err != nil {
		return err
	}
	in.About.MediaType, in.About.CRS = info.MediaType, info.CRS.Code
	in.About.Grid = &info.Grid
	if info.Box == nil {
		c.notef("%s does not say where it is, so it adds nothing to the extent", o.Name)
		return nil
	}
	system := info.CRS
	native := &geo.Extent{MinX: info.Box[0], MinY: info.Box[1], MaxX: info.Box[2], MaxY: info.Box[3]}
	if info.Degrees {
		system = crs.Default
	}
	if info.Degrees && native.MinX > native.MaxX { // it crosses the antimeridian
		native.MaxX += 360
	}
	in.About.LonLat = geo.Outline(system, native.MinX, native.MinY, native.MaxX, native.MaxY)
	advisePlace(c.notef, o.Name, system, native, in.About.LonLat)
	return nil
}

// keepPixels carries over the stored file of a raster of which only side files have changed, and
// returns the inputs that are left.
func (c *chooser) keepPixels(ctx context.Context, o *offer, inputs []*Input) ([]*Input, error) {
	about := inputs[0].About
	if len(inputs) == 1 || about.Grid == nil || o.old.PartOf != "" || c.settled[o.Name] {
		return inputs, nil
	}
	same, err := c.isStored(ctx, o.Source, o.old)
	if !same {
		return inputs, err
	}
	about.Name, about.SHA256 = o.Name, o.old.SHA256
	about.Size, about.Stored = o.old.Size, o.old.Stored
	about.StoredSHA256, about.StoredSize = o.old.StoredSHA256, o.old.StoredSize
	c.same = append(c.same, about)
	c.settle(o, o.Name, false)
	return inputs[1:], nil
}

// recallGrids reads the headers of the base's rasters that a fresh one may replace, where an earlier
// release recorded no grid. One that cannot be read leaves only its CRS to go by.
func (c *chooser) recallGrids(ctx context.Context, carried []state.Asset) {
	if !slices.ContainsFunc(c.fresh, func(in *Input) bool { return in.About.Grid != nil }) {
		return
	}
	stays := map[string]bool{}
	for _, a := range carried {
		stays[a.Name] = true
	}
	for i, a := range c.Base.Assets {
		if a.Grid != nil || a.Stored == "" || stays[a.Name] || !raster.Named(a.Name) {
			continue
		}
		grid := new(raster.Grid)
		info, err := raster.Read(store.ReaderAt(ctx, c.ws.Data(c.Head), a.Stored), a.Size)
		if err == nil {
			grid = &info.Grid
		}
		if a.CRS != "" && a.CRS != grid.CRS.Code { // It was given with --crs.
			grid.CRS.Code, grid.CRS.Definition = a.CRS, ""
		}
		c.Base.Assets[i].Grid = grid
	}
}

// Rasters returns those of the assets that are rasters, as far as they are known before they are stored.
func (s Selection) Rasters() (rasters state.Assets) {
	for _, a := range s.Carried {
		if a.Grid != nil {
			rasters = append(rasters, a)
		}
	}
	for _, in := range s.Fresh {
		if in.About.Grid != nil {
			rasters = append(rasters, state.Asset{Name: in.Name, Grid: in.About.Grid})
		}
	}
	slices.SortFunc(rasters, state.ByName)
	return rasters
}
