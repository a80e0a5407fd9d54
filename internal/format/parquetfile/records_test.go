package parquetfile_test

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/geoparquet"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/records"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// olderList returns a file whose one column holds [1, 2], [] and [3].
func olderList(t testing.TB, column func(values schema.Node) schema.Node) []byte {
	var out bytes.Buffer
	root := records.Group("schema", parquet.Repetitions.Required, nil, column(schema.NewInt32Node("n", parquet.Repetitions.Repeated, -1)))
	w := file.NewParquetWriter(&out, root)
	group, err := w.AppendRowGroupChecked()
	testenv.Must(t, err)
	chunk, err := group.NextColumn()
	testenv.Must(t, err)
	_, err = chunk.(*file.Int32ColumnChunkWriter).WriteBatch([]int32{1, 2, 3}, []int16{1, 1, 0, 1}, []int16{0, 1, 0, 0})
	testenv.Must(t, cmp.Or(err, w.Close()))
	return out.Bytes()
}

func bare(values schema.Node) schema.Node { return values }

func rewritten(data []byte) ([]byte, error) {
	f, err := parquetfile.Inspect(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	_, err = geoparquet.Write(context.Background(), &out, f.Records(bytes.NewReader(data), parquetfile.Reading{}), geoparquet.Options{Optimize: true})
	return out.Bytes(), err
}

func TestOlderListsAreRewritten(t *testing.T) {
	for name, column := range map[string]func(schema.Node) schema.Node{
		"one level": bare,
		"two levels": func(values schema.Node) schema.Node {
			return records.Group("n", parquet.Repetitions.Required, schema.NewListLogicalType(), values)
		},
	} {
		data := olderList(t, column)
		_, err := parquetfile.Open(bytes.NewReader(data), int64(len(data)))
		testenv.Fails(t, err, parquetfile.ErrRewrite, "older layout")
		data, err = rewritten(data)
		testenv.Must(t, err)
		_, err = parquetfile.Open(bytes.NewReader(data), int64(len(data)))
		testenv.Must(t, err)
		table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
		testenv.Must(t, err)
		testenv.Equal(t, name, table.Column(0).Data().Chunk(0).String(), "[[1 2] [] [3]]")
	}
}

func FuzzRewrite(f *testing.F) {
	point := arrow.StructOf(fixture.Column("x", arrow.PrimitiveTypes.Float64), fixture.Column("y", arrow.PrimitiveTypes.Float64))
	geo := arrow.NewMetadata([]string{"geo"}, []string{`{"primary_column": "g", "columns": {"g": {"encoding": "polygon"}}}`})
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator,
		arrow.NewSchema([]arrow.Field{fixture.Column("u", arrow.PrimitiveTypes.Uint64), fixture.Column("g", arrow.ListOf(arrow.ListOf(point)))}, &geo),
		strings.NewReader(`[{"u": 1, "g": [[{"x": 0, "y": 0}, {"x": 1, "y": 1}], []]}, {}]`))
	testenv.Must(f, err)
	var out bytes.Buffer
	testenv.Must(f, pqarrow.WriteTable(array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch}), &out, 10, nil, pqarrow.DefaultWriterProps()))
	f.Add(out.Bytes())
	f.Add(olderList(f, bare))
	f.Fuzz(func(t *testing.T, data []byte) {
		if data, err := rewritten(data); err == nil {
			_, err = parquetfile.Open(bytes.NewReader(data), int64(len(data)))
			testenv.Must(t, err)
		}
	})
}

func TestAFileInHadoopsLZ4IsRewritten(t *testing.T) {
	data := bytesOf(t, fixture.Table{Rows: 500, Properties: []parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Lz4)}})
	_, err := parquetfile.Open(bytes.NewReader(data), int64(len(data)))
	testenv.Fails(t, err, parquetfile.ErrRewrite, "LZ4")
	got, err := rewritten(data)
	testenv.Must(t, err)
	want, err := rewritten(bytesOf(t, fixture.Table{Rows: 500}))
	testenv.Must(t, err)
	testenv.Equal(t, "the same rows", bytes.Equal(got, want), true)
}
