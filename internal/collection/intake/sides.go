package intake

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/naming"
	"portolan/internal/collection/state"
	"portolan/internal/format/convert"
	"portolan/internal/format/gdal"
	"portolan/internal/format/ingest"
	"portolan/internal/format/shapefile"
	"portolan/internal/format/sides"
	"portolan/internal/workdir"
)

// This file keeps together the files that are one dataset.

// sidePaths returns the paths of the files that travel with an offer's.
func (c *chooser) sidePaths(o *offer) ([]string, error) {
	switch {
	case o.Format == convert.Shapefile:
		return shapefile.SideFiles(o.Path)
	case o.Format == convert.MapInfo:
		return gdal.SideFiles(o.Path)
	case sides.Dataset(o.Path) == o.Path:
		return c.beside(o)
	}
	files, err := workdir.Chooser{Root: c.ws.Config.Root}.Files(filepath.Dir(o.Path))
	maps.DeleteFunc(files, func(name, _ string) bool { return name == sides.Catalogue || strings.Contains(name, "/") })
	return slices.Sorted(maps.Values(files)), err
}

// beside returns the side files of a raster or a CSV file. It can do without any of them, so those
// that are ignored stay behind unless they are named.
func (c *chooser) beside(o *offer) (kept []string, _ error) {
	found, err := c.finder.Beside(o.Path)
	if err != nil {
		return nil, err
	}
	for _, side := range found {
		ignored, err := workdir.Ignored(c.ws.Config.Root, side)
		if err != nil {
			return nil, err
		}
		if !ignored || c.opts.Assets[sides.Rename(side, o.Path, o.Name)] != "" {
			kept = append(kept, side)
		}
	}
	return kept, nil
}

// findSides gives an offer its side files, which are named after its asset.
func (c *chooser) findSides(o *offer) error {
	paths, err := c.sidePaths(o)
	if err != nil {
		return fmt.Errorf("%s: %w", o.Path, err)
	}
	for _, side := range paths {
		info, err := os.Stat(side)
		if err == nil && info.Size() == 0 { // It says nothing, and no asset is empty.
			continue
		}
		name := sides.Rename(side, o.Path, o.Name)
		if err := naming.CheckAsset(name); err != nil {
			return err
		}
		if err := c.checkSide(o.Path, name, side); err != nil {
			return err
		}
		source, err := ingest.Stat(name, side)
		if err != nil {
			return err
		}
		o.Sides = append(o.Sides, side)
		if c.claim(name, o) {
			o.sides = append(o.sides, source)
		}
	}
	return nil
}

// claim reports whether a side file is to be part of an offer. Two datasets of one name may share a
// .prj. Both then read it, and it stays part of the first.
func (c *chooser) claim(side string, o *offer) bool {
	owner := c.owners[side]
	if owner == "" && !c.leaves(c.old[side].PartOf) {
		owner = c.old[side].PartOf
	}
	if owner != "" && owner != o.Name && o.Format != convert.Shapefile {
		return false
	}
	c.owners[side] = o.Name
	return true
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
	// A whole dataset may be linked from elsewhere, and its links then lead to its own parts.
	realMain, mainErr := filepath.EvalSymlinks(main)
	realSide, sideErr := filepath.EvalSymlinks(side)
	stem, isSide := shapefile.MainOf(realSide)
	if mainErr == nil && sideErr == nil && (isSide && stem == sides.Stem(realMain) || sides.Belongs(realSide, realMain)) {
		return nil
	}
	return fault.Errorf(backend.ErrInvalid,
		"%s is a link that leads away from the dataset %s; remove it, or name it too", side, main)
}

// withMainFiles adds the main file of each side file that was given without it, because what it
// means comes from them all. A side file that is as it was published needs neither.
func (c *chooser) withMainFiles(ctx context.Context) (given []*ingest.Source, _ error) {
	mains := c.mainsByStem()
	var added []*ingest.Source
	isAdded := map[string]bool{}
	for _, s := range c.given {
		main := c.mainOf(s, mains)
		if main == "" || c.opts.Assets[main] != "" || isAdded[main] {
			given = append(given, s)
			continue
		}
		isIdle, err := c.isStored(ctx, s, c.old[s.Name])
		if err != nil {
			return nil, err
		}
		if isIdle && c.old[s.Name].PartOf == main && convert.Named(main) != convert.Shapefile && !c.opts.Replace {
			continue
		}
		source, err := ingest.Stat(main, mainPath(s, main))
		if err != nil {
			return nil, fault.Errorf(backend.ErrInvalid,
				"%s is part of %s, which is not beside it; publish the whole dataset", s.Path, sides.Dataset(main))
		}
		given, added = append(given, s), append(added, source)
		isAdded[main] = true
	}
	return append(given, added...), nil
}

