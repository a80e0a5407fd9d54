package flatgeobuf

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	flatbuffers "github.com/google/flatbuffers/go"

	"portolan/backend"
	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
	"portolan/internal/test/rowstest"
	"portolan/internal/test/testenv"
)

// slots is a FlatBuffers table. The same table twice in a row in a list is stored once.
type slots map[int]any

func (s slots) build(b *flatbuffers.Builder) flatbuffers.UOffsetT {
	order, offsets := slices.Sorted(maps.Keys(s)), map[int]flatbuffers.UOffsetT{}
	for _, slot := range order {
		switch v := s[slot].(type) {
		case string:
			offsets[slot] = b.CreateString(v)
		case slots:
			offsets[slot] = v.build(b)
		case []slots:
			var items []flatbuffers.UOffsetT
			for i, item := range v {
				if i > 0 && fmt.Sprintf("%p", item) == fmt.Sprintf("%p", v[i-1]) {
					items = append(items, items[i-1])
				} else {
					items = append(items, item.build(b))
				}
			}
			offsets[slot] = b.CreateVectorOfTables(items)
		case []float64:
			offsets[slot] = vectorOf(b, v, 8, b.PrependFloat64)
		case []uint32:
			offsets[slot] = vectorOf(b, v, 4, b.PrependUint32)
		}
	}
	b.StartObject(16)
	for _, slot := range order {
		if v, ok := s[slot].(int); ok {
			b.PrependUint64(uint64(v)) // little-endian, so it reads the same at any width
			b.Slot(slot)
		} else {
			b.PrependUOffsetTSlot(slot, offsets[slot], 0)
		}
	}
	return b.EndObject()
}

func vectorOf[T any](b *flatbuffers.Builder, values []T, size int, prepend func(T)) flatbuffers.UOffsetT {
	b.StartVector(size, len(values), size)
	for _, v := range slices.Backward(values) {
		prepend(v)
	}
	return b.EndVector(len(values))
}

func (s slots) String() string {
	b := flatbuffers.NewBuilder(0)
	b.FinishSizePrefixed(s.build(b))
	return string(b.FinishedBytes())
}

func fileOf(header slots, features ...slots) string {
	out := "fgb\x03fgb\x01" + header.String()
	for _, f := range features {
		out += f.String()
	}
	return out
}

func col(name string, k kind) slots { return slots{columnName: name, columnType: int(k)} }

// values returns a feature with a value for each column, in order.
func values(all ...any) slots {
	var out []byte
	for i, v := range all {
		if text, ok := v.(string); ok {
			v = rowstest.Pack(little, len(text), []byte(text))
		}
		out = append(out, rowstest.Pack(little, uint16(i), v)...)
	}
	return slots{featureProperties: string(out)}
}

func withColumns(feature slots, own ...slots) slots {
	feature[featureColumns] = own
	return feature
}

func readText(t testing.TB, content string, opts rows.Options) (rowstest.Features, error) {
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{"a.fgb": content})
	return rowstest.Read(t, Open, filepath.Join(dir, "a.fgb"), opts)
}

var (
	triangle = []float64{0, 0, 1, 0, 1, 1, 0, 0}
	polygon  = slots{geometryType: 3, geometryXY: slices.Concat(triangle, triangle[:6]), geometryEnds: []uint32{4, 7}}
	point    = slots{geometryType: 1, geometryXY: []float64{1, 2}}
)

func TestGeometries(t *testing.T) {
	const ring = "[0 0 1 0 1 1 0 0]"
	for want, g := range map[string]slots{
		"null":                                {},
		"Point [NaN NaN]":                     {geometryType: 1},
		"Polygon":                             {geometryType: 3},
		"LineString " + ring:                  {geometryType: 2, geometryXY: triangle},
		"MultiPoint [0 0] [1 0]":              {geometryType: 4, geometryXY: triangle[:4]},
		"MultiLineString [0 0 1 0] [1 1 0 0]": {geometryType: 5, geometryXY: triangle, geometryEnds: []uint32{2, 4}},
		"Polygon " + ring + " -" + ring:       polygon,
		"CurvePolygon " + ring:                {geometryType: 10, geometryParts: []slots{{geometryType: 2, geometryXY: triangle}}},
		"TIN " + ring + " " + ring:            {geometryType: 16, geometryXY: slices.Concat(triangle, triangle), geometryEnds: []uint32{4, 8}},
		"MultiPolygon " + ring:                {geometryType: 6, geometryParts: []slots{{geometryXY: triangle}}},
		"GeometryCollection [1 2] [1 2]":      {geometryType: 7, geometryParts: []slots{point, {geometryType: 7, geometryParts: []slots{point}}}},
	} {
		r, err := readText(t, fileOf(slots{}, slots{featureGeometry: g}, slots{}), rows.Options{})
		testenv.Must(t, err)
		testenv.Equal(t, "geometries", []string{rowstest.Spell(t, r.Geometries[0]), rowstest.Spell(t, r.Geometries[1])}, []string{want, "null"})
	}
	r, err := readText(t, fileOf(slots{headerType: 1, headerZ: 1, headerM: 1, headerT: 1},
		slots{featureGeometry: slots{geometryXY: []float64{1, 2}, geometryZ: []float64{3}, geometryM: []float64{4}}}), rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "ZM", r.Geometries[0], rowstest.Pack(little, byte(1), 3001, 1., 2., 3., 4.))
	testenv.Equal(t, "note", strings.Contains(r.Notes, "T and TM"), true)
}

