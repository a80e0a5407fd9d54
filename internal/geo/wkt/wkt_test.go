package wkt_test

import (
	"fmt"
	"strings"
	"testing"

	"portolan/internal/geo/wkb"
	"portolan/internal/geo/wkt"
	"portolan/internal/test/testenv"
)

var cases = []struct{ text, want string }{ // the type, size, SRID and vertices, or part of an error
	{"POINT (1 2)", "Point 21 0: 1,2"},
	{" srid=4326;point(1e1 -2.5 3) ", "Point Z 29 4326: 10,-2.5"},
	{"POINTM(1 2 3)", "Point M 29 0: 1,2"},
	{"POINT ZM EMPTY", "Point ZM 37 0: NaN,NaN"},
	{"LINESTRING EMPTY", "LineString 9 0:"},
	{"LINESTRING Z (1 2 3,4 5 6)", "LineString Z 57 0: 1,2 4,5"},
	{"MULTIPOINT (1 2, 3 4)", "MultiPoint 51 0: 1,2 3,4"},
	{"MULTIPOINT (EMPTY, (1 2 3), 3 4 5)", "MultiPoint Z 96 0: NaN,NaN 1,2 3,4"},
	{"MULTIPOLYGON (((0 0,1 0,1 1,0 0)), EMPTY)", "MultiPolygon 95 0: 0,0 1,0 1,1 0,0"},
	{"GEOMETRYCOLLECTION (POINT Z (1 2 3), MULTILINESTRING ((1 2 3,4 5 6)))", "GeometryCollection Z 104 0: 1,2 1,2 4,5"},
	{"CIRCULARSTRING (0 0, 1 1, 2 0)", "CircularString 57 0: 0,0 1,1 2,0"},
	{"MULTISURFACE (CURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (0 0,1 1,2 0), (2 0,0 0))), EMPTY)", "MultiSurface 134 0: 0,0 1,1 2,0 2,0 0,0"},
	{"TIN Z (((0 0 1,1 0 1,1 1 1,0 0 1)))", "TIN Z 118 0: 0,0 1,0 1,1 0,0"},
	{"COMPOUNDCURVE (POINT (1 2))", "a COMPOUNDCURVE holds a POINT"},
	{"POLYGON ((0 0,1 0,1 1))", "is not closed"},
	{"LINESTRING (0 0, 1 1 1)", "has 3 numbers, not 2"},
	{"GEOMETRYCOLLECTION (POINT Z (1 2 3), POINT M (1 2 3))", "differ in their dimensions"},
	{"POINT (1,5 2,5)", "where a number should be"},
	{"POINT (1 2", `it ends where ")" should follow`},
	{"POINT (1 2) x", "where the end should be"},
	{strings.Repeat("GEOMETRYCOLLECTION(", 40), "nest deeper"},
}

func describe(t *testing.T, text string) string {
	out, srid, err := wkt.Append(nil, []byte(text))
	if err != nil {
		return err.Error()
	}
	vertices := ""
	walker := wkb.Walker{Curves: true, Visit: func(p *wkb.Path) {
		for i := range p.Len() {
			x, y := p.XY(i)
			vertices += fmt.Sprintf(" %v,%v", x, y)
		}
	}}
	kind, err := walker.Walk(out)
	testenv.Must(t, err)
	testenv.Equal(t, "resembles", wkt.Resembles([]byte(text)), true)
	return fmt.Sprintf("%s %d %d:%s", kind, len(out), srid, vertices)
}

func TestAppend(t *testing.T) {
	for _, c := range cases {
		if got := describe(t, c.text); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
	testenv.Equal(t, "a place name", wkt.Resembles([]byte("Point Reyes (CA)")), false)
}

func FuzzAppend(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) { describe(t, text) })
}