// mainsByStem returns the base's assets that stay unless they are given, by their folded stems.
func (c *chooser) mainsByStem() map[string][]state.Asset {
	mains := map[string][]state.Asset{}
	for _, a := range c.Base.Assets {
		if a.PartOf == "" && !c.leaves(a.Name) {
			mains[state.Stem(a.Name)] = append(mains[state.Stem(a.Name)], a)
		}
	}
	return mains
}

// mainOf returns the name of the main file that a given file is part of, or "".
func (c *chooser) mainOf(s *ingest.Source, mains map[string][]state.Asset) string {
	if isInGeodatabase(s) {
		return path.Join(path.Dir(s.Name), sides.Catalogue)
	}
	if main := c.old[s.Name].PartOf; main != "" {
		if c.leaves(main) {
			return ""
		}
		return main
	}
	// It may be one that was missing, such as a .prj. Its ending has up to three parts, as in a.tif.aux.xml.
	shapefileStem, isOfShapefile := shapefile.MainOf(s.Name)
	stem := s.Name
	for range 3 {
		stem = sides.Stem(stem)
		for _, a := range mains[layout.Fold(stem)] {
			if a.Tabular && convert.Named(a.Name) == convert.Shapefile && isOfShapefile && stem == shapefileStem {
				return a.Name
			}
			if !sides.Belongs(s.Name, a.Name) {
				continue
			}
			if _, err := os.Stat(mainPath(s, a.Name)); err == nil {
				return a.Name
			}
		}
	}
	return ""
}

// isInGeodatabase reports whether a given file is one of the side files of a File Geodatabase.
func isInGeodatabase(s *ingest.Source) bool {
	return sides.InGeodatabase(s.Name) && path.Base(s.Name) != sides.Catalogue
}

// mainPath returns where the main file of that name would be beside a side file.
func mainPath(side *ingest.Source, main string) string {
	if sides.Dataset(main) != main {
		return filepath.Join(filepath.Dir(side.Path), sides.Catalogue)
	}
	ending := max(0, len(side.Name)-len(sides.Stem(main)))
	return side.Path[:max(0, len(side.Path)-ending)] + path.Ext(main)
}

// digestSides stands for the bytes of an offer's side files. It is empty if it has none.
func digestSides(ctx context.Context, o *offer) (string, error) {
	var sums []byte
	for _, side := range o.Sides {
		sum, err := digest.File(ctx, side)
		if err != nil {
			return "", err
		}
		sums = append(sums, sum...)
	}
	if sums == nil {
		return "", nil
	}
	return state.ShortHash(digest.Bytes(sums)), nil
}

// withSides adds an offer's side files to the inputs, if its main file is among them. What its rows do
// not stand for must still tell two versions apart, so a main file without rows answers for its sides.
func (c *chooser) withSides(ctx context.Context, o *offer, inputs []*Input, whole *Input) ([]*Input, error) {
	for _, in := range inputs {
		if len(o.Sides) > 0 && (in != whole || in.Fields() == nil) {
			sum, err := digestSides(ctx, o)
			if err != nil {
				return nil, err
			}
			in.About.Sides = sum
		}
		if in.Fields() == nil && in.About.Sides != "" {
			in.About.Reading = state.ShortHash(digest.Bytes([]byte(in.About.Reading + in.About.Sides)))
		}
	}
	if !slices.Contains(inputs, whole) {
		return inputs, nil
	}
	for _, side := range o.sides {
		part := c.NewInput(side)
		part.About.PartOf = o.Name
		inputs = append(inputs, part)
	}
	return inputs, nil
}

// wholeStores returns the Zarr stores that were given as folders, each with its path. A chunk that
// such a folder lacks has been deleted, and would give old values if it carried over.
func (c *chooser) wholeStores() map[string]string {
	stores := map[string]string{}
	for _, name := range c.opts.Found {
		folder := sides.Folder(name)
		isRoot := slices.Contains([]string{".zgroup", ".zarray", "zarr.json"}, strings.TrimPrefix(name, folder+"/"))
		if folder != "" && isRoot && c.opts.Assets[name] != "" {
			stores[folder] = filepath.Dir(c.opts.Assets[name])
		}
	}
	return stores
}

// hasLeft reports whether an asset is missing from a store that was given whole.
func hasLeft(name string, stores map[string]string) bool {
	folder := sides.Folder(name)
	if stores[folder] == "" {
		return false
	}
	_, err := os.Lstat(filepath.Join(stores[folder], filepath.FromSlash(name[len(folder):])))
	return os.IsNotExist(err)
}
