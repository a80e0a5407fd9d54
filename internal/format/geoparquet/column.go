package geoparquet

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	parquetio "github.com/apache/arrow-go/v18/parquet/file"

	"portolan/internal/format/records"
)

// column is one leaf of a row group's records.
type column struct {
	defined, repeated []int16
	data              []byte // These are the values, end to end.
	ends              []int  // Each value ends here, unless they all have one width.
}

func (c *column) clear() {
	c.defined, c.repeated, c.ends = c.defined[:0], c.repeated[:0], c.ends[:0]
	c.data = slices.Grow(c.data[:0], 8) // arrow-go wants a slice of values even if all are null.
}

// expect makes room for so many times the values so far, up to some bytes. Growing by steps would leave
// several times as much garbage.
func (c *column) expect(times, mostBytes int) {
	c.data = slices.Grow(c.data, min(times*len(c.data), mostBytes))
}

// take adds the leaf at the start of a record, and returns what follows it.
func (c *column) take(leaf *records.Leaf, record []byte) []byte {
	if !leaf.Repeated {
		return c.takeValue(leaf, record)
	}
	for record[0] != 0 {
		c.repeated = append(c.repeated, int16(record[0]-1))
		record = c.takeValue(leaf, record[1:])
	}
	return record[1:]
}

func (c *column) takeValue(leaf *records.Leaf, record []byte) []byte {
	level, value, rest := leaf.Next(record)
	c.defined = append(c.defined, int16(level))
	c.data = append(c.data, value...)
	if leaf.Width < 0 && level == leaf.Defined {
		c.ends = append(c.ends, len(c.data))
	}
	return rest
}

// takeSide adds one side of a row's box. GeoParquet wants a box in exactly those rows that have a geometry.
func (c *column) takeSide(r row, side int, level int16) {
	if !r.hasGeometry() {
		c.defined = append(c.defined, 0)
		return
	}
	c.defined = append(c.defined, level)
	c.data = append(c.data, r[4+4*side:][:4]...)
}

// write passes the column to its writer. It keeps byte arrays in a buffer that all columns share.
func (c *column) write(writer parquetio.ColumnChunkWriter, arrays *[]parquet.ByteArray) (err error) {
	var repeated []int16
	if len(c.repeated) > 0 {
		repeated = c.repeated
	}
	switch w := writer.(type) {
	case *parquetio.BooleanColumnChunkWriter:
		values := make([]bool, len(c.data))
		for i, b := range c.data {
			values[i] = b != 0
		}
		_, err = w.WriteBatch(values, c.defined, repeated)
	case *parquetio.Int32ColumnChunkWriter:
		_, err = w.WriteBatch(arrow.GetData[int32](c.data), c.defined, repeated)
	case *parquetio.Int64ColumnChunkWriter:
		_, err = w.WriteBatch(arrow.GetData[int64](c.data), c.defined, repeated)
	case *parquetio.Float32ColumnChunkWriter:
		_, err = w.WriteBatch(arrow.GetData[float32](c.data), c.defined, repeated)
	case *parquetio.Float64ColumnChunkWriter:
		_, err = w.WriteBatch(arrow.GetData[float64](c.data), c.defined, repeated)
	case *parquetio.ByteArrayColumnChunkWriter:
		*arrays = slices.Grow((*arrays)[:0], len(c.ends)+1)
		start := 0
		for _, end := range c.ends {
			*arrays = append(*arrays, c.data[start:end:end])
			start = end
		}
		_, err = w.WriteBatch(*arrays, c.defined, repeated)
	case *parquetio.FixedLenByteArrayColumnChunkWriter:
		values := []parquet.FixedLenByteArray{}
		for value := range slices.Chunk(c.data, w.Descr().TypeLength()) {
			values = append(values, value)
		}
		_, err = w.WriteBatch(values, c.defined, repeated)
	default:
		err = fmt.Errorf("a record cannot hold %s", writer.Type())
	}
	return err
}
