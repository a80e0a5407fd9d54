package spool

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/base/limits"
	"portolan/internal/format/columns"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/geo/wkb"
)

var errDamaged = rows.Invalidf("the fetched rows cannot be read back; fetch them again")

type table struct {
	Header
	file        *os.File
	size        int64 // This is that of the rows.
	description rows.Description
	types       []*infer.Type // That of a binary column is nil.
}

// Layers names the file's one layer. Being a layer is what keeps the file itself from being stored.
func Layers(context.Context, string, rows.Options) ([]string, error) { return []string{"rows"}, nil }

// Open reads the whole file, to see whether its values have the types that their source states.
func Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	t := &table{file: file}
	err = t.readHeader()
	if err == nil {
		err = t.describe(ctx, opts)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return t, nil
}

func (t *table) readHeader() error {
	var length uint64
	end, err := t.file.Seek(-8, io.SeekEnd)
	if err != nil || binary.Read(t.file, binary.LittleEndian, &length) != nil || length > uint64(end) {
		return errDamaged
	}
	t.size = end - int64(length)
	if json.NewDecoder(io.NewSectionReader(t.file, t.size, int64(length))).Decode(&t.Header) != nil {
		return errDamaged
	}
	return nil
}

// walk gives each value of a row to value, and then its geometry and its size to end.
func (t *table) walk(ctx context.Context, value func(column int, kind infer.Kind, text []byte),
	end func(shape []byte, size int) error,
) error {
	in := bufio.NewReaderSize(io.NewSectionReader(t.file, 0, t.size), 1<<20)
	var row []byte
	for ctx.Err() == nil {
		size, err := binary.ReadUvarint(in)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || size > limits.FeatureBytes {
			return errDamaged
		}
		row = slices.Grow(row[:0], int(size))[:size]
		if _, err := io.ReadFull(in, row); err != nil {
			return errDamaged
		}
		shape, rest, ok := cutBytes(row)
		for ok && len(rest) > 0 {
			column, n := binary.Uvarint(rest)
			if n <= 0 || n == len(rest) || column >= uint64(len(t.Columns)) || infer.Kind(rest[n]) > infer.Nested {
				return errDamaged
			}
			kind := infer.Kind(rest[n])
			var text []byte
			text, rest, ok = cutBytes(rest[n+1:])
			value(int(column), kind, text)
		}
		if !ok {
			return errDamaged
		}
		if err := end(shape, len(row)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func cutBytes(data []byte) (value, rest []byte, ok bool) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, nil, false
	}
	return data[n : n+int(size)], data[n+int(size):], true
}

// wider has the types that values may force on a column in spite of its stated one.
var wider = map[string]string{"long": "double", "timestamp": "timestamptz"}

// start returns the column for a source's. It keeps a type that earlier values have forced on it.
func (c Column) start(opts rows.Options, previous infer.Previous) *infer.Column {
	was := columns.Find(opts.Previous, c.Name)
	if c.Type != "" && (was == nil || was.Type != wider[c.Type]) {
		previous = infer.NewPrevious([]columns.Field{{Name: c.Name, Type: c.Type}})
	}
	return previous.Declaring(opts.Declared).Column(c.Name)
}

func (t *table) describe(ctx context.Context, opts rows.Options) error {
	previous := infer.NewPrevious(opts.Previous)
	seen, spellings := make([]*infer.Column, len(t.Columns)), make([]string, len(t.Columns))
	for i, c := range t.Columns {
		seen[i], spellings[i] = c.start(opts, previous), c.Name
	}
	row := 1
	observe := func(column int, kind infer.Kind, text []byte) { seen[column].Observe(kind, text, row) }
	if err := t.walk(ctx, observe, func([]byte, int) error { row++; return nil }); err != nil {
		return err
	}

	// Services write numbers with a decimal point, so none with a comma is taken for one.
	habits := infer.Habits{Delimiter: ";"}
	habits.Show(infer.Point)
	previous.Respell(spellings)
	var names rows.Names
	fields := make([]arrow.Field, len(t.Columns))
	t.types = make([]*infer.Type, len(t.Columns))
	for i, c := range t.Columns {
		name := names.Take(cmp.Or(spellings[i], "unnamed"))
		if name != spellings[i] {
			opts.Notef("the attribute %q is in column %q, as each needs a name of its own", c.Name, name)
		}
		fields[i] = arrow.Field{Name: name, Type: arrow.BinaryTypes.Binary, Nullable: true}
		if c.Type != "binary" {
			t.types[i] = seen[i].Decide(name, habits, opts)
			fields[i].Type = t.types[i].Arrow
			t.description.Settle(name, t.types[i].Settled)
		}
		t.description.Explain(name, columns.NewMeaning(c.Description, ""))
	}
	t.description.Schema = arrow.NewSchema(fields, nil)
	if t.Spatial || len(fields) == 0 {
		t.description.SetColumns(fields, &names)
		t.description.CRS = t.CRS
	}
	return nil
}

func (t *table) Describe() rows.Description { return t.description }

func (t *table) Close() error { return t.file.Close() }

func (t *table) Read(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	batcher := rows.NewBatcher(t.description.Schema, emit)
	defer batcher.Release()
	builders := batcher.Fields()
	before, sound := 0, true // before counts the rows of the batch that are complete.
	value := func(column int, kind infer.Kind, text []byte) {
		switch {
		case builders[column].Len() > before: // The row names this column twice.
			sound = false
		case t.types[column] == nil:
			builders[column].(*array.BinaryBuilder).Append(text)
		case !t.types[column].Append(builders[column], kind, text):
			sound = false
		}
	}
	end := func(shape []byte, size int) error {
		if !sound {
			return rows.Invalidf("a feature has one attribute twice; have the service corrected")
		}
		if len(shape) > 0 && t.Swapped {
			_ = wkb.Swap(shape) // The publish reports a geometry that is not sound.
		}
		if len(shape) > 0 && t.description.Geometry != "" {
			builders[len(t.Columns)].(*array.BinaryBuilder).Append(shape)
		}
		for _, b := range builders {
			if b.Len() == before {
				b.AppendNull()
			}
		}
		err := batcher.EndRow(ctx, size)
		before = builders[0].Len()
		return err
	}
	if err := t.walk(ctx, value, end); err != nil {
		return err
	}
	return batcher.Flush(ctx)
}