func TestLargeFeatures(t *testing.T) {
	want := []string{strings.Repeat("a", 200<<10), strings.Repeat("b", 300<<10), "c"}
	r, err := readText(t, fileOf(slots{headerColumns: []slots{col("v", stringKind)}}, values(want[0]), values(want[1]), values(want[2])), rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "values", r.Values["v"], want)
}

func TestColumnTypes(t *testing.T) {
	for k, c := range map[kind]struct {
		value any
		want  string
	}{
		byteKind: {int8(-1), "int32 -1"}, ubyteKind: {uint8(255), "int32 255"}, boolKind: {true, "bool true"},
		shortKind: {int16(-2), "int32 -2"}, ushortKind: {uint16(65535), "int32 65535"}, intKind: {-3, "int32 -3"},
		uintKind: {uint32(math.MaxUint32), "int64 4294967295"}, longKind: {int64(-4), "int64 -4"},
		ulongKind: {uint64(math.MaxUint64), "decimal(20, 0) 18446744073709551615"},
		floatKind: {float32(1.5), "float32 1.5"}, doubleKind: {2.5, "float64 2.5"},
		stringKind: {"caf\xe9", "utf8 café"}, jsonKind: {`["é"]`, `utf8 ["é"]`}, binaryKind: {"\xff", "binary /w=="},
	} {
		r, err := readText(t, fileOf(slots{headerColumns: []slots{col("v", k)}}, values(c.value), values()), rows.Options{Encoding: "latin1"})
		testenv.Must(t, err)
		testenv.Equal(t, kinds[k].name, fmt.Sprint(r.Schema.Field(0).Type, " ", strings.Join(r.Values["v"], " ")), c.want+" "+array.NullValueStr)
	}
}

func TestTimes(t *testing.T) {
	for _, c := range []struct{ values, previous, want string }{
		{"1969-12-31|", "", "date32 1969-12-31"},
		{"2020-01-02", "timestamp", "timestamp[us] 2020-01-02T00:00:00"},
		{"2020-01-02", "string", "utf8 2020-01-02"},
		{"2020-01-02T00:00:00", "date", "date32 2020-01-02"},
		{"2020-01-02 03:04|2020-01-02", "date", "timestamp[us] 2020-01-02T03:04:00"},
		{"2020-01-02T03:04:05.5+02:00|2020-01-02T03:04:05Z|2020-01-02T03:04-0130", "", "timestamp[us, tz=UTC] 2020-01-02T01:04:05.5Z"},
		{"2020-01-02T03:04:05Z|2020-01-02T03:04:05", "", "utf8 2020-01-02T03:04:05Z"},
		{"2020-01-02T03:04:05.123456789", "", "utf8 2020-01-02T03:04:05.123456789"},
		{"2023-02-29", "", "utf8 2023-02-29"},
		{"2020-01-02T24:00", "", "utf8 2020-01-02T24:00"},
		{"2020-01-02|soon", "date", "utf8 2020-01-02"},
	} {
		var features []slots
		for v := range strings.SplitSeq(c.values, "|") {
			features = append(features, values(v))
		}
		opts := rows.Options{Previous: []columns.Field{{Name: "v", Type: c.previous}}}
		r, err := readText(t, fileOf(slots{headerColumns: []slots{col("v", dateTimeKind)}}, features...), opts)
		testenv.Must(t, err)
		testenv.Equal(t, c.values, fmt.Sprint(r.Schema.Field(0).Type, " ", r.Values["v"][0]), c.want)
	}
}

func ownColumns() string {
	return fileOf(slots{headerColumns: []slots{col("a", intKind), col("a", intKind)}}, values(1, 2),
		withColumns(values("2020-01-02", 2.5), col("geometry", dateTimeKind), col("a", doubleKind)))
}

func TestOwnColumns(t *testing.T) {
	const null = array.NullValueStr
	r, err := readText(t, ownColumns(), rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "values", r.Values, map[string][]string{"a": {"1", "2.5"}, "a_2": {"2", null}, "geometry": {null, "2020-01-02"}})
	testenv.Equal(t, "geometry", r.Geometry, "geometry_2")
}

