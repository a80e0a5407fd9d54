package csv_test

import (
	"errors"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/format/columns"
	"portolan/internal/format/csv"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
	"portolan/internal/test/rowstest"
	"portolan/internal/test/testenv"
)

const (
	header = "name,lat,lon\n"
	clean  = header + "Aé,52.5,4.25\nB,-1,2\n"
	table  = "name utf8: Aé|B; lat float64: 52.5|-1; lon float64: 4.25|2; geometry binary: Point 4.25,52.5|Point 2,-1"
)

var grid = crs.CRS{Code: "EPSG:28992"}

var readable = []struct {
	name, content string
	opts          rows.Options
	want, note    string // the end of the table's text, and part of a note
}{
	{name: "clean", content: clean, want: table, note: "OGC:CRS84 was assumed"},
	{name: "Excel in Europe", content: "sep=;\r\nname;lat;lon;\r\nA\xe9;52,5;4,25;\r\n;;;\r\nB;-1;2;", opts: rows.Options{Encoding: "1252"}, want: table},
	{name: "tabs", content: strings.ReplaceAll(clean, ",", "\t"), want: table},
	{name: "pipes and spaces", content: strings.ReplaceAll(clean, ",", " | "), want: "Point 4.25,52.5|Point 2,-1"},
	{name: "padded", content: "lat, lon, name\n1, 2, \"a, b\"\n1, 2, c\n", want: "name utf8: a, b|c; geometry binary: Point 2,1|Point 2,1"},
	{name: "titles", content: "# columns: id,lat,lon\nReport,,\n\n" + clean, want: table, note: "header is on line 4"},
	{name: "units", content: header + ",degrees_north,degrees_east\n" + clean[len(header):], want: table, note: "units"},
	{name: "totals", content: clean + "Total,51.5,6.25\nSource: us\n", want: table, note: "footer from line 4"},
	{name: "a place named Total", content: clean + "Total,3,4\n", want: "Point 4,3"},
	{name: "comment", content: header + "Aé,52.5,4.25\n# checked\nB,-1,2\n", want: table, note: "line 3"},
	{name: "quotes", content: "a,x,y\n\"1\r\n\"\"2\"\"\",1,2\n\"Big\" 5\",1,2\n", want: "a utf8: 1\n\"2\"|\"Big\" 5\"; x int64: 1|1; y int64: 2|2; geometry binary: Point 1,2|Point 1,2"},
	{name: "short row", content: "x,y,a\n1,2\n,,b\n", want: "a utf8: (null)|b; geometry binary: Point 1,2|(null)", note: "fewer cells"},
	{name: "half a position", content: header + "A,1,\nB,NA,NA\n", want: "geometry binary: (null)|(null)", note: "line 2"},
	{name: "names", content: "x,y,,a,A,geometry\n1,2,3,4,5,round\n", want: "column_3 int64: 3; a int64: 4; A_2 int64: 5; geometry utf8: round; geometry_2 binary: Point 1,2", note: `"A_2"`},
	{name: "no rows", content: header, want: "name utf8: ; lat utf8: ; lon utf8: ; geometry binary: "},
	{name: "degrees have no thousands", content: "lat;lon;n\n52,125;4,375;1,500\n", want: "lon float64: 4.375; n float64: 1.5; geometry binary: Point 4.375,52.125"},
	{name: "unclear number", content: "lat;lon;n\n52;4;1.500\n", want: "n utf8: 1.500; geometry binary: Point 4,52", note: "not clear"},
	{name: "out of range as before", content: header + "A,400000,100000\n", want: "Point 100000,400000",
		opts: rows.Options{Previous: []columns.Field{{Name: "geometry", Geometry: &columns.Geometry{Primary: true}}}}},
	{name: "an address of two lines", content: header + "\"Mill 1, Ely, Cambs\nUK\",1,2\n", want: "Point 2,1"},
	{name: "angles", content: "lat;lon\n1°30′S;W 2 15 00\n1:45:0,0 N;2.5°E\n", want: "Point -2.25,-1.5|Point 2.5,1.75"},
	{name: "one cell", content: "id,Location\n1,\"(1.5, 2)\"\n2,\n", want: "Location binary: Point 2,1.5|(null)", note: "latitude first"},
	{name: "one cell, longitude first", content: "id;lon_lat\n1;1.5 2\n", want: "lon_lat binary: Point 1.5,2"},
	{name: "degrees first", content: "x,y,lat,lon\n5,6,1,2\n", want: "Point 2,1"},
	{name: "a grid first", content: "x,y,lat,lon\n5,6,1,2\n", opts: rows.Options{CRS: grid}, want: "Point 5,6"},
	{name: "named", content: "a:b\n1:2\n", opts: rows.Options{X: "B", Y: "a", Delimiter: ":"}, want: "Point 2,1"},
	{name: "no geometry", content: "a,b\n1,x\n", opts: rows.Options{Geometry: rows.NoGeometry}, want: "a int64: 1; b utf8: x"},
	{name: "WKT among tabs", content: "where\tid\nLINESTRING (0 0,1 1,2 2)\t1\n\t2\n", want: "where binary: LineString 0,0 1,1 2,2|(null); id int64: 1|2"},
	{name: "values like names", content: "a,b,wkt\nx,y,POINT(1 2)\n", want: "a utf8: x; b utf8: y; wkt binary: Point 1,2"},
	{name: "a coordinate alone", content: "x;y\n1,5;\n1;2\n", want: "x float64: 1.5|1; y int64: (null)|2; geometry binary: (null)|Point 1,2"},
	{name: "EWKB", content: "g\n0101000020E6100000000000000000F03F0000000000000040\n", want: "g binary: Point 1,2"},
	{name: "GeoJSON", content: "id,.geo\n1," + `"{""type"":""Point"",""coordinates"":[1,2]}"`, want: ".geo binary: Point 1,2"},
	{name: "previous", content: " CODE ,x,y\n1,1,2\n", opts: rows.Options{Previous: []columns.Field{{Name: "Code", Type: "string"}, {Name: "x", Type: "double"}}},
		want: "Code utf8: 1; x float64: 1; y int64: 2; geometry binary: Point 1,2"},
}

