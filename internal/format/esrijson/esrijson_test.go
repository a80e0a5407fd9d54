package esrijson_test

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/format/esrijson"
	"portolan/internal/format/rows"
	"portolan/internal/geo/wkb"
	"portolan/internal/test/rowstest"
	"portolan/internal/test/testenv"
)

func read(t testing.TB, content string) (rowstest.Features, error) {
	folder := t.TempDir()
	testenv.WriteTree(t, folder, map[string]string{"a.json": content})
	return rowstest.Read(t, esrijson.Open, filepath.Join(folder, "a.json"), rows.Options{})
}

func set(members, geometry string) string {
	return `{` + members + `"features":[{"attributes":{"n":1},"geometry":` + geometry + `}]}`
}

const (
	fields = `"fields":[{"name":"id","type":"esriFieldTypeOID"},{"name":"code","type":"esriFieldTypeString"},
		{"name":"at","type":"esriFieldTypeDate"},{"name":"area","type":"esriFieldTypeDouble"},
		{"name":"on","type":"esriFieldTypeDateOnly"},{"name":"Shape","type":"esriFieldTypeGeometry"}]`
	features = `"features":[{"attributes":{"z":true,"b":"\u00e9","id":1,"code":"2024-01-31","at":-1500,"area":2},"geometry":{"x":1,"y":2}},
		{"attributes":{"id":2,"code":null,"at":null}}]`
)

func TestAttributesHaveTheirDeclaredTypes(t *testing.T) {
	const want = "id int64: 1|2; code utf8: 2024-01-31|(null); at timestamp[us, tz=UTC]: 1969-12-31T23:59:58.5Z|(null); " +
		"area float64: 2|(null); on date32: (null)|(null); z bool: true|(null); b utf8: é|(null); geometry binary: Point 1,2|(null)"
	for _, content := range []string{"{" + fields + "," + features + "}", "\ufeff{" + features + "," + fields + "}"} {
		got, err := rowstest.Text(t, esrijson.Open, "a.json", content, rows.Options{})
		testenv.Must(t, err)
		testenv.Equal(t, "table", got.String(), want)
	}
}

func TestOtherLayouts(t *testing.T) {
	const one = `{"attributes":{"n":1},"geometry":{"x":1,"y":2}}`
	const two = "n int64: 1|1; geometry binary: Point 1,2|Point 1,2"
	for content, want := range map[string]string{
		"[" + one + "," + one + "]": two,
		one + "\n" + one:            two,
		`{"features":[` + one + `],"exceededTransferLimit":true}{"features":[` + one + `]}`: two,
		`{"features":[{"attributes":{"n":1}}]}`:                                             "n int64: 1",
		`{"geometryType":"esriGeometryPoint","features":[]}`:                                "geometry binary: ",
	} {
		got, err := rowstest.Text(t, esrijson.Open, "a.json", content, rows.Options{})
		testenv.Must(t, err)
		testenv.Equal(t, content, got.String(), want)
	}
}

func TestGeometries(t *testing.T) {
	const shell, hole, island = "[[0,0],[0,9],[9,9],[9,0],[0,0]]", "[[1,1],[2,1],[2,2],[1,1]]", "[[20,0],[20,1],[21,0]]"
	for _, c := range []struct{ members, geometry, want string }{
		{"", `null`, "null"}, {"", `{"x":"NaN","y":22}`, "null"}, {"", `{"x":null}`, "null"}, {"", `{"rings":[]}`, "null"},
		{"", `{"x":1,"y":2,"z":3,"m":null}`, "Point ZM [1 2]"},
		{"", `{"points":[[1,2,3],[4,5]]}`, "MultiPoint Z [1 2] [4 5]"},
		{`"hasM":true,`, `{"paths":[[[1,2,null],[3,4,5]]]}`, "LineString M [1 2 3 4]"},
		{"", `{"hasZ":true,"hasM":true,"paths":[[[1,2,3,4]],[],[[5,6,7,8]]]}`, "MultiLineString ZM [1 2] [5 6]"},
		{"", `{"rings":[` + hole + `,` + shell + `]}`, "Polygon [0 0 0 9 9 9 9 0 0 0] -[1 1 2 1 2 2 1 1]"},
		{"", `{"rings":[` + shell + `,` + island + `,` + hole + `]}`,
			"MultiPolygon [0 0 0 9 9 9 9 0 0 0] -[1 1 2 1 2 2 1 1] [20 0 20 1 21 0 20 0]"},
		{"", `{"xmin":1,"ymin":2,"xmax":3,"ymax":4}`, "Polygon [1 2 1 4 3 4 3 2 1 2]"},
	} {
		got, err := read(t, set(c.members, c.geometry))
		testenv.Must(t, err)
		testenv.Equal(t, c.geometry, rowstest.Spell(t, got.Geometries[0]), c.want)
	}
}

