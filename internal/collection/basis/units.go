package basis

import (
	"context"
	"maps"
	"os"
	"path"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/shapefile"
	"portolan/internal/format/sides"
)

// This file groups working files into units, and finds the assets that were made of each.

// unit is a working file with its side files.
type unit struct {
	paths  map[string]string // by name
	found  bool              // none of them was named
	hashes map[string]string // by name, as far as they have been read
}

func workingUnits(f *workspace.Folder, id backend.CollectionID, opts backend.PublishOptions) map[string]*unit {
	found := map[string]bool{}
	for _, name := range opts.Found {
		found[name] = true
	}
	units := map[string]*unit{}
	for name, path := range opts.Assets {
		if !isWorkingFile(f, id, name, path) {
			continue
		}
		key := unitOf(name)
		if units[key] == nil {
			units[key] = &unit{paths: map[string]string{}, found: true, hashes: map[string]string{}}
		}
		units[key].paths[name] = path
		units[key].found = units[key].found && found[name]
	}
	return units
}

func isWorkingFile(f *workspace.Folder, id backend.CollectionID, name, path string) bool {
	working, err := os.Stat(f.Path(id.Href(name)))
	if err != nil {
		return false
	}
	given, err := os.Stat(path)
	return err == nil && os.SameFile(working, given)
}

// has reports whether the unit's files have those hashes, or hashes that start with them.
func (u *unit) has(ctx context.Context, hashes map[string]string) (_ bool, err error) {
	for name, path := range u.paths {
		if hashes[name] == "" {
			return false, nil
		}
		if u.hashes[name] == "" {
			u.hashes[name], err = digest.File(ctx, path)
		}
		if err != nil || !strings.HasPrefix(u.hashes[name], hashes[name]) {
			return false, err
		}
	}
	return true, nil
}

// isStale reports whether a unit's assets have changed since its base, and its files have not. current has
// those assets as they are now.
func (u *unit) isStale(ctx context.Context, base *working, current []state.Asset) (bool, error) {
	if maps.Equal(base.Assets, fingerprints(current)) {
		return false, nil
	}
	if base.Removed && current == nil {
		return true, nil
	}
	return u.isUnedited(ctx, base)
}

// isUnedited reports whether a unit's files are as they were at its base.
func (u *unit) isUnedited(ctx context.Context, base *working) (bool, error) {
	for _, path := range u.paths {
		if sides.CheckReplaceable(path) != nil { // A database's edits may still be in its log.
			return false, nil
		}
	}
	return u.has(ctx, base.Files)
}

func (u *unit) isAmong(given map[string]string) bool {
	for name := range u.paths {
		if given[name] == "" {
			return false
		}
	}
	return true
}

// unitOf returns one name for a Shapefile and its side files, or for the files of a folder that is
// one dataset. For any other file it returns its own.
func unitOf(name string) string {
	folder := sides.Folder(name)
	if folder != "" {
		return folder
	}
	if stem, isSide := shapefile.MainOf(name); isSide {
		return stem + ".shp"
	}
	ext := path.Ext(name)
	if strings.EqualFold(ext, ".shp") {
		return strings.TrimSuffix(name, ext) + ".shp"
	}
	return name
}

// byUnit groups assets by the working files that they can be made of. One that is a layer
// is under its source, and also under its own name, which is what restore writes.
func byUnit(assets []state.Asset) map[string][]state.Asset {
	units := map[string][]state.Asset{}
	for _, a := range assets {
		for _, unit := range unitsOf(a) {
			units[unit] = append(units[unit], a)
		}
	}
	return units
}

func unitsOf(a state.Asset) []string {
	if a.Source == "" || unitOf(a.Source) == unitOf(a.Name) {
		return []string{unitOf(a.Name)}
	}
	return []string{unitOf(a.Source), unitOf(a.Name)}
}

// hashesIn returns the hashes that a unit's working files have if they gave those assets.
func hashesIn(unit string, assets []state.Asset) map[string]string {
	hashes := map[string]string{}
	for _, a := range assets {
		isExport := a.Set != nil && a.Source == a.Name
		if unitOf(a.Name) == unit && !isExport {
			hashes[a.Name] = a.SHA256
		} else {
			hashes[a.Source] = a.SourceSHA256
		}
	}
	return hashes
}
