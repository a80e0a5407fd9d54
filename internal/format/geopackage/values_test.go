package geopackage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
	"portolan/internal/test/testenv"
)

func oneColumn(t *testing.T, declaration, values string) string {
	return build(t, metadata+attributes+"CREATE TABLE t(v "+declaration+"); INSERT INTO t VALUES "+values)
}

func TestTypesHoldEveryValue(t *testing.T) {
	for _, c := range []struct{ declaration, values, kind, want, note string }{
		{"BOOLEAN", "(0),(1),(NULL)", "boolean", "false|true|<nil>", ""},
		{"BOOLEAN", "(0),(2)", "long", "0|2", "do not fit"},
		{"MEDIUMINT", "(-2147483648),(-129),(70000)", "int", "-2147483648|-129|70000", ""},
		{"TINYINT", "(2147483648)", "long", "2147483648", "do not fit"},
		{"INTEGER", "(-9223372036854775808),(-1099511627776)", "long", "-9223372036854775808|-1099511627776", ""},
		{"INTEGER", "(1),(1.5)", "double", "1|1.5", "floating-point"},
		{"INTEGER", "(9007199254740993),(1.5)", "string", "9007199254740993|1.5", "too long"},
		{"INTEGER", "(1),('n/a')", "string", "1|n/a", "both text and numbers"},
		{"FLOAT", "(0.5),(3)", "float", "0.5|3", ""},
		{"FLOAT", "(0.1)", "double", "0.1", ""},
		{"FLOAT", "(16777217)", "double", "1.6777217e+07", ""},
		{"float8", "(2)", "double", "2", ""},
		{"text(2)", "('007'),(''),('a'||char(0)||'b')", "string", "007||a\x00b", ""},
		{"TEXT", "('a'),(x'62')", "string", "a|b", "stored as bytes"},
		{"TEXT", "('a'),(x'ff')", "binary", "61|ff", "both bytes"},
		{"BLOB", "(x''),(x'61')", "binary", "|61", ""},
		{"DATE", "('1969-12-31'),('2024-02-29')", "date", "1969-12-31|2024-02-29", ""},
		{"DATE", "('2023-02-29')", "string", "2023-02-29", "not an ISO"},
		{"DATE", "('2023-02-01 10:00')", "timestamp", "2023-02-01T10:00:00", "times of day"},
		{"DATETIME", "('2020-01-01T00:00:00.123Z'),('2020-01-01T00:00:00-03:30')", "timestamptz", "2020-01-01T00:00:00.123Z|2020-01-01T03:30:00Z", ""},
		{"DATETIME", "('2020-01-01T01:02:03.000004000')", "timestamp", "2020-01-01T01:02:03.000004", ""},
		{"DATETIME", "('2020-01-01T00:00:00Z'),('2020-01-01 00:00:00')", "string", "2020-01-01T00:00:00Z|2020-01-01 00:00:00", "without a zone"},
		{"DATETIME", "('2020-01-01T00:00:00.0000001Z')", "string", "2020-01-01T00:00:00.0000001Z", "--truncate-nanos"},
		{"", "(1),(2)", "long", "1|2", ""},
		{"NUMERIC(5,2)", "(1),(2.5)", "double", "1|2.5", ""},
		{"", "(NULL)", "string", "<nil>", ""},
	} {
		t.Run(c.declaration+c.values, func(t *testing.T) {
			r := mustRead(t, oneColumn(t, c.declaration, c.values), rows.Options{})
			testenv.Equal(t, "type", r.Schema.Field(0).Type.String(), rows.ArrowType(c.kind).String())
			testenv.Equal(t, "values", strings.Join(r.values["v"], "|"), c.want)
			if !strings.Contains(r.notes, c.note) || c.note == "" && r.notes != "" {
				t.Errorf("notes are %q, want %q", r.notes, c.note)
			}
		})
	}
}

