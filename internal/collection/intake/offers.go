package intake

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/collection/state"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
	"portolan/internal/format/shapefile"
	"portolan/internal/workdir"
)

// offer is a given file, or one layer of it, with the asset that it would replace.
type offer struct {
	convert.Job
	old   state.Asset
	sides []*ingest.Source
	layer string // the name of its asset, if that is known to be one layer only

	explained bool // the publisher has been told why it is not read
}

// offers pairs each given file with its format, its flags and its side files. The best
// formats come first.
func (c *chooser) offers() (offers []offer, err error) {
	given, err := c.withMainFiles()
	if err != nil {
		return nil, err
	}
	claimed := map[string]string{} // the paths of side files, by name
	for _, s := range given {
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
				"%s and %s, which is part of a Shapefile, would both be the asset %q; leave one out", s.Path, path, s.Name)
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
				"--layer picks from a .gpkg file or a zip of Shapefiles, and none was named; check the file's extension")
		}
		c.notef("%s applies to none of the files that were named, and is ignored", name)
	}
	if optimize := c.opts.Input.Optimize; optimize != nil && *optimize && len(offers) == 0 {
		c.notef("--optimize applies only to files that are published; name them")
	}
	return nil
}

// withMainFiles adds the Shapefile of each side file that was given without it, because
// its rows come from them all.
func (c *chooser) withMainFiles() ([]*ingest.Source, error) {
	if c.opts.Replace {
		return c.given, nil
	}
	mains := map[string]string{} // by stem
	for _, a := range c.Base.Assets {
		if a.Tabular && convert.Named(a.Name) == convert.Shapefile {
			mains[state.Stem(a.Name)] = a.Name
		}
	}
	given, added := slices.Clone(c.given), map[string]bool{}
	for _, s := range c.given {
		main := c.old[s.Name].PartOf
		if stem, isSide := shapefile.MainOf(s.Name); isSide && main == "" { // such as a .prj that was missing
			main = mains[layout.Fold(stem)]
		}
		if main == "" || c.opts.Assets[main] != "" || added[main] || slices.Contains(c.opts.Removed, main) {
			continue
		}
		stem, _ := shapefile.MainOf(s.Path)
		source, err := ingest.Stat(main, stem+path.Ext(main))
		if err != nil {
			return nil, fault.Errorf(backend.ErrInvalid,
				"%s is part of %s, which is not beside it; publish the whole Shapefile", s.Path, main)
		}
		given = append(given, source)
		added[main] = true
	}
	return given, nil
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
		o.Partitions = c.partitionsOf(s.Name)
		o.Flags.Optimize = c.Optimize
		o.Flags = o.Flags.For(o.Format)
		if o.Format.HasLayers() && !o.Flags.Raw && ((old.Source != "" && !old.WholeSource) || ingest.NamedParquet(s.Name)) {
			o.layer = cmp.Or(old.Name, s.Name)
		}
		if o.Format == convert.Shapefile {
			o.sides, err = c.sidesOf(s)
		}
		if err != nil {
			return nil, err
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

// sidesOf names a Shapefile's side files after its asset.
func (c *chooser) sidesOf(main *ingest.Source) (sides []*ingest.Source, err error) {
	paths, err := shapefile.SideFiles(main.Path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", main.Path, err)
	}
	for _, side := range paths {
		if info, err := os.Stat(side); err == nil && info.Size() == 0 { // it says nothing, and no asset is empty
			continue
		}
		stem, _ := shapefile.MainOf(side)
		name := strings.TrimSuffix(main.Name, path.Ext(main.Name)) + side[len(stem):]
		if err := backend.ValidateAssetName(name); err != nil {
			return nil, err
		}
		if err := c.checkSide(main.Path, name, side); err != nil {
			return nil, err
		}
		source, err := ingest.Stat(name, side)
		if err != nil {
			return nil, err
		}
		sides = append(sides, source)
	}
	return sides, nil
}

// checkSide refuses a side file that was not named, and is a link to something private.
func (c *chooser) checkSide(main, name, side string) error {
	if c.opts.Assets[name] != "" {
		return nil
	}
	reason, err := workdir.Withheld(c.ws.Config.Root, filepath.Dir(side), filepath.Base(side))
	if err != nil || reason == "" {
		return err
	}
	// A whole Shapefile may be linked from elsewhere, and its links then lead to its own parts.
	realMain, mainErr := filepath.EvalSymlinks(main)
	realSide, sideErr := filepath.EvalSymlinks(side)
	stem, isSide := shapefile.MainOf(realSide)
	if mainErr == nil && sideErr == nil && isSide && stem == strings.TrimSuffix(realMain, filepath.Ext(realMain)) {
		return nil
	}
	return fault.Errorf(backend.ErrInvalid,
		"%s is a link that leads away from the Shapefile %s; remove it, or name it too", side, main)
}
