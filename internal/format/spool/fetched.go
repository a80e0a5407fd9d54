package spool

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"

	"portolan/internal/format/columns"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/geo/wkb"
)

// Layers names the one layer of fetched rows. Being a layer is what keeps the file itself from being stored.
func Layers(context.Context, string, rows.Options) ([]string, error) { return []string{"rows"}, nil }

// Open reads all that a [Writer] wrote, to see whether the values have the types that their source states.
func Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	t, err := open(ctx, newFile(file), opts)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return t, nil
}

func open(ctx context.Context, f *File, opts rows.Options) (*Table, error) {
	header, err := f.readHeader()
	if err != nil {
		return nil, err
	}
	previous := infer.NewPrevious(opts.Previous)
	attributes := make([]Attribute, len(header.Columns))
	for i, c := range header.Columns {
		attributes[i] = Attribute{c, c.start(previous, opts.Declared)}
	}
	row := 0
	err = f.each(len(attributes), func(values []entry, _ []byte, _ int) error {
		row++
		for _, v := range values {
			attributes[v.column].Values.Observe(v.kind, v.text, row)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	t := NewTable(f, len(attributes))
	t.AddAll(attributes, header.Spatial, header.CRS, infer.PointHabits(), opts)
	if header.Swapped {
		t.Shape = swapped
	}
	return t, nil
}

// readHeader also learns where the rows end.
func (f *File) readHeader() (header Header, _ error) {
	var length uint64
	end, err := f.file.Seek(-8, io.SeekEnd)
	if err != nil || binary.Read(f.file, little, &length) != nil || length > uint64(end) {
		return header, errDamaged
	}
	f.size = end - int64(length)
	if json.NewDecoder(io.NewSectionReader(f.file, f.size, int64(length))).Decode(&header) != nil {
		return header, errDamaged
	}
	return header, nil
}

// wider has the types that values may force on a column in spite of its stated one.
var wider = map[string]string{"long": "double", "timestamp": "timestamptz"}

// start begins with the type that the source states, unless earlier values have forced a wider one on the column.
func (c Column) start(previous infer.Previous, declared columns.Declarations) *infer.Column {
	wasWidened := wider[c.Type] != "" && previous.TypeOf(c.Name) == wider[c.Type]
	if c.Type != "" && !wasWidened {
		previous = infer.NewPrevious([]columns.Field{{Name: c.Name, Type: c.Type}})
	}
	return previous.Declaring(declared).Column(c.Name)
}

func swapped(shape []byte) ([]byte, error) {
	if len(shape) > 0 {
		_ = wkb.Swap(shape) // The publish reports a geometry that is not sound.
	}
	return shape, nil
}
