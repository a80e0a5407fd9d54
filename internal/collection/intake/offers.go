package intake

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/state"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
)

// offer is a given file, or one layer of it, with the asset that it would replace.
type offer struct {
	convert.Job
	old   state.Asset
	sides []*ingest.Source
	layer string // the name of its asset, if that is known to be one layer only

	isAgain   bool // it is not the publisher's file, and is read only because of the declared columns
	explained bool // the publisher has been told why it is not read
}

// offers pairs each given file with its format, its flags and its side files. The best
// formats come first.
func (c *chooser) offers(ctx context.Context) (offers []offer, err error) {
	given, err := c.withMainFiles(ctx)
	if err != nil {
		return nil, err
	}
	offers = make([]offer, 0, len(given))
	claimed := map[string]string{} // the paths of side files, by name
	for _, s := range given {
		if isInGeodatabase(s) {
			continue
		}
		made, err := c.offersOf(s)
		if err != nil {
			return nil, err
		}
		for _, o := range made {
			for _, side := range o.sides {
				claimed[side.Name] = side.Path
			}
		}
		offers = append(offers, made...)
	}
	for _, s := range given {
		if path, isSide := claimed[s.Name]; isSide && filepath.Clean(path) != filepath.Clean(s.Path) {
			return nil, fault.Errorf(backend.ErrInvalid,
				"%s and %s, which is a side file, would both be the asset %q; leave one out", s.Path, path, s.Name)
		}
	}
	if err := c.checkFlagsUsed(offers); err != nil {
		return nil, err
	}

	offers = slices.DeleteFunc(offers, func(o offer) bool {
		// A layer is taken from its source, and not from its own last copy.
		restored := o.old.Source != "" && o.old.Source != o.Name && c.opts.Assets[o.old.Source] != "" && o.layer == ""
		return claimed[o.Name] != "" || restored
	})
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(a.Format.Rank(), b.Format.Rank()) })
	return offers, nil
}

func (c *chooser) checkFlagsUsed(offers []offer) error {
	used := map[string]bool{"--keep-source": c.Incremental}
	for _, o := range offers {
		for _, name := range o.Flags.Names() {
			used[name] = true
		}
	}
	for _, name := range (convert.Flags{}).With(c.opts.Input).Names() {
		if used[name] {
			continue
		}
		if name == "--layer" { // the publisher counts on the other layers being left out
			return fault.Errorf(backend.ErrInvalid,
				"--layer picks from a file with layers or sheets, such as a .gpkg, and none was named; check its extension")
		}
		c.notef("%s applies to none of the files that were named, and is ignored", name)
	}
	optimize := c.opts.Input.Optimize
	if optimize != nil && *optimize && len(offers) == 0 {
		c.notef("--optimize applies only to files that are published; name them")
	}
	return nil
}

// offersOf returns one offer, or one for each layer of the file that is published.
func (c *chooser) offersOf(s *ingest.Source) (offers []offer, err error) {
	asked := c.opts.Input
	olds := slices.DeleteFunc(slices.Clone(c.layers[s.Name]), func(a state.Asset) bool {
		otherLayer := asked.Layer != nil && !strings.EqualFold(*asked.Layer, a.Flags.Layer)
		return otherLayer || (asked.Raw != nil && *asked.Raw)
	})
	if len(olds) == 0 {
		olds = []state.Asset{c.old[s.Name]}
	}
	for _, old := range olds {
		o := offer{Job: convert.Job{Source: s, Flags: c.remembered(old).With(asked)}, old: old}
		if asked.CRS == nil {
			o.Overruled = &old.Declared
		}
		o.Format, err = convert.FormatOf(s, o.Flags)
		if err != nil {
			return nil, err
		}
		if err := c.findSides(&o); err != nil {
			return nil, err
		}
		if o.Format == nil && convert.IsPlacedPicture(s.Path, o.Sides) {
			o.Format = convert.Raster
		}
		o.Partitions = c.partitionsOf(s.Name)
		o.Flags.Optimize = c.Optimize
		o.Flags = o.Flags.For(o.Format)
		if o.Format.HasLayers() && !o.Flags.Raw && ((old.Source != "" && !old.WholeSource) || ingest.NamedParquet(s.Name)) {
			o.layer = cmp.Or(old.Name, s.Name)
		}
		offers = append(offers, o)
	}
	return offers, nil
}

// remembered returns the flags with which an asset was last read.
func (c *chooser) remembered(old state.Asset) convert.Flags {
	if old.Flags == nil {
		// Format 1 stored a convertible file unread, and its rows may be in another asset.
		unread := old.Stored != "" && !old.Tabular && old.PartOf == "" && convert.Named(old.Name).Converted()
		return convert.Flags{Raw: unread}
	}
	flags := *old.Flags
	if _, kept := c.old[old.Source]; old.Source != "" && !kept { // the whole file has been removed
		flags.KeepSource = false
	}
	return flags
}
