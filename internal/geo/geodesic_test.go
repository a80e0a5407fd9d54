package geo_test

import (
	"math"
	"testing"

	"portolan/internal/geo"
	"portolan/internal/geo/crs"
	"portolan/internal/geo/wkt"
	"portolan/internal/test/testenv"
)

func TestEdgesOverTheGlobeHaveTrueBoxes(t *testing.T) {
	for _, c := range []struct {
		edges, shape string
		want         [4]float64
	}{
		{"planar", "LINESTRING(-60 50,60 50)", [4]float64{-60, 50, 60, 50}},
		{"spherical", "LINESTRING(-60 50,60 50)", [4]float64{-60, 50, 60, 67.2395}},
		{"spherical", "LINESTRING(60 -50,300 -50)", [4]float64{-60, -67.2395, 60, -50}},
		{"spherical", "LINESTRING(120 50,-120 50)", [4]float64{120, 50, -120, 67.2395}},
		{"spherical", "LINESTRING(0 10,20 60)", [4]float64{0, 10, 20, 60}},
		{"spherical", "MULTIPOINT(-60 50,60 50)", [4]float64{-60, 50, 60, 50}},
		{"spherical", "LINESTRING(-90 80,90 80)", [4]float64{-90, 80, 90, 90}},
		{"spherical", "POLYGON((0 80,120 80,-120 80,0 80))", [4]float64{-180, 80, 180, 90}},
		{"spherical", "POLYGON((0 -80,120 -80,-120 -80,0 -80))", [4]float64{-180, -90, 180, -80}},
		// These latitudes are from PROJ's geodesics.
		{"karney", "LINESTRING(-60 50,60 50)", [4]float64{-60, 50, 60, 67.2667}},
		{"vincenty", "LINESTRING(10 -20,150 -35)", [4]float64{10, -57.5642, 150, -20}},
	} {
		shape, _, err := wkt.Append(nil, []byte(c.shape))
		testenv.Must(t, err)
		survey, all := geo.NewSurvey(crs.Default), geo.NewSurvey(crs.Default)
		survey.Edges = geo.GeodesicOf(c.edges, crs.Default)
		testenv.Must(t, survey.Add(shape))
		all.Merge(survey)
		for i, got := range all.LonLat().Degrees() {
			if math.Abs(got-c.want[i]) > 1e-3 {
				t.Errorf("%s %s: side %d is %v, want %v", c.edges, c.shape, i, got, c.want[i])
			}
		}
	}
}
