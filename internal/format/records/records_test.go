package records_test

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"portolan/internal/format/records"
	"portolan/internal/format/rows"
	"portolan/internal/test/testenv"
)

type oneBatch struct {
	rows.Table
	batch arrow.RecordBatch
}

func (o oneBatch) Read(_ context.Context, emit func(arrow.RecordBatch) error) error {
	return emit(o.batch)
}

// Stored digests of rows are made from these bytes, so they must never change.
func TestTheBytesOfARecord(t *testing.T) {
	d := rows.Description{Epoch: 2021.5}
	d.SetColumns([]arrow.Field{
		{Name: "n", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
		{Name: "s", Type: arrow.BinaryTypes.String, Nullable: true},
	})
	content := strings.NewReader(`[{"n": 258, "s": "ab", "geometry": null}]`)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, d.Schema, content)
	testenv.Must(t, err)
	table, err := records.FromRows(oneBatch{batch: batch}, d)
	testenv.Must(t, err)
	testenv.Equal(t, "epoch", string(table.Geometries["geometry"]["epoch"]), "2021.5")

	var got []string
	testenv.Must(t, table.Read(t.Context(), func(record []byte) error {
		got = append(got, string(record), string(table.Value(record, table.FirstLeaf("s"))))
		return nil
	}))
	testenv.Equal(t, "the record and its text", got, []string{"\x01\x02\x01\x00\x00\x01\x02ab\x00", "ab"})
}