var curves = map[string][4]float64{ // Each starts at 10, 0, and has that box.
	`{"c":[[-10,0],[6,8]]}`:                         {-10, 0, 10, 10},
	`{"a":[[-10,0],[0,0],0,1]}`:                     {-10, -10, 10, 0},
	`{"a":[[10,0],[0,0],0,0]}`:                      {-10, -10, 10, 10},
	`{"a":[[-10,0],[0,0],0,0,1.5707963268,20,0.5]}`: {-10, 0, 10, 20},
	`{"b":[[20,0],[10,4],[20,4]]}`:                  {10, 0, 20, 3},
}

func TestCurves(t *testing.T) {
	for curve, want := range curves {
		got, err := read(t, set("", `{"curvePaths":[[[10,0],`+curve+`]]}`))
		testenv.Must(t, err)
		testenv.Equal(t, "notes", strings.Contains(got.Notes, "within 1 cm"), true)
		_, err = (&wkb.Walker{Visit: func(p *wkb.Path) {
			minX, minY, maxX, maxY, _ := p.Bounds()
			for i, side := range []float64{minX, minY, maxX, maxY} {
				if !(math.Abs(side-want[i]) <= 0.01) {
					t.Errorf("%s: side %d is %v, want %v", curve, i, side, want[i])
				}
			}
		}}).Walk(got.Geometries[0])
		testenv.Must(t, err)
	}
}

func TestSpatialReferences(t *testing.T) {
	for reference, want := range map[string]string{
		`{"wkid":4326}`: "EPSG:4326", `{"wkid":102100}`: "EPSG:3857", `{"wkid":102718,"latestWkid":2263}`: "EPSG:2263",
		`{"wkid":"54009"}`: "ESRI:54009", `{"wkid":0}`: "an unknown CRS", `null`: "an unknown CRS",
		`{"wkt":"GEOGCS[\"GCS_WGS_1984\",DATUM[\"D_WGS_1984\",SPHEROID[\"WGS_1984\",6378137.0,298.257223563]],` +
			`PRIMEM[\"Greenwich\",0.0],UNIT[\"Degree\",0.0174532925199433]]"}`: "EPSG:4326",
	} {
		member := `"spatialReference":` + reference + ","
		for _, content := range []string{set(member, `{"x":1,"y":2}`), set("", `{`+member+`"x":1,"y":2}`)} {
			got, err := read(t, content)
			testenv.Must(t, err)
			testenv.Equal(t, content, got.CRS.String(), want)
		}
	}
}

var refused = map[string]string{
	set(`"exceededTransferLimit":true,`, "null"):                                               "truncated",
	set(`"transform":{"scale":[1,1]},`, "null"):                                                "quantizationParameters",
	set(`"spatialReference":{"wkid":4326},`, `{"x":1,"y":2,"spatialReference":{"wkid":3857}}`): "feature 1: it is in EPSG:3857",
	set("", `{"paths":[[[1]]]}`):                                                               "feature 1: its geometry",
	set("", `{"x":1}`):                                                                         `no "y"`,
	set("", `{"binaryPatches":"AA","materials":[]}`):                                           `no "x"`,
	set("", `{"curvePaths":[[{"c":[[1,1],[2,2]]}]]}`):                                          "starts with a curve",
	set("", `{"curvePaths":[[[1,0],{"a":[[5,0],[0,0],0,0]}]]}`):                                "do not lie on",
	strings.TrimSuffix(set("", "null"), "]}"):                                                  "cut short",
	set("", strings.Repeat("[", 20_000)):                                                       "depth",
}

func TestRefused(t *testing.T) {
	for content, says := range refused {
		_, err := read(t, content)
		testenv.Fails(t, err, backend.ErrInvalid, says)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add("{" + fields + "," + features + "}")
	for curve := range curves {
		f.Add(set("", `{"curveRings":[[[10,0],`+curve+`]]}`))
	}
	f.Fuzz(func(t *testing.T, content string) {
		// The last column is taken for the geometry, so there must be one.
		got, err := read(t, content+`{"geometryType":"esriGeometryPoint"}`)
		rowstest.CheckSound(t, got, err)
	})
}
