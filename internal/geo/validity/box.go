package validity

import (
	"fmt"

	"portolan/internal/geo/wkb"
)

// Box finds a vertex that is outside a box of degrees.
type Box struct {
	walker   wkb.Walker
	box      [4]float64
	toLonLat func(x, y float64) (lon, lat float64)
	fault    string
}

// NewBox returns a Box, for one goroutine to use. Its sides are west, south, east and north.
func NewBox(box [4]float64, toLonLat func(x, y float64) (lon, lat float64)) *Box {
	b := &Box{box: box, toLonLat: toLonLat}
	b.walker.Visit = b.visit
	return b
}

// Inspect names a vertex of a WKB geometry that is outside the box, or returns "".
func (b *Box) Inspect(data []byte) string {
	b.fault = ""
	if data == nil {
		return ""
	}
	if _, err := b.walker.Walk(data); err != nil {
		return fmt.Sprintf("the geometry cannot be read (%v)", err)
	}
	return b.fault
}

func (b *Box) visit(p *wkb.Path) {
	if isEmptyPoint(p) {
		return
	}
	for i := 0; i < p.Len() && b.fault == ""; i++ {
		lon, lat := b.toLonLat(p.XY(i))
		if !b.holds(lon, lat) {
			b.fault = fmt.Sprintf("a vertex is at longitude %.9g, latitude %.9g", lon, lat)
		}
	}
}

// holds lets data that crosses the antimeridian run on past 180 degrees, if the box does.
func (b *Box) holds(lon, lat float64) bool {
	west, east := b.box[0], b.box[2]
	if west > east {
		return between(lat, b.box[1], b.box[3]) && (between(lon, west, east+360) || between(lon, west-360, east))
	}
	return between(lat, b.box[1], b.box[3]) && between(lon, west, east)
}