func TestOptionsSettleValues(t *testing.T) {
	r := mustRead(t, oneColumn(t, "DATETIME", "('2020-01-01T00:00:00.0000019Z')"), rows.Options{TruncateNanos: true})
	testenv.Equal(t, "cut", r.values["v"], []string{"2020-01-01T00:00:00.000001Z"})

	for _, c := range []struct {
		declaration, was string
		want             arrow.DataType
	}{
		{"", "date", rows.ArrowType("date")},
		{"", columns.Decimal(9, 2), &arrow.Decimal128Type{Precision: 9, Scale: 2}},
		{"DATETIME", "timestamp", rows.ArrowType("timestamp")},
		{"INTEGER", "string", rows.ArrowType("long")},
	} {
		r := mustRead(t, oneColumn(t, c.declaration, "(NULL)"), rows.Options{Previous: []columns.Field{{Name: "v", Type: c.was}}})
		testenv.Equal(t, "type after "+c.was, r.Schema.Field(0).Type.String(), c.want.String())
	}

	path := oneColumn(t, "TEXT", "('é'),(CAST(x'e9' AS TEXT))")
	testenv.Fails(t, failure(t, path, rows.Options{}), backend.ErrInvalid, `feature 2, column "v": the text "\xe9" is not UTF-8`)
	testenv.Fails(t, failure(t, path, rows.Options{Encoding: "utf-8"}), backend.ErrInvalid, "is not utf-8")
	testenv.Equal(t, "decoded", mustRead(t, path, rows.Options{Encoding: "latin1"}).values["v"], []string{"é", "é"})
}

func TestGeometries(t *testing.T) {
	envelope := func(flags, doubles int) string {
		return fmt.Sprintf("475000%02x00000000", flags) + strings.Repeat("00", 8*doubles)
	}
	for _, c := range []struct{ blob, want, fault string }{
		{header + point, point, ""},
		{envelope(2, 4) + point, point, ""},
		{envelope(5, 6) + point, point, ""},
		{envelope(6, 6) + point, point, ""},
		{envelope(9, 8) + point, point, ""},
		{envelope(0x11, 0) + "010300000000000000", "010300000000000000", ""},
		{envelope(0x11, 0), "0101000000010000000000f87f010000000000f87f", ""},
		{header + "0102000080" + "00000000", "01ea03000000000000", ""},
		{envelope(11, 8) + point, "", "header is damaged"},
		{envelope(0x21, 0) + "41424344", "", `extended type "ABCD"`},
		{header + "01f203000000000000", "01f203000000000000", ""},
		{header + point[:20], "", "cut short"},
		{point, "", "GeoPackage header"},
	} {
		r, err := read(t.Context(), t, build(t, metadata+features+"INSERT INTO t VALUES (7, x'"+c.blob+"'), (3, NULL)"), rows.Options{})
		if c.fault != "" {
			testenv.Fails(t, err, backend.ErrInvalid, c.fault)
			testenv.Fails(t, err, backend.ErrInvalid, "feature 7")
			continue
		}
		testenv.Must(t, err)
		testenv.Equal(t, c.blob, r.values, map[string][]string{"fid": {"3", "7"}, "shape": {"<nil>", c.want}})
		testenv.Equal(t, "description", r.Geometry+" "+r.CRS.Code+r.notes, "shape EPSG:4326")
	}
}

func TestCRS(t *testing.T) {
	wkt := func(code int) string {
		return fmt.Sprintf(`GEOGCS["x",DATUM["x",SPHEROID["x",6378137,298.257222101]],PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","%d"]]`, code)
	}
	for _, c := range []struct {
		id               int
		definition, want string
	}{
		{5, "'x', 5, 'ESRI', 54009, 'undefined', NULL", "ESRI:54009"},
		{5, "'x', 5, 'NONE', 5, '" + wkt(4258) + "', 'undefined'", "EPSG:4258"},
		{5, "'x', 5, 'NONE', 5, '" + wkt(4258) + "', '" + wkt(4269) + "'", "EPSG:4269"},
		{0, "'x', 0, 'NONE', 0, '" + wkt(4258) + "', NULL", "an unknown CRS"},
		{99999, `'Undefined SRS', 99999, 'GDAL', 99999, 'LOCAL_CS["Undefined SRS"]', NULL`, "an unknown CRS"},
		{6, "'x', 5, 'EPSG', 4258, '', ''", "an unknown CRS"},
	} {
		path := build(t, metadata+features+fmt.Sprintf(`ALTER TABLE gpkg_spatial_ref_sys ADD definition_12_063;
			INSERT INTO gpkg_spatial_ref_sys VALUES (%s); UPDATE gpkg_geometry_columns SET srs_id = %d`, c.definition, c.id))
		testenv.Equal(t, c.definition, mustRead(t, path, rows.Options{}).CRS.String(), c.want)
	}
}
