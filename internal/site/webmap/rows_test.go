package webmap

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"portolan/internal/format/parquetfile"
	"portolan/internal/review/dataset"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

type inMemory struct{ io.ReaderAt }

func (inMemory) Close() error { return nil }

// sourceOf returns a file as it is stored, and its sketch.
func sourceOf(t *testing.T, data []byte) (Source, []byte) {
	footer, err := parquetfile.Inspect(bytes.NewReader(data), int64(len(data)))
	testenv.Must(t, err)
	scan, err := footer.Scan(t.Context(), bytes.NewReader(data))
	testenv.Must(t, err)
	open := func(context.Context) (dataset.Bytes, int64, error) {
		return inMemory{bytes.NewReader(data)}, int64(len(data)), nil
	}
	return Source{File: dataset.File{Rows: footer.Rows(), Fields: footer.Fields, Open: open}}, scan.Sketch
}

// largeFile has nulls, lists and long text, in several row groups.
func largeFile(t *testing.T, rows int) []byte {
	schema := arrow.NewSchema([]arrow.Field{
		fixture.ID, fixture.Column("half", arrow.PrimitiveTypes.Float32),
		fixture.Column("list", arrow.ListOf(arrow.PrimitiveTypes.Int32)), fixture.Name,
	}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i := range rows {
		b.Field(0).(*array.Int64Builder).Append(int64(i))
		b.Field(1).(*array.Float32Builder).AppendValues([]float32{float32(i / 2)}, []bool{i%2 == 0})
		list := b.Field(2).(*array.ListBuilder)
		list.Append(true)
		list.ValueBuilder().(*array.Int32Builder).AppendValues([]int32{int32(i), 7}[:i%3], nil)
		b.Field(3).(*array.StringBuilder).Append(fmt.Sprint(i, strings.Repeat("é", 150)))
	}
	var out bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithMaxRowGroupLength(7000))
	writer, err := pqarrow.NewFileWriter(schema, &out, properties, pqarrow.DefaultWriterProps())
	testenv.Must(t, err)
	testenv.Must(t, writer.Write(b.NewRecordBatch()))
	testenv.Must(t, writer.Close())
	return out.Bytes()
}

func TestAnExcerptHasLiveRowsFromAllOverALargeFile(t *testing.T) {
	const count = 20_000
	source, sketch := sourceOf(t, largeFile(t, count))
	source.File = source.Only(roaring.Flip(roaring.New(), count/4, count))
	// Without its excerpt, a file that is far away gives only its first rows.
	source.Large = &Large{Sketch: func() ([]byte, error) { return sketch, nil }, IsNear: func() bool { return false }}
	rows, err := SampleRows(t.Context(), source.Fields, []Source{source}, 900)
	testenv.Must(t, err)
	var quarters [4]int
	for _, row := range rows {
		id, _ := strconv.Atoi(row.Values[0].Text)
		quarters[id*4/count]++
		list := []string{"[]", fmt.Sprintf("[%d]", id), fmt.Sprintf("[%d,7]", id)}[id%3]
		got := []any{row.number, row.Values[1].Null, row.Values[2].Text, strings.HasSuffix(row.Values[3].Text, "é…")}
		testenv.Equal(t, "row", got, []any{int64(id), id%2 == 1, list, true})
		if id%2 == 0 {
			testenv.Equal(t, "half", row.Values[1].Text, strconv.Itoa(id/2))
		}
	}
	if len(rows) != 900 || quarters[0] != 0 || min(quarters[1], quarters[2], quarters[3]) < 250 {
		t.Errorf("the sample has %v from each quarter of the file", quarters)
	}
}

func TestAPreviewIsSmallAndTakesFromFilesInProportion(t *testing.T) {
	var ring []float64
	for i := range 200 {
		ring = append(ring, 5+float64(i)/777, 52+float64(i*i%13)/333)
	}
	var sources []Source
	for first, rows := range map[int]int{0: 1000, 1000: 4000} {
		data, err := fixture.Table{FirstID: first, Rows: rows, Geometry: func(int) []byte { return fixture.Polygon(ring...) }}.Bytes()
		testenv.Must(t, err)
		source, _ := sourceOf(t, data)
		sources = append(sources, source)
	}
	p := Preview{Fields: sources[0].Fields, Total: 5000}
	var err error
	p.Rows, err = SampleRows(t.Context(), p.Fields, sources, PreviewRows(p.Total))
	testenv.Must(t, err)
	data, err := p.JSON()
	testenv.Must(t, err)
	var got struct {
		Thinned bool
		Rows    [][]any
	}
	testenv.Must(t, json.Unmarshal(data, &got))
	fromFirst := 0
	for _, row := range got.Rows {
		if len(row[1].(string)) < 4 {
			fromFirst++
		}
	}
	testenv.Equal(t, "preview", []any{len(got.Rows), fromFirst, got.Thinned, len(data) < 700_000}, []any{2000, 400, true, true})
}

func TestOnlyDataPassesForAScript(t *testing.T) {
	for data, want := range map[string]bool{`{"a": 1}`: true, `{"a": 1`: false, `1; alert(1)`: false} {
		testenv.Equal(t, data, IsScript(Script("now", []byte(data)), "now"), want)
	}
	testenv.Equal(t, "another source", IsScript(Script("then", []byte("1")), "now"), false)
}
