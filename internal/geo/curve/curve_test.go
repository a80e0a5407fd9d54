package curve_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"portolan/internal/geo/crs"
	"portolan/internal/geo/curve"
	"portolan/internal/geo/wkb"
	"portolan/internal/geo/wkt"
	"portolan/internal/test/testenv"
)

func parse(t testing.TB, text string) []byte {
	t.Helper()
	geometry, _, err := wkt.Append(nil, []byte(text))
	testenv.Must(t, err)
	return geometry
}

func TestCurvedTypesWithoutArcsKeepTheirVertices(t *testing.T) {
	const ring = "(0 0,1 0,1 1,0 0)"
	s := curve.Straightener{Tolerance: curve.Metres}
	for curved, plain := range map[string]string{
		"MULTISURFACE (CURVEPOLYGON (COMPOUNDCURVE ((0 0,1 0),(1 0,1 1,0 0))),(" + ring + "))": "MULTIPOLYGON ((" + ring + "),(" + ring + "))",
		"GEOMETRYCOLLECTION (POINT (1 2), TRIANGLE (" + ring + "))":                            "GEOMETRYCOLLECTION (POINT (1 2), POLYGON (" + ring + "))",
		"MULTICURVE M ((0 0 5,1 1 6))":                                                         "MULTILINESTRING M ((0 0 5,1 1 6))",
		"TIN ((" + ring + "))":                                                                 "MULTIPOLYGON ((" + ring + "))",
		"CURVEPOLYGON ((0 0,1 0,1 1))":                                                         "POLYGON (" + ring + ")",
		"CIRCULARSTRING EMPTY":                                                                 "LINESTRING EMPTY",
	} {
		got, err := s.Straighten(parse(t, curved))
		testenv.Must(t, err)
		testenv.Equal(t, curved, bytes.Equal(got, parse(t, plain)), true)
	}
	testenv.Equal(t, "geometries with arcs", s.Curved, 0)
}

func TestSegmentsKeepWithinTheTolerance(t *testing.T) {
	tolerance := curve.ToleranceIn(crs.CRS{Code: "EPSG:28992"})
	for _, radius := range []float64{0.1, 30, 5000, 1e6} {
		at := func(angle float64) curve.Vertex {
			return curve.Vertex{155000 + radius*math.Cos(angle), 463000 + radius*math.Sin(angle), angle}
		}
		for _, angles := range [][3]float64{{0, 0.01, 0.03}, {1, 2, 6}, {1, -3, -4}, {0, math.Pi, 2 * math.Pi}} {
			a, b, c := at(angles[0]), at(angles[1]), at(angles[2])
			if angles[2] == 2*math.Pi {
				c[0], c[1] = a[0], a[1]
			}
			line := tolerance.Through([]curve.Vertex{a}, a, b, c)
			testenv.Equal(t, "keeps its points", slices.Contains(line, b) && line[len(line)-1] == c, true)
			for i, v := range line[1:] {
				want, before := at(v[2]), line[i] // The height is the angle, so this checks both.
				off := math.Hypot(v[0]-want[0], v[1]-want[1])
				sag := radius - math.Hypot((v[0]+before[0])/2-155000, (v[1]+before[1])/2-463000)
				if off > 1e-5 || sag > curve.Metres || math.Abs(v[2]-before[2]) > 0.07 {
					t.Fatalf("radius %v, angles %v: vertex %d is off by %v, and its segment by %v", radius, angles, i, off, sag)
				}
			}
		}
	}
}

func TestNeighboursShareTheirBorder(t *testing.T) {
	a, b, c := curve.Vertex{5.1, 52.01}, curve.Vertex{5.1013, 52.0107}, curve.Vertex{5.1002, 52.0131}
	tolerance := curve.ToleranceIn(crs.Default)
	back := tolerance.Through([]curve.Vertex{c}, c, b, a)
	slices.Reverse(back)
	testenv.Equal(t, "vertices", tolerance.Through([]curve.Vertex{a}, a, b, c), back)
	line := []curve.Vertex{{1, 1}, {2, 2}}
	testenv.Equal(t, "on a line", tolerance.Through(nil, curve.Vertex{}, line[0], line[1]), line)
}

func TestEllipsesAndBeziers(t *testing.T) {
	tolerance := curve.Tolerance(curve.Metres)
	upright := curve.Ellipse{X: 1, Major: 200, Minor: 100, Rotation: math.Pi / 2}
	half := tolerance.Along(nil, upright, curve.Vertex{1, 200}, curve.Vertex{1, -200}, true)
	testenv.Equal(t, "segments", len(half), 158)
	for _, v := range half {
		testenv.Equal(t, "on the eastern half", math.Abs(math.Hypot((v[0]-1)/100, v[1]/200)-1) < 1e-9 && v[0] >= 1, true)
	}
	// This curve is the parabola y = x² / 100.
	last := curve.Vertex{}
	for _, v := range tolerance.Bezier(nil, last, curve.Vertex{100, 0}, curve.Vertex{200, 300}, curve.Vertex{300, 900}) {
		x, y := (v[0]+last[0])/2, (v[1]+last[1])/2
		testenv.Equal(t, "near the parabola", math.Abs(y-x*x/100) <= curve.Metres+1e-9, true)
		last = v
	}
}

func TestRefusals(t *testing.T) {
	testenv.Slow(t)
	s := curve.Straightener{Tolerance: curve.Metres}
	for text, want := range map[string]string{
		"CIRCULARSTRING (0 0,1 1)":                                      "odd number",
		"CIRCULARSTRING (0 0" + strings.Repeat(",1e9 0,0 0", 200) + ")": "limit",
	} {
		_, err := s.Straighten(parse(t, text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzStraighten(f *testing.F) {
	f.Add(parse(f, "MULTISURFACE Z (CURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (0 0 1,1 1 2,2 0 3), (2 0 3,0 0 1))))"))
	f.Add(parse(f, "GEOMETRYCOLLECTION (POINT (1 2), TIN (((0 0,1 0,1 1,0 0))))"))
	f.Fuzz(func(t *testing.T, geometry []byte) {
		s := curve.Straightener{Tolerance: 1e6}
		plain, err := s.Straighten(geometry)
		if err == nil {
			_, err = (&wkb.Walker{Visit: func(*wkb.Path) {}}).Walk(plain)
			testenv.Must(t, err)
		}
	})
}
