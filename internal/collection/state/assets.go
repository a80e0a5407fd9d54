package state

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
)

// Assets are the assets of one version, sorted by name.
type Assets []Asset

// ByName orders assets.
func ByName(a, b Asset) int { return cmp.Compare(a.Name, b.Name) }

// Find returns the asset of a name.
func (all Assets) Find(name string) (Asset, bool) {
	at, found := all.search(name)
	if !found {
		return Asset{}, false
	}
	return all[at], true
}

// Has reports whether there is an asset of a name.
func (all Assets) Has(name string) bool {
	_, found := all.search(name)
	return found
}

// search goes by index, because an asset is too large to copy for each comparison.
func (all Assets) search(name string) (at int, found bool) {
	return sort.Find(len(all), func(i int) int { return strings.Compare(name, all[i].Name) })
}

// Public returns the assets as the library shows them.
func (all Assets) Public() []backend.Asset {
	assets := make([]backend.Asset, len(all))
	for i, a := range all {
		assets[i] = a.Public()
	}
	return assets
}

// Identities returns the assets' identities by name. That of a main file covers its side files.
func (all Assets) Identities() map[string]string {
	identities := map[string]string{}
	for _, a := range all {
		if !a.IsPage() {
			identities[a.MainName()] += a.Identity()
		}
	}
	return identities
}

// Content stands for the data of all the assets, whatever their names.
func (all Assets) Content() string {
	var contents []string
	for _, a := range all {
		if a.PartOf == "" {
			contents = append(contents, a.Content())
		}
	}
	slices.Sort(contents)
	return ShortHash(digest.Bytes([]byte(strings.Join(contents, " "))))
}

// Incremental reports whether any of the assets is.
func (all Assets) Incremental() bool {
	return slices.ContainsFunc(all, func(a Asset) bool { return a.Set != nil })
}

// TableKeys returns the keys of the assets' files that are data files of the table.
func (all Assets) TableKeys() map[string]bool {
	keys := map[string]bool{}
	for _, a := range all {
		for _, f := range a.DataFiles() {
			keys[f.Key] = true
		}
	}
	return keys
}

// RasterBreaks returns the ways in which the next assets' rasters break readers of these. A raster is
// compared with the one of its name. One with a new name is compared only if it takes the place of
// others, and is like none that there was.
func (all Assets) RasterBreaks(next Assets) (breaks []string) {
	var rasters, gone Assets
	for _, a := range all {
		if a.Grid == nil {
			continue
		}
		rasters = append(rasters, a)
		if !next.Has(a.Name) {
			gone = append(gone, a)
		}
	}
	for _, a := range next {
		if a.Grid == nil {
			continue
		}
		isLike := func(old Asset) bool { return old.Grid.Breaks(*a.Grid, a.Name) == nil }
		if old, found := rasters.Find(a.Name); found {
			breaks = append(breaks, old.Grid.Breaks(*a.Grid, a.Name)...)
		} else if len(gone) > 0 && !slices.ContainsFunc(rasters, isLike) {
			breaks = append(breaks, gone[0].Grid.Breaks(*a.Grid, a.Name+", which replaces "+gone[0].Name+",")...)
		}
	}
	return breaks
}
