package geojson_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/format/columns"
	"portolan/internal/format/geojson"
	"portolan/internal/format/rows"
	"portolan/internal/test/rowstest"
	"portolan/internal/test/testenv"
)

const (
	point   = `{"type":"Point","coordinates":[1,2]}`
	feature = `{"type":"Feature","properties":{"a":1},"geometry":` + point + `}`
	one     = "a int64: 1; geometry binary: Point 1,2"
	two     = "a int64: 1|1; geometry binary: Point 1,2|Point 1,2"
)

func collection(features ...string) string {
	return `{"type":"FeatureCollection","features":[` + strings.Join(features, ",\n") + `]}`
}

func with(members ...string) string {
	for i, m := range members {
		members[i] = `{"type":"Feature","geometry":null,` + m + `}`
	}
	return collection(members...)
}

func reply(members string) string {
	return strings.TrimSuffix(collection(feature), "}") + "," + members + "}"
}

var readable = []struct{ content, want, note string }{
	{collection(feature, feature), two, ""},
	{collection(`{"type":"Feature","id":7,"properties":{"a":1},"geometry":`+point+`}`, `{"type":"Feature","properties":{"a":2}}`, `{"type":"Feature","geometry":`+point+`}`),
		"id int64: 7|(null)|(null); a int64: 1|2|(null); geometry binary: Point 1,2|(null)|Point 1,2", ""},
	{feature + point, "a int64: 1|(null); geometry binary: Point 1,2|Point 1,2", ""},
	{collection(), "geometry binary: ", ""},
	{`{"features":[{"geometry":{"coordinates":[1,2],"type":"Point"},"properties":{"a":1},"type":"Feature"}],"more":[{}],"type":"FeatureCollection"}`, one, `"more"`},
	{feature, one, ""},
	{reply(`"exceededTransferLimit":false,"numberMatched":1,"links":[{"rel":"next"}]`), one, "links"},
	{reply(`"exceededTransferLimit":true`) + collection(feature), two, "exceeded"},
	{with(`"properties":{"a":1,"d":"25/03/2024"}`, `"properties":{"a":"n/a","d":""}`),
		"a int64: 1|(null); d date32: 2024-03-25|(null); geometry binary: (null)|(null)", "n/a"},
	{"[" + feature + "," + feature + "]", two, ""},
	{feature + "\r\n\r\n" + feature, two, ""},
	{"\x1e" + feature + "\n\x1e" + feature + "\n", two, ""},
	{collection(feature) + collection(feature), two, ""},
	{point, "geometry binary: Point 1,2", ""},
	{`{"type":"Point","coordinates":[]}`, "geometry binary: Point NaN,NaN", ""},
	{`{"geometries":[` + point + `],"type":"GeometryCollection"}`, "geometry binary: GeometryCollection 1,2", ""},
	{`{"type":"LineString","coordinates":[[1,2],[3e0,"4",5]]}` + point, "geometry binary: LineString Z 1,2 3,4|Point 1,2", "NaN"},
	{`{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1]]]}`, "geometry binary: Polygon 0,0 1,0 1,1 0,0", "closed"},
	{with(`"properties":{"a":1,"A":"1"}`, `"properties":null`, `"properties":{"b":NaN,"a":"x"}`),
		"a utf8: 1|(null)|x; A utf8: 1|(null)|(null); b float64: (null)|(null)|NaN; geometry binary: (null)|(null)|(null)", ""},
	{with(`"properties":{"o":{ "k" : [1.0, "\u00e9 \""] },"s":"\ud83d\ude00\ud83d\n","e":"","d":"2024-01-31","geometry":true}`),
		`o utf8: {"k":[1.0,"é \""]}; s utf8: 😀` + "\ufffd\n; e utf8: ; d date32: 2024-01-31; geometry bool: true; geometry_2 binary: (null)", "surrogate"},
	{with(`"properties":{"a":"x","a":2}`), "a int64: 2; geometry binary: (null)", "repeats"},
	{with(`"id":7,"properties":{"a":1,"id":7}`), "id int64: 7; a int64: 1; geometry binary: (null)", ""},
	{with(`"id":7,"properties":{"id":8}`), "feature_id int64: 7; id int64: 8; geometry binary: (null)", "differ"},
}

func TestReadable(t *testing.T) {
	for _, c := range readable {
		got, err := rowstest.Text(t, geojson.Open, "a.json", c.content, rows.Options{})
		if err != nil {
			t.Errorf("%s: %v", c.content, err)
		} else if got.String() != c.want || !strings.Contains(got.Notes, c.note) || c.note == "" && got.Notes != "" {
			t.Errorf("%s: got %q and notes %q, want %q and %q", c.content, got, got.Notes, c.want, c.note)
		}
	}
}

func TestPrevious(t *testing.T) {
	previous := []columns.Field{{Name: "N", Type: "long"}, {Name: "s", Type: "string"}, {Name: "z", Type: "long"}, {Name: "e", Type: "double"}}
	got, err := rowstest.Text(t, geojson.Open, "a.json", with(`"properties":{"n":"12","s":1,"z":"01","e":null}`), rows.Options{Previous: previous})
	testenv.Must(t, err)
	testenv.Equal(t, "table", got.String(), "N int64: 12; s utf8: 1; z utf8: 01; e float64: (null); geometry binary: (null)")
}

