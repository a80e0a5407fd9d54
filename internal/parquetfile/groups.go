package parquetfile

import (
	"cmp"
	"math"
	"slices"
)

// Group is where a row group lies, in the file and in space.
type Group struct {
	Start, End int64

	// Box holds its main geometries, as xmin, ymin, xmax and ymax. It is nil if the footer
	// does not say, and inside out if there are none.
	Box *[4]float64
}

// RowGroups describes the row groups, from the covering's statistics or else the file's box.
func (f *File) RowGroups() []Group {
	var declared []float64
	var covering struct{ BBox map[string][]string }
	if f.geo != nil {
		f.geo.columns[f.geo.primary].get("bbox", &declared)
		f.geo.columns[f.geo.primary].get("covering", &covering)
	}
	var whole *[4]float64
	if half := len(declared) / 2; (half == 2 || half == 3) && declared[0] <= declared[half] {
		whole = &[4]float64{declared[0], declared[1], declared[half], declared[half+1]}
	}
	var sides [4]int
	for i, side := range []string{"xmin", "ymin", "xmax", "ymax"} {
		sides[i] = slices.IndexFunc(f.leaves, func(l leaf) bool { return slices.Equal(l.path, covering.BBox[side]) })
	}
	groups := make([]Group, len(f.meta.RowGroups))
	for g := range groups {
		groups[g] = Group{Start: f.size, Box: cmp.Or(f.groupBox(g, sides), whole)}
		for c := range f.leaves {
			if start, length := f.chunkRange(g, c); length > 0 {
				groups[g].Start, groups[g].End = min(groups[g].Start, start), max(groups[g].End, start+length)
			}
		}
	}
	return groups
}

func (f *File) groupBox(g int, sides [4]int) (box *[4]float64) {
	defer func() {
		if recover() != nil { // arrow-go panics on statistics of the wrong length
			box = nil
		}
	}()
	box = new([4]float64)
	for i, c := range sides {
		if c < 0 {
			return nil
		}
		if m := f.meta.RowGroups[g].Columns[c].MetaData; m.Statistics != nil && m.Statistics.GetNullCount() == m.NumValues {
			return &[4]float64{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}
		}
		var low, high float64
		switch stats := f.statistics(g, c); {
		case stats == nil || !stats.HasMinMax():
			return nil
		case f.leaves[c].kind == "float":
			least, most := minMax[float32](stats)
			low, high = float64(least), float64(most)
		default:
			low, high = minMax[float64](stats)
		}
		if box[i] = high; i < 2 {
			box[i] = low
		}
		if math.IsNaN(box[i]) {
			return nil
		}
	}
	return box
}
