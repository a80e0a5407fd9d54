package pull

import (
	"math"
	"strconv"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/geo"
	"portolan/internal/geo/crs"
	"portolan/internal/geo/wkb"
)

// ParseBox reads "west,south,east,north".
func ParseBox(text string) (*backend.BBox, error) {
	box := new(backend.BBox)
	parts := strings.Split(strings.Trim(text, "[] "), ",")
	for i, part := range parts {
		value, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		if err != nil || len(parts) != len(box) {
			return nil, fault.Errorf(backend.ErrInvalid,
				"%.80q is not a box; write west, south, east and north in degrees, as in 5.1,52.0,5.2,52.1", text)
		}
		box[i] = value
	}
	return box, checkBox(*box)
}

func checkBox(b backend.BBox) error {
	if max(math.Abs(b[0]), math.Abs(b[2])) <= 180 && -90 <= b[1] && b[1] <= b[3] && b[3] <= 90 {
		return nil
	}
	return fault.Errorf(backend.ErrInvalid,
		"the box %v is not west, south, east and north in degrees, with south below north", b)
}

// area tells what, in one CRS, meets a box in degrees.
type area struct {
	box      backend.BBox
	system   crs.CRS
	toLonLat func(x, y float64) (lon, lat float64)
	edges    *geo.Geodesic // edges is nil if they are straight.
	walker   wkb.Walker
	seen     [4]float64 // seen is the box of the geometry that is being walked.
}

func newArea(box backend.BBox, system crs.CRS, edges *geo.Geodesic) (*area, error) {
	toLonLat, err := system.ToLonLat()
	if err != nil {
		return nil, fault.Errorf(backend.ErrUnsupported,
			"it is in %s, which cannot be placed (%w); pull it without --bbox", system, err)
	}
	a := &area{box: box, system: system, toLonLat: toLonLat, edges: edges}
	a.walker.Visit = a.see
	return a, nil
}

// see widens a.seen to take in a path.
func (a *area) see(p *wkb.Path) {
	for i := range p.Len() {
		x, y := p.XY(i)
		if !geo.Real(x, y) {
			continue
		}
		x, y = a.toLonLat(x, y)
		if geo.Real(x, y) {
			a.seen = [4]float64{min(a.seen[0], x), min(a.seen[1], y), max(a.seen[2], x), max(a.seen[3], y)}
		}
	}
}

// meets reports whether a box in degrees meets the area. Either may cross the antimeridian.
func (a *area) meets(b [4]float64) bool {
	if b[1] > a.box[3] || b[3] < a.box[1] {
		return false
	}
	west, east := a.box[0], a.box[2]
	areaCrosses, boxCrosses := west > east, b[0] > b[2]
	switch {
	case areaCrosses && boxCrosses:
		return true
	case areaCrosses || boxCrosses:
		return b[0] <= east || b[2] >= west
	}
	return b[0] <= east && b[2] >= west
}

// mayMeet reports whether a box in the data's CRS could meet the area. A nil box is not known.
func (a *area) mayMeet(native *[4]float64) bool {
	if native == nil {
		return true
	}
	if native[0] > native[2] {
		return false
	}
	if a.edges != nil { // The box may have been measured from vertices alone.
		return a.meets(a.edges.Reach(*native))
	}
	outline := geo.Outline(a.system, native[0], native[1], native[2], native[3])
	if outline == nil {
		return true
	}
	b := outline.Degrees()
	// An outline is drawn through points, and bulges between them.
	margin := (b[3]-b[1])/100 + 1e-7
	if b[0] > b[2] && b[0]-b[2] <= 2*margin {
		return true
	}
	return a.meets([4]float64{b[0] - margin, b[1] - margin, b[2] + margin, b[3] + margin})
}

func (a *area) holds(geometry []byte) (bool, error) {
	if a.edges != nil {
		survey := geo.Survey{Edges: a.edges}
		err := survey.Add(geometry)
		return survey.Extent != nil && a.meets(survey.Extent.Degrees()), err
	}
	a.seen = [4]float64{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}
	_, err := a.walker.Walk(geometry)
	return a.meets(a.seen), err
}
