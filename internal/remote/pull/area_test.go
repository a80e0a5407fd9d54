package pull

import (
	"testing"

	"portolan/backend"
	"portolan/internal/geo"
	"portolan/internal/geo/crs"
	"portolan/internal/geo/wkt"
	"portolan/internal/test/testenv"
)

func TestAnAreaFindsEdgesThatLeaveTheirVertices(t *testing.T) {
	north, dateLine := backend.BBox{-5, 65, 5, 70}, backend.BBox{175, 45, -175, 55}
	for _, c := range []struct {
		edges, shape string
		vertices     [4]float64
		box          backend.BBox
		group, row   bool
	}{
		{"spherical", "LINESTRING(-60 50,60 50)", [4]float64{-60, 50, 60, 50}, north, true, true},
		{"planar", "LINESTRING(-60 50,60 50)", [4]float64{-60, 50, 60, 50}, north, false, false},
		{"spherical", "LINESTRING(-10 50,10 50)", [4]float64{-10, 50, 10, 50}, north, false, false},
		{"spherical", "LINESTRING(170 50,-170 50)", [4]float64{-170, 50, 170, 50}, dateLine, true, true},
		{"spherical", "LINESTRING(170 66,-170 66)", [4]float64{-170, 66, 170, 66}, north, true, false},
	} {
		within, err := newArea(c.box, crs.Default, geo.GeodesicOf(c.edges, crs.Default))
		testenv.Must(t, err)
		shape, _, err := wkt.Append(nil, []byte(c.shape))
		testenv.Must(t, err)
		holds, err := within.holds(shape)
		testenv.Must(t, err)
		testenv.Equal(t, c.edges+" "+c.shape, []bool{within.mayMeet(&c.vertices), holds}, []bool{c.group, c.row})
	}
}
