package geoparquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	parquetio "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/records"
)

// encoder makes a Parquet file of one row group. Its buffers serve for the next.
type encoder struct {
	table    *records.Table
	covering string

	rows  []row
	bytes int // of those rows
	out   bytes.Buffer
	done  chan error

	gathered          block
	rest              [][]byte // of each record, after the leaves that have been written
	values            [][]byte
	defined, repeated []int16
	words             []int32
	longs             []int64
	floats            []float32
	doubles           []float64
	arrays            []parquet.ByteArray
}

func newEncoder(t *records.Table, covering string) *encoder {
	return &encoder{table: t, covering: covering, done: make(chan error, 1)}
}

func (e *encoder) start() { go func() { e.done <- e.encode() }() }

func (e *encoder) encode() (err error) {
	defer func() {
		if p := recover(); p != nil { // arrow-go reports some faults that way.
			err = fmt.Errorf("write a row group: %v", p)
		}
	}()
	e.gather()
	root := e.schema()
	e.out.Reset()
	w := parquetio.NewParquetWriter(&e.out, root, parquetio.WithWriterProps(e.properties(schema.NewSchema(root))))
	if len(e.rows) == 0 {
		return w.Close()
	}
	group, err := w.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	e.rest = e.rest[:0]
	for _, r := range e.rows {
		e.rest = append(e.rest, r.record())
	}
	for i := range group.NumColumns() {
		column, err := group.NextColumn()
		if err != nil {
			return err
		}
		if err := e.fill(column, i); err != nil {
			return err
		}
	}
	return errors.Join(group.Close(), w.Close())
}

// gather copies the rows to one place, since each column passes over them again.
func (e *encoder) gather() {
	e.gathered = slices.Grow(e.gathered[:0], e.bytes)
	for i, r := range e.rows {
		start := len(e.gathered)
		e.gathered = append(e.gathered, r...)
		e.rows[i] = row(e.gathered[start:])
	}
}

// fill writes a leaf of every row, or a side of its box. Earlier leaves must have been written.
func (e *encoder) fill(column parquetio.ColumnChunkWriter, leaf int) error {
	const batchRows = 1024
	for start := 0; start < len(e.rows); start += batchRows {
		end := min(start+batchRows, len(e.rows))
		if leaf < len(e.table.Leaves) {
			e.takeLeaf(e.rest[start:end], &e.table.Leaves[leaf])
		} else {
			e.takeSide(e.rows[start:end], leaf-len(e.table.Leaves))
		}
		if err := e.writeColumn(column); err != nil {
			return err
		}
	}
	return nil
}

// schema returns new nodes, because arrow-go changes those that it is given.
func (e *encoder) schema() *schema.GroupNode {
	var fields schema.FieldList
	for _, node := range e.table.Fields {
		fields = append(fields, cloneNode(node))
	}
	if e.covering != "" {
		var sides schema.FieldList
		for _, side := range boxSides {
			sides = append(sides, schema.NewFloat32Node(side, parquet.Repetitions.Optional, -1))
		}
		fields = append(fields, records.Group(e.covering, e.coveringRepetition(), nil, sides...))
	}
	return records.Group("schema", parquet.Repetitions.Required, nil, fields...)
}

// coveringRepetition is the main geometry's, as GeoParquet requires.
func (e *encoder) coveringRepetition() parquet.Repetition {
	return e.table.Fields[e.table.Leaves[e.table.FirstLeaf(e.table.Primary)].Field].RepetitionType()
}

func cloneNode(node schema.Node) schema.Node {
	group, nested := node.(*schema.GroupNode)
	if !nested {
		n := node.(*schema.PrimitiveNode)
		clone, err := schema.NewPrimitiveNodeLogical(
			n.Name(), n.RepetitionType(), n.LogicalType(), n.PhysicalType(), n.TypeLength(), -1)
		return schema.MustPrimitive(clone, err)
	}
	fields := make(schema.FieldList, group.NumFields())
	for i := range fields {
		fields[i] = cloneNode(group.Field(i))
	}
	return records.Group(group.Name(), group.RepetitionType(), group.LogicalType(), fields...)
}