func TestCRS(t *testing.T) {
	const wkt = `GEOGCS["x",DATUM["x",SPHEROID["x",6000000,300]],PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]]`
	for want, system := range map[crs.CRS]slots{
		{}:                   {},
		{Code: "EPSG:28992"}: {crsCode: 28992, crsWKT: "?"},
		{Code: "IGNF:X93"}:   {crsOrganization: "ignf", crsCodeText: "X93"},
		{Definition: wkt}:    {crsWKT: wkt},
	} {
		r, err := readText(t, fileOf(slots{headerCRS: system}), rows.Options{})
		testenv.Must(t, err)
		testenv.Equal(t, want.String(), r.CRS.Equal(want), true)
	}
}

func TestRefusals(t *testing.T) {
	nest := func(depth, width int) slots {
		g := point
		for range depth {
			g = slots{geometryType: 7, geometryParts: slices.Repeat([]slots{g}, width)}
		}
		return slots{featureGeometry: g}
	}
	text := slots{headerColumns: []slots{col("v", stringKind)}}
	for want, content := range map[string]string{
		"feature 2: a CurvePolygon holds a Point": fileOf(slots{}, slots{}, slots{featureGeometry: slots{geometryType: 10, geometryParts: []slots{point}}}),
		"same bytes over and over":                fileOf(slots{}, nest(30, 8)),
		"nest deeper":                             fileOf(slots{}, nest(40, 1)),
		"unequal numbers":                         fileOf(slots{headerZ: 1}, nest(0, 0)),
		"points outside":                          fileOf(slots{}) + string(rowstest.Pack(little, 4, 99)),
		"bytes follow feature 1":                  fileOf(slots{headerCount: 1, headerNodeSize: 0}, slots{}, slots{}),
		"in its index":                            fileOf(slots{headerCount: -1}, slots{}),
		"column 2 of 1":                           fileOf(text, values("a", "b")),
		"two values":                              fileOf(text, slots{featureProperties: string(make([]byte, 12))}),
		"--encoding":                              fileOf(text, values("\xe9")),
		"Int here and String before":              fileOf(text, withColumns(values(1), col("v", intKind))),
		"--crs":                                   fileOf(slots{headerCRS: slots{crsWKT: "?"}}),
		"version 2":                               "fgb\x02fgb\x00",
	} {
		_, err := readText(t, content, rows.Options{})
		testenv.Fails(t, err, backend.ErrInvalid, want)
	}
}

// indexed has three features under an index of 3, 2 and 1 nodes.
func indexed() (content string, featureBytes int) {
	feature := values("é")
	feature[featureGeometry] = slots{geometryType: 7, geometryParts: []slots{point, polygon}}
	header := slots{headerCount: 3, headerNodeSize: 2, headerColumns: []slots{col("v", stringKind)}}
	return fileOf(header) + string(make([]byte, 6*40)) + strings.Repeat(feature.String(), 3), len(feature.String())
}

func TestEveryTruncation(t *testing.T) {
	whole, size := indexed()
	r, err := readText(t, whole, rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "values", r.Values["v"], []string{"é", "é", "é"})
	for n := range len(whole) {
		want := fmt.Sprintf("cut short at byte %d, in ", n)
		if past := n - (len(whole) - 3*size); past >= 0 {
			want += fmt.Sprint("feature ", past/size+1)
		}
		_, err := readText(t, whole[:n], rows.Options{})
		testenv.Fails(t, err, backend.ErrInvalid, want)
	}
}

func FuzzOpen(f *testing.F) {
	content, _ := indexed()
	f.Add(content)
	f.Add(ownColumns())
	f.Fuzz(func(t *testing.T, content string) {
		r, err := rowstest.Read(t, func(ctx context.Context, _ string, opts rows.Options) (rows.Table, error) {
			inMemory := &table{file: &rows.File{Closer: io.NopCloser(nil), SectionReader: io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))}}
			return inMemory, inMemory.open(ctx, opts)
		}, "", rows.Options{})
		rowstest.CheckSound(t, r, err)
	})
}

func TestHeaderTextsAreEnclosed(t *testing.T) {
	seen := map[string]bool{}
	for i, header := range []slots{
		{}, {headerTitle: "Jo"}, {headerDescription: "Jo"}, {headerMetadata: "Jo"},
		{headerColumns: []slots{{columnName: "v", columnDescription: "Jo"}}},
	} {
		r, err := readText(t, fileOf(header), rows.Options{})
		testenv.Must(t, err)
		got := r.Enclosures.String()
		testenv.Equal(t, "empty, and seen", []bool{got == "", seen[got]}, []bool{i == 0, false})
		seen[got] = true
	}
}

func TestTheEpochIsRead(t *testing.T) {
	const wkt = `COORDINATEMETADATA[GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],` +
		`PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]],EPOCH[2021.5]]`
	r, err := readText(t, fileOf(slots{headerCRS: slots{crsWKT: wkt}}), rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "CRS and epoch", []any{r.CRS.Code, r.Epoch}, []any{"EPSG:4326", 2021.5})
}
