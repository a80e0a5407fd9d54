package export

import (
	"math"
	"testing"

	"portolan/internal/geo/wkb"
	"portolan/internal/review/canon/canontest"
	"portolan/internal/test/testenv"
)

func TestGeometryAsGeoJSON(t *testing.T) {
	shape := func(kind wkb.Type, counts []int, numbers ...float64) []byte {
		out := wkb.AppendHeader(nil, kind)
		for _, n := range counts {
			out = wkb.AppendCount(out, n)
		}
		for _, n := range numbers {
			out = wkb.AppendFloat(out, n)
		}
		return out
	}
	empty := canontest.Point(math.NaN(), math.NaN())
	for want, geometry := range map[string][]byte{
		`null`:                                   canontest.Point(math.Inf(1), 0),
		`{"type":"Point","coordinates":[1,2,3]}`: shape(wkb.Type{Kind: wkb.Point, Z: true, M: true}, nil, 1, 2, 3, 4),
		`{"type":"LineString","coordinates":[[1,2],[4,5]]}`:            shape(wkb.Type{Kind: wkb.LineString, M: true}, []int{2}, 1, 2, 3, 4, 5, 6),
		`{"type":"Polygon","coordinates":[[[0,0],[1,0],[0,1],[0,0]]]}`: shape(wkb.Type{Kind: wkb.Polygon}, []int{1, 4}, 0, 0, 0, 1, 1, 0, 0, 0),
		`{"type":"GeometryCollection","geometries":[{"type":"MultiPoint","coordinates":[[1,2]]}]}`: canontest.Multi(wkb.GeometryCollection,
			canontest.Multi(wkb.MultiPoint, empty, canontest.Point(1, 2), empty)),
	} {
		testenv.Equal(t, "geometry", string(new(geometryWriter).append(nil, geometry)), want)
	}
	testenv.Equal(t, "empty point", string(new(geometryWriter).append(nil, empty)), "null")
}
