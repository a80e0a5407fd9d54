package intake

import (
	"context"
	"errors"
	"io/fs"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
	"portolan/internal/format/shapefile"
	"portolan/internal/remote/store"
)

// This file recognises the files that are published already: by their bytes, or else by their rows.

// storedAs returns the assets that an offer would give, if they are all there and were
// made of the same bytes in the same way.
func (c *chooser) storedAs(ctx context.Context, o *offer) ([]state.Asset, error) {
	flags := convert.Flags{Raw: o.Format.Converted()}
	if o.old.Flags != nil {
		flags = *o.old.Flags
	}
	if o.isAgain || o.old.Stored == "" || o.old.PartOf != "" || o.Flags != flags {
		return nil, nil
	}
	isStoredWhole := o.layer == "" || o.Flags.KeepSource
	knowsSides := o.old.Flags != nil || o.Format != convert.Shapefile // Format 1 stored each file by itself.
	if isStoredWhole && knowsSides && len(o.sides) != len(c.sides[o.Name]) {
		return nil, nil
	}
	shape := c.shapeOf(o.old)
	if shape != nil && lacksPartition(shape, o.Partitions) {
		return nil, nil
	}
	if c.isOutdated(o.old) || o.layer != "" && !c.isFirstHand(o.old) {
		return nil, nil
	}

	var assets []state.Asset
	var sources []*ingest.Source
	if o.layer != "" {
		same, err := c.isLayerOf(ctx, o)
		if !same {
			return nil, err
		}
		assets = append(assets, o.old)
	}
	if isStoredWhole {
		sources = append([]*ingest.Source{o.Source}, o.sides...)
	}
	for _, s := range sources {
		same, err := c.isStored(ctx, s, c.old[s.Name])
		if !same {
			return nil, err
		}
		assets = append(assets, c.old[s.Name])
	}
	return assets, nil
}

// isLayerOf reports whether the asset that an offer would replace was taken from the same bytes.
func (c *chooser) isLayerOf(ctx context.Context, o *offer) (bool, error) {
	whole, err := c.isWhole(ctx, o.old)
	if !whole {
		return false, err
	}
	sum, err := digest.File(ctx, o.Path)
	if err != nil || sum != o.old.SourceSHA256 {
		return false, err
	}
	sum, err = digestSides(ctx, o)
	return err == nil && sum == o.old.Sides, err
}

// isStored reports whether an asset has a file's bytes.
func (c *chooser) isStored(ctx context.Context, s *ingest.Source, old state.Asset) (bool, error) {
	if old.Stored == "" || old.Size != s.Size {
		return false, nil
	}
	whole, err := c.isWhole(ctx, old)
	if !whole {
		return false, err
	}
	return s.Matches(ctx, old.SHA256, old.Size)
}

// isWhole looks for an asset's stored files, because publishing a file again is also how
// a lost one is made good. Reading them to find damage would double the work, so that is
// done only when the publisher allows an unchanged file to be stored.
func (c *chooser) isWhole(ctx context.Context, old state.Asset) (bool, error) {
	for _, f := range old.Files() {
		info, err := c.ws.Data(c.Head).Stat(ctx, f.Key)
		if err == nil && c.opts.Allows(backend.GuardUnchanged) && !c.ws.Lazy() {
			err = store.Verify(ctx, c.Head.Table.Files, f)
		}
		lost := errors.Is(err, fs.ErrNotExist) || errors.Is(err, backend.ErrDamaged)
		if err != nil && !lost {
			return false, err
		}
		if lost || info.Size != f.Size {
			c.notef("the stored file of %s is missing or damaged, so it is stored again", old.Name)
			return false, nil
		}
	}
	return true, nil
}

// markReexport sets SameRows on the inputs of one offer.
func (c *chooser) markReexport(ctx context.Context, inputs []*Input) error {
	same, err := c.isReexport(ctx, inputs[0])
	if err != nil {
		return err
	}
	for i, in := range inputs {
		old := c.old[in.Name]
		in.SameRows = same && old.Stored != ""
		// A whole source file, and a Shapefile's description, say more than the rows do.
		isSource := old.PartOf == "" || inputs[0].About.Source != ""
		if in.SameRows && i > 0 && (isSource || shapefile.IsDescription(in.Name)) {
			in.SameRows, err = c.isStored(ctx, in.Source, old)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isReexport reports whether an input has the columns, the rows and the other parts of the
// asset that it replaces. Some formats embed the date, so their bytes differ every time.
func (c *chooser) isReexport(ctx context.Context, in *Input) (bool, error) {
	old := c.old[in.Name]
	same := old.Digest != "" && old.Digest == in.About.Digest && old.Enclosed == in.About.Enclosed
	if !same || c.opts.Allows(backend.GuardUnchanged) || !columns.Same(c.Base.Shapes[old.Shape], in.Fields()) {
		return false, nil
	}
	for _, a := range append([]state.Asset{old}, c.sides[old.Name]...) {
		whole, err := c.isWhole(ctx, a)
		if !whole {
			return false, err
		}
	}
	return true, nil
}
