package geoparquet

import (
	"bytes"
	"errors"
	"fmt"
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
	boxed    int16 // At this definition level a side of the covering has a value.

	rows  []row
	bytes int // of those rows
	out   bytes.Buffer
	done  chan error

	columns []column // These are the table's leaves, and then the sides of the covering.
	batch   block
	arrays  []parquet.ByteArray
}

func newEncoder(t *records.Table, covering string) *encoder {
	e := &encoder{table: t, covering: covering, columns: make([]column, len(t.Leaves)), done: make(chan error, 1)}
	if covering != "" {
		e.columns = append(e.columns, make([]column, len(boxSides))...)
		e.boxed = 1 + int16(t.Leaves[t.FirstLeaf(t.Primary)].Defined)
	}
	return e
}

func (e *encoder) start() { go func() { e.done <- e.encode() }() }

func (e *encoder) encode() (err error) {
	defer func() {
		if p := recover(); p != nil { // arrow-go reports some faults that way.
			err = fmt.Errorf("write a row group: %v", p)
		}
	}()
	e.split()
	root := e.schema()
	e.out.Reset()
	e.out.Grow(e.bytes * 3 / 4)
	w := parquetio.NewParquetWriter(&e.out, root, parquetio.WithWriterProps(e.properties(schema.NewSchema(root))))
	if len(e.rows) == 0 {
		return w.Close()
	}
	group, err := w.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for i := range e.columns {
		writer, err := group.NextColumn()
		if err != nil {
			return err
		}
		if err := e.columns[i].write(writer, &e.arrays); err != nil {
			return err
		}
	}
	return errors.Join(group.Close(), w.Close())
}

// split takes the rows apart into columns.
func (e *encoder) split() {
	const batchRows = 128
	for i := range e.columns {
		e.columns[i].clear()
	}
	first := min(batchRows, len(e.rows))
	e.take(e.rows[:first])
	for i := range e.columns {
		e.columns[i].expect(len(e.rows)/batchRows, e.bytes)
	}
	for rows := range slices.Chunk(e.rows[first:], batchRows) {
		e.take(rows)
	}
}

func (e *encoder) take(rows []row) {
	// Sorted rows lie far apart. A loop that only copies them waits for several at a time.
	e.batch = e.batch[:0]
	for _, r := range rows {
		e.batch = append(e.batch, r...)
	}
	leaves := e.table.Leaves
	sides := e.columns[len(leaves):]
	for r := range e.batch.rows() {
		rest := r.record()
		for i := range leaves {
			rest = e.columns[i].take(&leaves[i], rest)
		}
		for side := range sides {
			sides[side].takeSide(r, side, e.boxed)
		}
	}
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
