package parquetfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/base/limits"
	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile/unpack"
	"portolan/internal/format/records"
	"portolan/internal/geo/curve"
)

// Reading are the optional inputs of Records.
type Reading struct {
	Columns []string // the top-level columns to read, which keep the file's order; nil for all
	Groups  []int    // the row groups to read; nil for all

	TruncateNanos bool
	Previous      []columns.Field // gives its type to a column of the null type
	Note          func(string)    // told of values that are not kept as they were
}

// conversion is one reading of a file.
type conversion struct {
	*File
	Reading
	source    io.ReaderAt
	wanted    []bool                         // by top-level column
	truncated map[string]int64               // values that lost digits, by column
	curves    map[string]*curve.Straightener // by column
}

// Records returns the rows in r, which is this file, in types that every engine reads
// and with their geometry as ISO WKB without curves.
func (f *File) Records(r io.ReaderAt, opts Reading) *records.Table {
	c := &conversion{File: f, Reading: opts, source: r, truncated: map[string]int64{}}
	c.curves = map[string]*curve.Straightener{}
	c.wanted = make([]bool, len(f.Fields))
	t := &records.Table{Geometries: map[string]records.Geometry{}, Read: c.read}
	named := make(map[string]bool, len(opts.Columns))
	for _, name := range opts.Columns {
		named[name] = true
	}
	var nodes schema.FieldList
	for i, field := range f.Fields {
		c.wanted[i] = opts.Columns == nil || named[field.Name]
		if !c.wanted[i] {
			continue
		}
		nodes = append(nodes, c.nodeOf(i))
		if field.Geometry == nil {
			continue
		}
		geometry := records.Geometry(maps.Clone(f.geo.columns[field.Name]))
		t.Geometries[field.Name] = geometry
		if field.Geometry.Primary {
			t.Primary = field.Name
			t.GroupBoxes = f.hasNativeBoxes()
		}
	}
	for _, pair := range f.keptKeyValues() {
		if pair.Key != "pandas" { // It describes the rows' old order and types.
			t.KeyValues = append(t.KeyValues, [2]string{pair.Key, pair.GetValue()})
		}
	}
	t.Layout = records.NewLayout(nodes)
	return t
}

func (c *conversion) nodeOf(column int) schema.Node {
	field, node := c.Fields[column], c.upgraded[column]
	if c.geoArrows[field.Name] != nil {
		return records.Optional(field.Name, schema.NoLogicalType{}, parquet.Types.ByteArray, -1)
	}
	if c.isNull(column) {
		was := columns.Find(c.Previous, field.Name)
		if was != nil && was.Geometry == nil {
			p := primitiveOf(was.Type)
			return records.Optional(field.Name, p.logical, p.physical, p.length)
		}
	}
	return node
}

func (f *File) isNull(column int) bool {
	stored := f.meta.Schema.Root().Field(column)
	return stored.LogicalType().Equals(schema.NullLogicalType{}) && stored.RepetitionType() == parquet.Repetitions.Optional
}

// NullColumns returns the names of the top-level columns of the null type.
func (f *File) NullColumns() (names []string) {
	for i, field := range f.Fields {
		if f.isNull(i) {
			names = append(names, field.Name)
		}
	}
	return names
}

func (c *conversion) read(ctx context.Context, emit func([]byte) error) error {
	reader, err := c.Chunks(c.source)
	if err != nil {
		return err
	}
	var firstRow int64
	for g, group := range c.meta.RowGroups {
		if group.NumRows > 0 && (c.Groups == nil || slices.Contains(c.Groups, g)) {
			if err := c.readGroup(ctx, reader, &chunk{group: g, firstRow: firstRow}, emit); err != nil {
				return err
			}
		}
		firstRow += group.NumRows
	}
	if c.Note == nil {
		return nil
	}
	for _, l := range c.leaves {
		curves := c.curves[l.name]
		if curves != nil && curves.Curved > 0 {
			c.Note(fmt.Sprintf(curve.Note, curves.Curved))
		}
		if count := c.truncated[l.name]; count > 0 {
			c.Note(fmt.Sprintf("%d times in column %q lose their digits below a microsecond in the table", count, l.name))
		} else if l.change == fromWideDecimal || l.change == fromInterval {
			c.Note(fmt.Sprintf("Iceberg has no type for column %q, so the table holds it as text", l.name))
		}
	}
	return nil
}

// source is a reader, and the leaf that is named if it fails.
type source struct {
	rowReader
	leaf int
}

var errLargeRow = fmt.Errorf("makes its row larger than the limit of %d MiB", limits.FeatureBytes>>20)

// readGroup emits the records of a row group. It sets at.column to the column that it is reading.
func (c *conversion) readGroup(
	ctx context.Context, reader *unpack.Reader, at *chunk, emit func([]byte) error,
) (err error) {
	defer func() {
		if p := recover(); p != nil { // arrow-go panics on some malformed pages.
			err = c.explain(at, fmt.Errorf("a page cannot be decoded (%v)", p))
		}
	}()
	sources, chunks, err := c.openGroup(reader, at)
	for _, chunk := range chunks {
		defer chunk.Close()
	}
	if err != nil {
		return c.explain(at, err)
	}
	var record []byte
	for row := range c.meta.RowGroups[at.group].NumRows {
		if row%unpack.BatchValues == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		record = record[:0]
		for _, s := range sources {
			at.column = s.leaf
			record, err = s.appendRow(record)
			if err == nil && len(record) > limits.FeatureBytes {
				err = &valueError{err: errLargeRow}
			}
			if err != nil {
				if value, ok := errors.AsType[*valueError](err); ok {
					value.row = row
				}
				return c.explain(at, err)
			}
		}
		if err := emit(record); err != nil {
			return err
		}
	}
	for _, s := range sources {
		at.column = s.leaf
		if !s.spent() {
			return c.explain(at, errors.New("it holds more than the footer says"))
		}
	}
	return nil
}

func (c *conversion) openGroup(reader *unpack.Reader, at *chunk) ([]source, []file.ColumnChunkReader, error) {
	var sources []source
	var chunks []file.ColumnChunkReader
	for i, l := range c.leaves {
		at.column = i
		if !c.wanted[l.field] {
			continue
		}
		chunk, err := reader.Open(at.group, i)
		if err != nil {
			return nil, chunks, err
		}
		chunks = append(chunks, chunk.Values)
		r, err := c.cursorOf(chunk.Values, l)
		if err != nil {
			return nil, chunks, err
		}
		g := c.geoArrows[l.path[0]]
		switch {
		case g == nil:
			sources = append(sources, source{r, i})
		case i == 0 || c.leaves[i-1].field != l.field:
			sources = append(sources, source{&geoArrowReader{geoArrow: g, axes: []rowReader{r}}, i})
		default:
			last := sources[len(sources)-1].rowReader.(*geoArrowReader)
			last.axes = append(last.axes, r)
		}
	}
	return sources, chunks, nil
}