// properties gives a dictionary only to a column whose values repeat in a sample:
// building one for the others costs more time than all the compression.
func (e *encoder) properties(columns *schema.Schema) *parquet.WriterProperties {
	const sampleRows, pageBytes = 512, 256 << 10 // Larger pages make more garbage, and compress no better.
	options := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Zstd), parquet.WithCompressionLevel(1), parquet.WithDictionaryDefault(false),
		parquet.WithDataPageSize(pageBytes),
	}
	var sample [][]byte
	for i := 0; i < len(e.rows); i += len(e.rows)/sampleRows + 1 {
		sample = append(sample, e.rows[i].record())
	}
	seen := map[string]bool{}
	for i := range e.table.Leaves {
		leaf, path := &e.table.Leaves[i], columns.Column(i).Path()
		_, geometry := e.table.Geometries[e.table.Fields[leaf.Field].Name()]
		clear(seen)
		for s, rest := range sample {
			sample[s] = leaf.Skip(rest)
			if !geometry {
				seen[string(rest[:len(rest)-len(sample[s])])] = true
			}
		}
		if geometry {
			options = append(options, parquet.WithStatsFor(path, false))
		} else if len(seen) < len(sample)*3/4 && leaf.Type != parquet.Types.Boolean {
			options = append(options, parquet.WithDictionaryFor(path, true))
		}
	}
	return parquet.NewWriterProperties(options...)
}

func (e *encoder) clearColumn() {
	e.values = e.values[:0]
	e.defined, e.repeated = e.defined[:0], e.repeated[:0]
}

// takeLeaf takes the next leaf off the front of each of those records.
func (e *encoder) takeLeaf(rests [][]byte, leaf *records.Leaf) {
	e.clearColumn()
	take := func(data []byte) []byte {
		level, value, rest := leaf.Next(data)
		e.defined = append(e.defined, int16(level))
		if value != nil {
			e.values = append(e.values, value)
		}
		return rest
	}
	for i, rest := range rests {
		if !leaf.Repeated {
			rests[i] = take(rest)
			continue
		}
		for rest[0] != 0 {
			e.repeated = append(e.repeated, int16(rest[0]-1))
			rest = take(rest[1:])
		}
		rests[i] = rest[1:]
	}
}

// takeSide takes one side of every row's box. GeoParquet wants a box in exactly those rows that have a geometry.
func (e *encoder) takeSide(rows []row, side int) {
	var inStruct int16 = 2
	if e.coveringRepetition() == parquet.Repetitions.Required {
		inStruct = 1
	}
	e.clearColumn()
	for _, r := range rows {
		if r.hasGeometry() {
			e.values = append(e.values, r[4+4*side:])
			e.defined = append(e.defined, inStruct)
		} else {
			e.defined = append(e.defined, 0)
		}
	}
}

func (e *encoder) writeColumn(column parquetio.ColumnChunkWriter) error {
	order := binary.LittleEndian
	switch w := column.(type) {
	case *parquetio.BooleanColumnChunkWriter:
		return write(e, w.WriteBatch, new([]bool), func(v []byte) bool { return v[0] != 0 })
	case *parquetio.Int32ColumnChunkWriter:
		return write(e, w.WriteBatch, &e.words, func(v []byte) int32 { return int32(order.Uint32(v)) })
	case *parquetio.Int64ColumnChunkWriter:
		return write(e, w.WriteBatch, &e.longs, func(v []byte) int64 { return int64(order.Uint64(v)) })
	case *parquetio.Float32ColumnChunkWriter:
		return write(e, w.WriteBatch, &e.floats, func(v []byte) float32 { return math.Float32frombits(order.Uint32(v)) })
	case *parquetio.Float64ColumnChunkWriter:
		return write(e, w.WriteBatch, &e.doubles, func(v []byte) float64 { return math.Float64frombits(order.Uint64(v)) })
	case *parquetio.ByteArrayColumnChunkWriter:
		return write(e, w.WriteBatch, &e.arrays, func(v []byte) parquet.ByteArray { return v })
	case *parquetio.FixedLenByteArrayColumnChunkWriter:
		return write(e, w.WriteBatch, new([]parquet.FixedLenByteArray), func(v []byte) parquet.FixedLenByteArray { return v })
	}
	return fmt.Errorf("a record cannot hold %s", column.Type())
}

// batchWriter is a column's WriteBatch.
type batchWriter[T any] func(values []T, defined, repeated []int16) (int64, error)

func write[T any](e *encoder, batch batchWriter[T], buffer *[]T, decode func([]byte) T) error {
	// The slice must not be nil, even if every value is null.
	values := slices.Grow((*buffer)[:0], len(e.values)+1)[:len(e.values)]
	for i, v := range e.values {
		values[i] = decode(v)
	}
	*buffer = values
	repeated := e.repeated
	if len(repeated) == 0 {
		repeated = nil
	}
	_, err := batch(values, e.defined, repeated)
	return err
}
