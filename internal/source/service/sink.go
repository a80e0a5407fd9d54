package service

import (
	"math"

	"portolan/internal/format/spool"
	"portolan/internal/geo"
	"portolan/internal/geo/wkb"
)

// Sink takes the features of one reading.
type Sink struct {
	*spool.Writer

	// Only has the conditions that a feature must meet to be kept.
	Only Conditions
	// Progress is told how many of how many features have arrived, and their bytes.
	Progress func(done, total, bytes int64)

	samples [][2]float64 // These are the first vertices of some of the features.
}

// Add keeps a feature.
func (s *Sink) Add(f Feature) error {
	if !s.Only.Match(f.Values) {
		return nil
	}
	const firstRows, thenEvery = 500, 1000
	if len(f.Shape) > 0 && (len(s.samples) < firstRows || s.Rows%thenEvery == 0) {
		s.sample(f.Shape)
	}
	return s.Writer.Add(f.Values, f.Shape)
}

func (s *Sink) sample(shape []byte) {
	before := len(s.samples)
	first := func(p *wkb.Path) {
		if p.Len() > 0 && len(s.samples) == before {
			x, y := p.XY(0)
			s.samples = append(s.samples, [2]float64{x, y})
		}
	}
	walker := wkb.Walker{Curves: true, Visit: first}
	_, _ = walker.Walk(shape) // The publish reports one that is not sound.
}

// These are what a publisher can say of a service's axes.
const (
	AxesKeep = "keep" // They are in the order that its standard lays down.
	AxesSwap = "swap"
)

// SettleAxes finds out whether a service has swapped its axes, unless the publisher has said. box is where the
// service says that its features are. As that may be what is swapped, the CRS's own area must bear it out.
func (s *Sink) SettleAxes(said string, box *geo.Extent, notef func(string, ...any)) error {
	if said != "" {
		s.Swapped = s.Swapped != (said == AxesSwap)
		return nil
	}
	area, hasArea := s.CRS.Area()
	if hasArea && !s.mostlyIn(area, !s.Swapped) { // Swapped, they would be where the CRS is not used.
		return nil
	}
	outOfArea := hasArea && !s.mostlyIn(area, s.Swapped)
	outOfBox := box != nil && !s.mostlyIn(box.Degrees(), s.Swapped) && s.mostlyIn(box.Degrees(), !s.Swapped)
	switch {
	case outOfArea && outOfBox:
		s.Swapped = !s.Swapped
		notef("the service has its axes in the wrong order for %s, so they are swapped", s.CRS)
	case outOfBox, outOfArea && (box == nil || !s.mostlyIn(box.Degrees(), s.Swapped)):
		return Invalidf("its features are where they should be only if x and y are swapped; " +
			"look at one on a map, and give --axes swap, or --axes keep if it is the stated extent that is wrong")
	}
	return nil
}

// mostlyIn reports whether nine in ten of the samples are in a box of degrees, or near it.
func (s *Sink) mostlyIn(box [4]float64, swapped bool) bool {
	toLonLat, err := s.CRS.ToLonLat()
	if err != nil || len(s.samples) == 0 {
		return false
	}
	west, south, north := box[0], box[1], box[3]
	width := box[2] - west
	if width < 0 { // It crosses the antimeridian.
		width += 360
	}
	margin := 0.01 + min(max(width, north-south)/10, 1)
	inside := 0
	for _, at := range s.samples {
		if swapped {
			at[0], at[1] = at[1], at[0]
		}
		lon, lat := toLonLat(at[0], at[1])
		eastward := math.Mod(lon-west+margin+720, 360)
		if eastward <= width+2*margin && lat >= max(south-margin, -90) && lat <= min(north+margin, 90) {
			inside++
		}
	}
	return 10*inside >= 9*len(s.samples)
}
