package changefile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/geo/crs"
	"portolan/internal/review/canon"
	"portolan/internal/review/canon/canontest"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
	"portolan/internal/test/testenv"
)

var (
	column = canontest.Column
	text   = arrow.BinaryTypes.String
	blob   = arrow.BinaryTypes.Binary
	word   = arrow.PrimitiveTypes.Int32
	long   = arrow.PrimitiveTypes.Int64
)

func setOf(t *testing.T, fields []arrow.Field, rows ...string) dataset.Set {
	return canontest.Set(t, canontest.File(t, fields, rows))
}

func write(t *testing.T, format Format, from, to dataset.Set) []byte {
	var out bytes.Buffer
	halve := func(x, y float64) (_, _ float64) { return x / 2, y / 2 }
	testenv.Must(t, Write(t.Context(), &out, format, Side{from.Fields, halve}, Side{Fields: to.Fields}, func(visit func(featurediff.Change) error) error {
		_, err := featurediff.Compare(t.Context(), from, to, featurediff.Options{Key: []string{"id"}, Visit: visit})
		return err
	}))
	return out.Bytes()
}

// rowsOf leaves out nulls.
func rowsOf(t *testing.T, f dataset.File) (rows []string) {
	testenv.Must(t, canon.Read(t.Context(), f, f.Fields, func(_ int64, values []canon.Value) error {
		var parts []string
		for i, v := range values {
			if v != nil {
				parts = append(parts, f.Fields[i].Name+"="+string(canon.AppendJSON(nil, v, &f.Fields[i])))
			}
		}
		rows = append(rows, strings.Join(parts, " "))
		return nil
	}))
	return rows
}

func TestColumnsKeepTheirTypes(t *testing.T) {
	lists := arrow.ListOf(arrow.ListOf(text))
	from := setOf(t,
		[]arrow.Field{column("id", long), column("code", word), column("s", arrow.StructOf(column("a", word), column("b", lists))), column("gone", arrow.FixedWidthTypes.Date32)},
		`{"id": 5000000000, "code": 7, "s": {"a": 1, "b": [["x", null], [], null, [""]]}, "gone": "1960-01-02"}`, `{"id": 2, "code": 8}`)
	to := setOf(t,
		[]arrow.Field{
			column("id", word), column("code", text), column("s", arrow.StructOf(column("b", lists))), column("Change", arrow.PrimitiveTypes.Float32),
			column("m", arrow.MapOf(text, &arrow.Decimal128Type{Precision: 5, Scale: 2})),
		},
		`{"id": 2, "code": "9", "s": {"b": []}, "Change": 0.1, "m": [{"key": "k", "value": "-1.50"}, {"key": "l", "value": null}]}`, `{"id": 3, "m": []}`)
	testenv.Equal(t, "rows", rowsOf(t, canontest.Parse(t, write(t, GeoParquet, from, to))), []string{
		`change_2="removed" id=5000000000 code="7" s={"b":[["x",null],[],null,[""]],"a":1} gone="1960-01-02"`,
		`change_2="changed" changed_columns=["code","s"] id=2 code="9" s={"b":[],"a":null} Change=0.1 m={"k":-1.50,"l":null}`,
		`change_2="added" id=3 m={}`,
	})
}

func TestEachSideKeepsItsCRS(t *testing.T) {
	fields, here := []arrow.Field{column("id", long), column("geometry", blob)}, canontest.Point(2, 4)
	row := func(id int) string { return fmt.Sprintf(`{"id": %d, "geometry": %s}`, id, canontest.Binary(here)) }
	from, to := setOf(t, fields, row(1), row(2)), setOf(t, fields, row(2))
	from.Fields[1].Geometry.CRS = crs.CRS{Code: "EPSG:3857"}
	testenv.Equal(t, "GeoJSON", string(write(t, GeoJSON, from, to)), `{"type":"FeatureCollection","features":[
{"type":"Feature","properties":{"change":"removed","changed_columns":null,"id":1},"geometry":{"type":"Point","coordinates":[1,2]}},
{"type":"Feature","properties":{"change":"changed","changed_columns":["geometry"],"id":2},"geometry":{"type":"Point","coordinates":[2,4]}}
]}
`)
	f := canontest.Parse(t, write(t, GeoParquet, from, to))
	testenv.Equal(t, "rows", rowsOf(t, f), []string{
		fmt.Sprintf(`change="removed" id=1 geometry_before="%x"`, here),
		fmt.Sprintf(`change="changed" changed_columns=["geometry"] id=2 geometry="%x"`, here),
	})
	testenv.Equal(t, "older CRS", f.Fields[4].Geometry.CRS.Code, "EPSG:3857")

	testenv.Equal(t, "no rows", canontest.Parse(t, write(t, GeoParquet, to, to)).Rows, 0)
	testenv.Equal(t, "no features", json.Valid(write(t, GeoJSON, to, to)), true)
}

func TestFormatOf(t *testing.T) {
	for name, want := range map[string]Format{"a.GeoJSON": GeoJSON, "a.json": GeoJSON, "a.parquet": GeoParquet} {
		got, err := FormatOf(name)
		testenv.Must(t, err)
		testenv.Equal(t, name, got, want)
	}
	_, err := FormatOf("a.shp")
	testenv.Fails(t, err, backend.ErrInvalid, ".parquet or .geojson")
}
