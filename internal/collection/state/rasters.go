package state

import "slices"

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
		if _, stays := next.Find(a.Name); !stays {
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
