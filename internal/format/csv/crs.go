package csv

import (
	"fmt"
	"math"

	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
)

// crs returns the CRS that the values declare or suggest, and says what is odd about them.
func (p *positions) crs(opts rows.Options) (crs.CRS, error) {
	if p.partial > 0 {
		opts.Notef("rows without a whole position have no geometry; the first is on line %d", p.partial)
	}
	if declared, ok := p.shapes.json.Report(opts); ok {
		return declared, nil
	}
	if p.shapes.srid != 0 {
		return crs.Parse(fmt.Sprintf("EPSG:%d", p.shapes.srid))
	}
	x, y := p.axis[0].chosen(), p.axis[1].chosen()
	previous := columns.Primary(opts.Previous)
	strict := fitsDegrees(max(math.Abs(x.largest), x.placeholder), max(math.Abs(y.largest), y.placeholder))
	fits := strict || fitsDegrees(x.largest, y.largest) && (x.largest != 0 || y.largest != 0)
	switch {
	case opts.CRS.Known():
		return crs.CRS{}, nil
	case !strict && previous != nil && !previous.Geometry.CRS.Known(): // To give it a CRS now would be a break.
		return crs.CRS{}, nil
	case !fits && p.degrees && !fitsDegrees(x.largest/2, y.largest): // Longitudes may run to 360.
		return crs.CRS{}, p.outOfRange()
	case !fits && previous != nil && previous.Geometry.CRS.Equal(crs.Default): // Then a stray value is refused by its row.
		return crs.Default, nil
	case !fits && !p.degrees:
		return crs.CRS{}, nil
	case p.count == 0 && previous != nil:
		return previous.Geometry.CRS, nil
	case p.isPair():
		opts.Notef("columns %q and %q were taken as longitude and latitude, and %s was assumed; "+
			"give --crs if that is wrong", p.header.cell(p.axes[0]), p.header.cell(p.axes[1]), crs.Default)
	case p.degrees && !p.lonFirst:
		opts.Notef("column %q was taken to have the latitude first, and %s was assumed; "+
			"name it lon_lat if the longitude is first", p.header.cell(p.axes[0]), crs.Default)
	default:
		opts.Notef("column %q was taken to be in longitude and latitude, and %s was assumed; "+
			"give --crs if that is wrong", p.header.cell(p.axes[0]), crs.Default)
	}
	return crs.Default, nil
}

func (p *positions) outOfRange() error {
	x, y := p.axis[0].chosen(), p.axis[1].chosen()
	nameX, nameY := p.header.cell(p.axes[0]), p.header.cell(p.axes[len(p.axes)-1])
	if fitsDegrees(y.largest, x.largest) && !p.chosen && p.isPair() {
		return rows.Invalidf("line %d: %v in column %q is not a latitude, and the columns look swapped; "+
			"correct the value, or give --x %q --y %q",
			y.line, y.largest, nameY, nameY, nameX)
	}
	worst, name := x, nameX
	what := "longitude"
	if !fitsDegrees(0, y.largest) {
		worst, name = y, nameY
		what = "latitude"
	}
	return rows.Invalidf("line %d: %v in column %q is out of range for a %s; "+
		"correct the value, or give --crs if the columns are not in degrees", worst.line, worst.largest, name, what)
}

func fitsDegrees(x, y float64) bool {
	const slack = 1e-6 // This allows for rounding at the edge of the world.
	return math.Abs(x) <= 180+slack && math.Abs(y) <= 90+slack
}

func projected(opts rows.Options) bool { return opts.CRS.Known() && !opts.CRS.IsLonLat() }
