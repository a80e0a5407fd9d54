package parquetfile

import (
	"cmp"
	"math"
	"slices"

	"portolan/internal/format/parquetfile/unpack"
	"portolan/internal/geo"
)

// Group is where a row group lies, in the file and in space.
type Group struct {
	Start, End int64
	Rows       int64

	// Box holds its main geometries, as xmin, ymin, xmax and ymax. It is nil if the footer
	// does not say, and inside out if there are none.
	Box *[4]float64
}

// RowGroups describes the row groups. A box is from the covering's statistics, or else
// from Parquet's own for the geometry, or else it is the whole file's.
func (f *File) RowGroups() []Group {
	var declared []float64
	if f.geo != nil {
		f.geo.columns[f.geo.primary].get("bbox", &declared)
	}
	var whole *[4]float64
	half := len(declared) / 2
	if (half == 2 || half == 3) && declared[0] <= declared[half] {
		whole = &[4]float64{declared[0], declared[1], declared[half], declared[half+1]}
	}
	groups := make([]Group, len(f.meta.RowGroups))
	sides, primary := f.coveringLeaves(), f.primaryLeaf()
	for g := range groups {
		group := Group{Start: f.size, Box: cmp.Or(f.groupBox(g, sides), f.nativeBox(g, primary), whole)}
		for c := range f.leaves {
			if start, length := unpack.Range(f.meta, g, c); length > 0 {
				group.Start = min(group.Start, start)
				group.End = max(group.End, start+length)
			}
		}
		group.Rows = f.meta.RowGroups[g].NumRows
		groups[g] = group
	}
	return groups
}

// primaryLeaf returns the leaf of the main geometry, or -1.
func (f *File) primaryLeaf() int {
	return slices.IndexFunc(f.leaves, func(l leaf) bool { return l.geometry != nil && l.geometry.Primary })
}

// nativeBox returns the box that Parquet's own statistics give a leaf in a row group, or nil.
func (f *File) nativeBox(g, c int) *[4]float64 {
	if c < 0 {
		return nil
	}
	statistics := f.meta.RowGroups[g].Columns[c].MetaData.GeospatialStatistics
	if statistics == nil || statistics.Bbox == nil {
		return nil
	}
	b := statistics.Bbox
	switch {
	case math.IsNaN(b.Xmin+b.Xmax) || !(b.Ymin <= b.Ymax):
		return nil
	case b.Xmin > b.Xmax: // It crosses the antimeridian.
		return &[4]float64{-math.MaxFloat64, b.Ymin, math.MaxFloat64, b.Ymax}
	}
	return &[4]float64{b.Xmin, b.Ymin, b.Xmax, b.Ymax}
}

// hasNativeBoxes reports whether Parquet's own statistics place any row group of the main geometry.
func (f *File) hasNativeBoxes() bool {
	primary := f.primaryLeaf()
	for g := range f.meta.RowGroups {
		if f.nativeBox(g, primary) != nil {
			return true
		}
	}
	return false
}

// coveringLeaves returns the leaves with xmin, ymin, xmax and ymax, or -1 for each.
func (f *File) coveringLeaves() (sides [4]int) {
	var covering struct{ BBox map[string][]string }
	if f.geo != nil {
		f.geo.columns[f.geo.primary].get("covering", &covering)
	}
	for i, side := range []string{"xmin", "ymin", "xmax", "ymax"} {
		sides[i] = slices.IndexFunc(f.leaves, func(l leaf) bool { return slices.Equal(l.path, covering.BBox[side]) })
	}
	return sides
}

func (f *File) groupBox(g int, sides [4]int) (box *[4]float64) {
	defer func() {
		if recover() != nil { // arrow-go panics on statistics of the wrong length.
			box = nil
		}
	}()
	box = new([4]float64)
	for i, c := range sides {
		if c < 0 {
			return nil
		}
		m := f.meta.RowGroups[g].Columns[c].MetaData
		if m.Statistics != nil && m.Statistics.GetNullCount() == m.NumValues {
			return &[4]float64{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}
		}
		var low, high float64
		stats := f.statistics(g, c)
		switch {
		case stats == nil || !stats.HasMinMax():
			return nil
		case f.leaves[c].kind == "float":
			least, most := minMax[float32](stats)
			low, high = float64(least), float64(most)
		default:
			low, high = minMax[float64](stats)
		}
		box[i] = high
		if i < 2 {
			box[i] = low
		}
		if math.IsNaN(box[i]) {
			return nil
		}
	}
	return box
}

// holds reports whether a box holds an extent, which is nil if there are no vertices.
func holds(box *[4]float64, e *geo.Extent) bool {
	const rounding = 1e-6 // Some writers round a box to the nearest float32.
	atMost := func(a, b float64) bool { return a-b <= rounding*min(math.Abs(a), math.Abs(b)) }
	return e == nil || atMost(box[0], e.MinX) && atMost(box[1], e.MinY) && atMost(e.MaxX, box[2]) && atMost(e.MaxY, box[3])
}

// dropStaleCovering disowns a covering whose statistics miss geometries, and reports whether it did.
func (f *File) dropStaleCovering(chunks []*chunk, geometry int) bool {
	sides := f.coveringLeaves()
	for _, ch := range chunks {
		if ch.column != geometry {
			continue
		}
		box := f.groupBox(ch.group, sides)
		if box != nil && !holds(box, ch.survey.Extent) {
			delete(f.geo.columns[f.geo.primary], "covering")
			return true
		}
	}
	return false
}

// skippable reports whether the row groups have boxes, are small, and each cover little.
func (f *File) skippable(chunks []*chunk, geometry int, all *geo.Extent) bool {
	const mostRows, fewGroups = 150_000, 5
	var groups, covered float64
	area := func(e *geo.Extent) float64 { return (e.MaxX - e.MinX) * (e.MaxY - e.MinY) }
	for _, ch := range chunks {
		if ch.rows > mostRows {
			return false
		}
		if ch.column == geometry && ch.survey.Extent != nil {
			groups++
			covered += area(ch.survey.Extent)
		}
	}
	hasBoxes := f.geo.columns[f.geo.primary]["covering"] != nil || f.hasNativeBoxes()
	return hasBoxes && (groups < fewGroups || covered <= groups*area(all)/2)
}
