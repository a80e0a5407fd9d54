package unpack

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestAJumpLandsOnThePageOfARow(t *testing.T) {
	const pageRows = 500
	data, err := fixture.Table{Rows: 10 * pageRows, Columns: []arrow.Field{fixture.ID}, Geo: "-", Properties: []parquet.WriterProperty{
		parquet.WithDictionaryDefault(false), parquet.WithBatchSize(pageRows), parquet.WithDataPageSize(1),
	}}.Bytes()
	testenv.Must(t, err)
	end := len(data) - 8
	footer, err := Footer(data[end-int(binary.LittleEndian.Uint32(data[end:])):end], int64(len(data)))
	testenv.Must(t, err)
	reader, err := NewReader(bytes.NewReader(data), footer)
	testenv.Must(t, err)
	chunk, err := reader.Open(0, 0)
	testenv.Must(t, err)
	defer chunk.Values.Close()

	for rows, want := range map[[2]int64][2]int64{
		{0, 999}: {}, {0, 1000}: {500, 1000}, {501, 1499}: {}, {1000, 4999}: {1000, 4500}, {4600, 4999}: {},
	} {
		leave, resume := chunk.Between(rows[0], rows[1])
		testenv.Equal(t, "whole pages", [2]int64{leave, resume}, want)
	}

	ids := make([]int64, pageRows)
	for _, first := range []int64{0, 3500, 4500} {
		if first > 0 {
			testenv.Must(t, chunk.Jump(first))
		}
		_, _, err := chunk.Values.(*file.Int64ColumnChunkReader).ReadBatch(pageRows, ids, make([]int16, pageRows), nil)
		testenv.Must(t, err)
		testenv.Equal(t, "first of the page", ids[0], first)
	}
	testenv.Equal(t, "more", chunk.Values.HasNext(), false)
}
