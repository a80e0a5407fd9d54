package convert_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"portolan/backend"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/parquetfile"
	"portolan/internal/test/fixture"
	"portolan/internal/test/rowstest"
	"portolan/internal/test/testenv"
)

// rewrite returns the columns, the CRS and the geometries that a Parquet file of a, b and id is given.
func rewrite(t *testing.T, kind arrow.DataType, values string, flags convert.Flags) (string, error) {
	t.Helper()
	fields := []arrow.Field{fixture.Column("a", kind), fixture.Column("b", kind), fixture.ID}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(values))
	testenv.Must(t, err)
	var file bytes.Buffer
	whole := array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch})
	testenv.Must(t, pqarrow.WriteTable(whole, &file, 2, nil, pqarrow.DefaultWriterProps()))
	job := jobFor(t, "a.parquet", file.String(), nil)
	job.Flags = flags.For(convert.Parquet)
	source, err := job.Inspect()
	if err != nil {
		return "", err
	}
	testenv.Fails(t, source.Parquet.NeedsRewrite(), parquetfile.ErrRewrite, "")
	result, err := job.Rewrite(t.Context(), source.Parquet, t.TempDir())
	if err != nil {
		return "", err
	}
	var parts []string
	for _, f := range result.Parquet.Fields {
		parts = append(parts, f.Name)
	}
	parts = append(parts, columns.Primary(result.Parquet.Fields).Geometry.CRS.String())
	data, err := os.ReadFile(result.Path)
	testenv.Must(t, err)
	rows := result.Parquet.Records(bytes.NewReader(data), parquetfile.Reading{})
	testenv.Must(t, rows.Read(t.Context(), func(record []byte) error {
		parts = append(parts, rowstest.Spell(t, rows.Value(record, rows.FirstLeaf(rows.Primary))))
		return nil
	}))
	return strings.Join(parts, "|"), nil
}

func TestParquetWithCoordinatesOrText(t *testing.T) {
	const two, points = `[{"a":5.11,"b":-52.5},{"id":1},{"a":999,"b":999}]`, "a|b|id|geometry|OGC:CRS84|Point [5.11 -52.5]|null|null"
	pair, one := convert.Flags{X: "A", Y: "b"}, convert.Flags{Geometry: "b"}
	numbers, text := arrow.PrimitiveTypes, arrow.BinaryTypes.String
	for _, c := range []struct {
		kind   arrow.DataType
		values string
		flags  convert.Flags
		want   string
	}{
		{numbers.Float64, two, pair, points},
		{numbers.Float32, two, pair, points},
		{&arrow.Decimal128Type{Precision: 20, Scale: 3}, two, pair, points},
		{text, `[{"a":"5,11","b":"52°30′S"},{"a":""},{"a":"NA","b":"NA"}]`, pair, points},
		{numbers.Int32, `[{"a":1550,"b":4630}]`, pair, "a|b|id|geometry|an unknown CRS|Point [1550 4630]"},
		{numbers.Float64, `[{"a":123.456,"b":463000}]`, convert.Flags{X: "a", Y: "b", CRS: "28992"}, "a|b|id|geometry|EPSG:28992|Point [123.456 463000]"},
		{text, `[{"b":"POINT (1 2)","id":7},{},{"b":"COMPOUNDCURVE((1 2,3 4))"}]`, one, "a|b|id|OGC:CRS84|Point [1 2]|null|LineString [1 2 3 4]"},
		{text, `[{"b":"SRID=3857;POINT (1000 2000)"}]`, one, "a|b|id|EPSG:3857|Point [1000 2000]"},
	} {
		got, err := rewrite(t, c.kind, c.values, c.flags)
		testenv.Must(t, err)
		testenv.Equal(t, c.kind.String()+c.values, got, c.want)
	}
	for says, flags := range map[string]convert.Flags{
		"row 2: the geometry": one, "row 1: \"x\" in column": pair, `no column "c"`: {X: "a", Y: "c"}, "both --x and --y": {X: "a"},
	} {
		_, err := rewrite(t, text, `[{"a":"x","b":"POINT (1 2)"},{"b":"POINT (1"}]`, flags)
		testenv.Fails(t, err, backend.ErrInvalid, says)
	}
}
