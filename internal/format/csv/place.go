package csv

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"portolan/internal/format/columns"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
)

// place is where a row's geometry is: in two coordinate columns, or in one of its own.
// The zero value is nowhere.
type place struct {
	axes     []int // x and y, or the one column
	degrees  bool  // the names are those of longitude and latitude
	chosen   bool  // by the publisher
	lonFirst bool  // where one cell has both coordinates
}

func (p place) found() bool   { return len(p.axes) > 0 }
func (p place) isPair() bool  { return len(p.axes) == 2 }
func (p place) isShape() bool { return len(p.axes) == 1 }

var shapeNames = []string{
	"geometry", "geom", "thegeom", "wkt", "wktgeom", "wkbgeometry", "ewkt", "wkb", "ewkb",
	"shape", "geoshape", "geojson", "geometrie", "geometria",
}

// column returns the index of the header's cell with a name, spelled exactly or else loosely, or -1.
func column(header *record, name string) int {
	return rows.IndexOf(header.texts(), strings.TrimSpace(name))
}

// asked returns the names that the publisher gave.
func asked(opts rows.Options) []string {
	switch {
	case opts.Geometry == rows.NoGeometry:
	case opts.Geometry != "":
		return []string{opts.Geometry}
	case opts.X != "" && opts.Y != "":
		return []string{opts.X, opts.Y}
	}
	return nil
}

func namesAsked(header *record, opts rows.Options) bool {
	names := asked(opts)
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return column(header, name) < 0 })
}

// locate finds the geometry. A column of its own is preferred to coordinates, which beside
// one are usually a centre.
func locate(header *record, sample []*record, opts rows.Options) (place, error) {
	switch {
	case opts.Geometry == rows.NoGeometry:
		return place{}, nil
	case asked(opts) != nil:
		return locateAsked(header, opts)
	case opts.X != "" || opts.Y != "":
		return place{}, rows.Invalidf("only one coordinate column is named; give both --x and --y")
	}
	shapes, blank := shapeColumns(header, sample, opts)
	found := pairs(header, sample, opts)
	if len(shapes) == 0 && len(found) == 0 {
		shapes = blank
	}
	name := header.cell
	switch {
	case len(shapes) > 1:
		return place{}, rows.Invalidf("columns %.40q and %.40q both hold geometries; choose one with --geometry",
			name(shapes[0]), name(shapes[1]))
	case len(shapes) == 1 && resemblesShape(name(shapes[0])):
		return place{}, rows.Invalidf(
			"line %d holds a geometry where the names of the columns should be; add a header row", header.line)
	case len(shapes) == 1:
		return place{axes: shapes}, nil
	case len(found) > 1 && found[0].rank == found[1].rank:
		a, b := found[0].axes, found[1].axes
		return place{}, rows.Invalidf(
			"the position may be in columns %.40q and %.40q, or in %.40q and %.40q; choose with --x and --y",
			name(a[0]), name(a[1]), name(b[0]), name(b[1]))
	case len(found) > 0:
		return found[0].place, nil
	}
	p := locateInOneCell(header, sample)
	if p.found() {
		return p, nil
	}
	return place{}, rows.NotDataf("it has no coordinate or geometry columns that were recognised; " +
		"name them with --x and --y or with --geometry, or give --geometry none for a table without geometry")
}

func locateAsked(header *record, opts rows.Options) (place, error) {
	p := place{chosen: true}
	for _, name := range asked(opts) {
		i := column(header, name)
		if i < 0 {
			return place{}, rows.Invalidf("line %d has no column %.40q, but %s; check --x, --y or --geometry, and --delimiter",
				header.line, name, strings.Trim(fmt.Sprintf("%.40q", header.cells[:min(len(header.cells), 20)]), "[]"))
		}
		p.axes = append(p.axes, i)
	}
	p.lonFirst = lonFirstName.MatchString(squash([]byte(opts.Geometry)))
	if p.isPair() {
		if p.axes[0] == p.axes[1] {
			return place{}, rows.Invalidf("--x and --y both name column %.40q; give each its own", opts.X)
		}
		_, _, isLongitude := families[0].match(squash([]byte(opts.X)), 0)
		_, _, isLatitude := families[0].match(squash([]byte(opts.Y)), 1)
		p.degrees = isLongitude && isLatitude
	}
	return p, nil
}

// shapeColumns returns the likeliest columns that hold geometries, and those that are
// named for one but are blank in the sample.
func shapeColumns(header *record, sample []*record, opts rows.Options) (best, blank []int) {
	previous, bestRank := columns.Primary(opts.Previous), 0
	for i := range header.cells {
		given, shapes := 0, 0
		for _, r := range sample {
			cell := r.cell(i)
			if len(cell) > 0 && !infer.Missing(cell) {
				given++
				if resemblesShape(cell) {
					shapes++
				}
			}
		}
		rank := 1
		if previous != nil && bytes.EqualFold(header.cell(i), []byte(previous.Name)) {
			rank = 3
		} else if NamesShape(string(header.cell(i))) {
			rank = 2
		}
		switch {
		case given == 0 && rank > 1 && blank == nil:
			blank = []int{i}
		case shapes == 0, rank == 1 && shapes*2 < given, rank < bestRank:
		case rank > bestRank:
			best, bestRank = []int{i}, rank
		default:
			best = append(best, i)
		}
	}
	return best, blank
}

var (
	positionName = regexp.MustCompile(`geo|point|lo[ck]a[lt]|posi|[ck]oord|gps|lat.*l(on|ng)|l(on|ng).*lat`)
	lonFirstName = regexp.MustCompile(`l(on|ng).*lat|xy`)
)

// locateInOneCell finds the first column that is named for a position, and mostly has two coordinates in a cell.
func locateInOneCell(header *record, sample []*record) place {
	for i := range header.cells {
		name := squash(header.cell(i))
		if !positionName.MatchString(name) {
			continue
		}
		p := place{axes: []int{i}, lonFirst: lonFirstName.MatchString(name)}
		given, both := 0, 0
		for _, r := range sample {
			cell := r.cell(i)
			if len(cell) > 0 && !infer.Missing(cell) {
				given++
			}
			// Whole numbers are more likely a list.
			_, _, ok := p.parseBoth(cell)
			if ok && (bytes.ContainsAny(cell, ".°") || bytes.Count(cell, []byte(",")) == 2) {
				both++
			}
		}
		if 2*both > given {
			return p
		}
	}
	return place{}
}

// NamesShape reports whether a column is named as one of geometries would be.
func NamesShape(name string) bool { return slices.Contains(shapeNames, squash([]byte(name))) }