func TestReadable(t *testing.T) {
	for _, c := range readable {
		got, err := rowstest.Text(t, csv.Open, "a.csv", c.content, c.opts)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if !strings.HasSuffix(got.String(), c.want) || !strings.Contains(got.Notes, c.note) {
			t.Errorf("%s: got %q and notes %q, want %q and %q", c.name, got, got.Notes, c.want, c.note)
		}
	}
}

func TestCoordinateNames(t *testing.T) {
	for _, names := range []string{
		"LNG,LAT", "decimalLongitude,decimalLatitude", "stop_lon,stop_lat", "POINT_X,POINT_Y", "Easting (m),Northing (m)", "Längengrad,Breitengrad",
		"Länge,Breite", "Longitud,Latitud", "X-coördinaat,Y-coördinaat", "Rechtswert,Hochwert", "Longitude (°E),Latitude (°N)", "coord_x,coord_y", "x_l93,y_l93",
	} {
		got, err := rowstest.Text(t, csv.Open, "a.csv", "population,"+names+"\n9,1,2\n", rows.Options{})
		testenv.Must(t, err)
		testenv.Equal(t, names, got.Values["geometry"], []string{"Point 1,2"})
	}
}

func TestCRS(t *testing.T) {
	for content, want := range map[string]crs.CRS{clean: crs.Default, "x,y\n155000,463000\n": {}, "wkt\nPOINT(1 200)\n": {}, "wkt\nSRID=28992;POINT(1 2)\n": grid} {
		got, err := rowstest.Text(t, csv.Open, "a.csv", content, rows.Options{})
		testenv.Must(t, err)
		testenv.Equal(t, content, got.CRS, want)
	}
}

var refused = []struct {
	content string
	family  error
	says    string
}{
	{"a,b\n1,2\n", rows.ErrNotData, "--geometry none"},
	{"size_x,size_y\n1,2\n", rows.ErrNotData, "--x and --y"},
	{"", rows.ErrNotData, "empty"},
	{clean + "C,1", backend.ErrInvalid, "line 4 has 2 of 3 cells"},
	{clean + "C", backend.ErrInvalid, "cut short"},
	{clean + "\"C,1,2\n", backend.ErrInvalid, "line 4: a quote is never closed"},
	{clean + "\"C,1,2\n\"D\",1,2\n", backend.ErrInvalid, "line 4: a quote is not closed"},
	{header + "A,400000,100000\n", backend.ErrInvalid, "line 2: 400000 in column \"lat\" is out of range"},
	{clean + "C,520.7,5\n", backend.ErrInvalid, "line 4: 520.7"},
	{clean + "C,5°E,52°N\n", backend.ErrInvalid, "line 4"},
	{header + "\"A,1,2\nB 5\",3,4\n", backend.ErrInvalid, "line 2: a quote is closed only on a later line"},
	{"x;y;a\n1,5;2;\"A\n;;B\n3,5;4;5\"\n", backend.ErrInvalid, "swallow"},
	{clean + "1,2\n", backend.ErrInvalid, "line 4 has 2 cells for 3 columns"},
	{"x,y,a,n,b\n1,2,A,3,\n1,2,B,C,4,\n1,2,A,3,\n", backend.ErrInvalid, "line 3 has 6 cells for 5 columns"},
	{clean + "C,D,1,2\n", backend.ErrInvalid, "line 4 has 4 cells"},
	{clean + "C,north,2\n", backend.ErrInvalid, `line 4: "north"`},
	{clean + "\xe9,1,2\n", backend.ErrInvalid, "line 4 is not UTF-8"},
	{header + "A,-122.5,37.5\n", backend.ErrInvalid, "swapped"},
	{"x;y\n155.000;463.000\n", backend.ErrInvalid, "decimals or thousands"},
	{"from_lat,from_lon,to_lat,to_lon\n1,2,3,4\n", backend.ErrInvalid, "choose with --x and --y"},
	{"1,POINT(1 2)\n2,POINT(1 2)\n", backend.ErrInvalid, "add a header"},
	{"id,wkt\n1,POINT(1 2)\n2,POINT(1\n", backend.ErrInvalid, "line 3"},
	{"wkt\nSRID=1;POINT(1 2)\nSRID=2;POINT(1 2)\n", backend.ErrInvalid, "SRID 2"},
	{"id,wkt\n1,\"CIRCULARSTRING (,0 0,1 1,2 0)\"\n", backend.ErrInvalid, "where a number should be"},
	{clean + strings.Repeat("a,", 30000), backend.ErrInvalid, "limit"},
}

func TestRefused(t *testing.T) {
	for _, c := range refused {
		_, err := rowstest.Text(t, csv.Open, "a.csv", c.content, rows.Options{})
		testenv.Fails(t, err, c.family, c.says)
	}
}

func TestCorpus(t *testing.T) { rowstest.Corpus(t, csv.Open, ".csv", ".tsv") }

func FuzzOpen(f *testing.F) {
	for _, c := range readable {
		f.Add(c.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := rowstest.Text(t, csv.Open, "a.csv", content, rows.Options{}); err != nil && !errors.Is(err, rows.ErrNotData) {
			testenv.Fails(t, err, backend.ErrInvalid, ";")
		}
	})
}