func TestCRS(t *testing.T) {
	for member, want := range map[string]string{
		`null`: "OGC:CRS84", `{"type":"name","properties":{"name":"urn:ogc:def:crs:EPSG::27700"}}`: "EPSG:27700",
		`{"type":"name","properties":{"name":"urn:ogc:def:crs,crs:EPSG::27700,crs:EPSG::5701"}}`: "EPSG:27700",
		`{"type":"EPSG","properties":{"code":3857}}`:                                             "EPSG:3857", `{"type":"link","properties":{"href":"data.crs"}}`: "",
	} {
		got, err := rowstest.Text(t, geojson.Open, "a.json", `{"features":[`+feature+`],"crs":`+member+`,"type":"FeatureCollection"}`, rows.Options{})
		testenv.Must(t, err)
		testenv.Equal(t, member, got.CRS.Code, want)
	}
}

// The file is long enough for the window and the batches to end at many places.
func TestManyFeatures(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var features, shapes, names []string
	for i := range 20000 {
		spelled := strconv.FormatFloat(random.NormFloat64()*100, 'f', random.IntN(20), 64)
		x, _ := strconv.ParseFloat(spelled, 64)
		features = append(features, fmt.Sprintf(`{"type":"Feature","properties":{"s":"\ud83d\ude00%d"},"geometry":{"type":"Point","coordinates":[%s,0]}}`, i, spelled))
		shapes, names = append(shapes, fmt.Sprintf("Point %v,0", x)), append(names, fmt.Sprint("😀", i))
	}
	got, err := rowstest.Text(t, geojson.Open, "a.json", collection(features...), rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "values", got.Values, map[string][]string{"s": names, "geometry": shapes})
	testenv.Equal(t, "notes", got.Notes, "")
}

func TestCutAnywhere(t *testing.T) {
	whole := collection(feature, feature)
	for size := len(`{"type":"FeatureCollection"`); size < len(whole); size++ {
		_, err := rowstest.Text(t, geojson.Open, "a.json", whole[:size], rows.Options{})
		testenv.Fails(t, err, backend.ErrInvalid, "cut short")
	}
}

func TestRefused(t *testing.T) {
	for _, c := range []struct {
		name, content string
		family        error
		says          string
	}{
		{"a.json", `{"type":"module","features":["a"]}`, rows.ErrNotData, "not GeoJSON"},
		{"a.json", `{"type":"Feature","name":"dark mode"}`, rows.ErrNotData, "not GeoJSON"},
		{"a.json", `[]`, rows.ErrNotData, "not GeoJSON"},
		{"a.geojson", `42`, backend.ErrInvalid, "where an object should be"},
		{"a.jsonl", "{\"a\":1}\n{\"a\":2}\n", rows.ErrNotData, "not GeoJSON"},
		{"a.json", `{"type":"Catalog","stac_version":"1.1.0"}`, rows.ErrNotData, "STAC"},
		{"a.json", `{"type":"Feature","geometry":null,"stac_version":"1.1.0"}`, rows.ErrNotData, "STAC"},
		{"a.geojson", `{"type":"Topology"}`, rows.ErrUnread, "TopoJSON"},
		{"a.json", reply(`"exceededTransferLimit":true`), backend.ErrInvalid, "exceededTransferLimit"},
		{"a.json", reply(`"properties":{"exceededTransferLimit":true}`), backend.ErrInvalid, "exceededTransferLimit"},
		{"a.json", reply(`"numberMatched":2,"numberReturned":1`), backend.ErrInvalid, "numberMatched is 2"},
		{"a.json", reply(`"totalFeatures":9`), backend.ErrInvalid, "totalFeatures is 9"},
		{"a.json", reply(`"links":[{"rel":"next"}]`), backend.ErrInvalid, "next"},
		{"a.json", `{"features":[{"attributes":{},"geometry":{"x":1}}]}`, rows.ErrUnread, "Esri"},
		{"a.json", `{"version":8,"layers":[]}`, rows.ErrNotData, "style"},
		{"a.json", `{"a":[` + strings.Repeat(`"0123456789",`, limits.SniffBytes/12), rows.ErrNotData, "it is JSON"},
		{"a.json", `{"a":1,}`, rows.ErrNotData, "line 1"},
		{"a.geojson", `{"a":1,}`, backend.ErrInvalid, "line 1"},
		{"a.geojson", ``, backend.ErrInvalid, "empty"},
		{"a.json", `{"features":[{"type":"Feature","geo`, backend.ErrInvalid, "feature 1: the file is cut short"},
		{"a.json", feature + "\n" + feature[:20] + "\n" + feature, backend.ErrInvalid, "line 2, feature 2"},
		{"a.json", collection(feature) + "x", backend.ErrInvalid, "after feature 1"},
		{"a.json", `{"type":"Point","coordinates":[1,NaN]}`, backend.ErrInvalid, "two finite numbers"},
		{"a.json", `{"type":"Polygon","coordinates":[[1,2]]}`, backend.ErrInvalid, "a position"},
		{"a.json", with(`"properties":{"a":` + strings.Repeat("[", 200)), backend.ErrInvalid, "nest deeper"},
		{"a.json", with(`"crs":"EPSG:1"`, `"crs":"EPSG:2"`), backend.ErrInvalid, "EPSG:2, after EPSG:1"},
	} {
		_, err := rowstest.Text(t, geojson.Open, c.name, c.content, rows.Options{})
		testenv.Fails(t, err, c.family, c.says)
	}
}

func TestCorpus(t *testing.T) { rowstest.Corpus(t, geojson.Open, ".json", ".geojson", ".geojsons") }

func FuzzOpen(f *testing.F) {
	for _, c := range readable {
		f.Add(c.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := rowstest.Text(t, geojson.Open, "a.geojson", content, rows.Options{}); err != nil && !errors.Is(err, rows.ErrNotData) {
			testenv.Fails(t, err, backend.ErrInvalid, ";")
		}
	})
}
