package convert_test

import (
	"strings"
	"testing"

	"portolan/internal/format/columns"
	"portolan/internal/test/testenv"
)

func shapesFile(shapes ...string) string { return "wkt\n\"" + strings.Join(shapes, "\"\n\"") + "\"\n" }

func TestAPlaceholderInALineCostsOnlyItsOwnGeometry(t *testing.T) {
	const degrees, grid = "LINESTRING(5 52,6 53)", "SRID=32631;LINESTRING(5e5 5e6,6e5 5e6)"
	for bad, good := range map[string]string{
		"LINESTRING(5 52,-9999 -9999,6 53)":                degrees,
		"MULTIPOLYGON(((5 52,6 52,6 999,5 52)))":           degrees,
		"CIRCULARSTRING(5 52,999 999,6 52)":                degrees,
		"SRID=32631;LINESTRING(5e5 5e6,-999999 -999999)":   grid,
		"SRID=32631;MULTIPOINT(5e5 5e6,99999999 99999999)": grid,
	} {
		got, want := converted(t, "a.csv", shapesFile(good, bad, good)), converted(t, "a.csv", shapesFile(good, "NA", good))
		testenv.Equal(t, bad, got.Digest, want.Digest)
		testenv.Equal(t, "has a CRS", columns.Primary(got.Parquet.Fields).Geometry.CRS.Known(), true)
	}
}

func TestASquareMayStartAtTheOriginOfItsGrid(t *testing.T) {
	const square = "SRID=28992;POLYGON((0 0,3e5 0,3e5 6e5,0 6e5,0 0))"
	testenv.Equal(t, "enclosures", converted(t, "a.csv", shapesFile(square)).Enclosures, converted(t, "a.csv", table).Enclosures)
}

func TestCurvesAreStraightInTheTableAndCountInTheOriginal(t *testing.T) {
	const point, line = "POINT(1 2)", "LINESTRING(0 0,1 1,2 2)"
	plain := converted(t, "a.csv", shapesFile(point, line, point))
	for curved, hasArc := range map[string]bool{"CIRCULARSTRING(0 0,1 1,2 2)": true, "COMPOUNDCURVE((0 0,1 1,2 2))": false} {
		got := converted(t, "a.csv", shapesFile(point, curved, point))
		testenv.Equal(t, curved, got.Digest, plain.Digest)
		testenv.Equal(t, "another original", got.Enclosures != plain.Enclosures, hasArc)
	}
}

func TestRowsKeepTheirCurvesWhenABatchIsCut(t *testing.T) {
	testenv.Slow(t)
	const circle = "CIRCULARSTRING(0 0,60 0,0 0)" // It needs 36,000 vertices.
	circles, points := strings.Repeat("c,\""+circle+"\"\n", 16), strings.Repeat("p,POINT(1 2)\n", 3)
	first, second := converted(t, "a.csv", "n,wkt\n"+points+circles), converted(t, "a.csv", "n,wkt\n"+circles+points)
	testenv.Equal(t, "rows", first.Parquet.Rows(), 19)
	testenv.Equal(t, "in another order", first.Digest, second.Digest)
}
