package rowstest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/backend"
	"portolan/internal/format/rows"
	"portolan/internal/geo/wkb"
	"portolan/internal/test/testenv"
)

// This file serves the tests of binary formats.

// Features is all that a table gave, with its geometries apart.
type Features struct {
	rows.Description
	Values     map[string][]string // as text, by column
	Geometries [][]byte
	Notes      string
}

// Read is for formats in which a fault may show only once the rows are read.
func Read(t testing.TB, open rows.Opener, path string, opts rows.Options) (r Features, err error) {
	opts.Note = func(note string) { r.Notes += note + "\n" }
	table, err := open(t.Context(), path, opts)
	if err != nil {
		return r, err
	}
	defer func() { testenv.Must(t, table.Close()) }()
	r.Description, r.Values = table.Describe(), map[string][]string{}
	err = table.Read(t.Context(), func(batch arrow.RecordBatch) error {
		last := int(batch.NumCols()) - 1
		for row := range int(batch.NumRows()) {
			for i, column := range batch.Columns()[:last] {
				r.Values[batch.ColumnName(i)] = append(r.Values[batch.ColumnName(i)], column.ValueStr(row))
			}
			r.Geometries = append(r.Geometries, batch.Column(last).(*array.Binary).Value(row))
		}
		return nil
	})
	r.Description = table.Describe()
	return r, err
}

// Spell gives a geometry's type and the X and Y of its paths, with "-" before a hole.
func Spell(t testing.TB, geometry []byte) string {
	if len(geometry) == 0 {
		return "null"
	}
	var text string
	walker := wkb.Walker{Curves: true, Visit: func(p *wkb.Path) {
		var numbers []float64
		for i := range p.Len() {
			x, y := p.XY(i)
			numbers = append(numbers, x, y)
		}
		text += " "
		if p.Hole {
			text += "-"
		}
		text += fmt.Sprint(numbers)
	}}
	kind, err := walker.Walk(geometry)
	testenv.Must(t, err)
	return kind.String() + text
}

// CheckSound is what must hold for any input.
func CheckSound(t *testing.T, r Features, err error) {
	if err != nil && !errors.Is(err, rows.ErrNotData) {
		testenv.Fails(t, err, backend.ErrInvalid, "")
	}
	for _, geometry := range r.Geometries {
		if len(geometry) > 0 {
			_, err := (&wkb.Walker{Curves: true, Visit: func(*wkb.Path) {}}).Walk(geometry)
			testenv.Must(t, err)
		}
	}
	for name, values := range r.Values {
		testenv.Equal(t, "valid UTF-8", utf8.ValidString(name+strings.Join(values, " ")), true)
	}
}

// Pack lays values end to end; an int takes 32 bits.
func Pack(order binary.ByteOrder, values ...any) (out []byte) {
	for _, v := range values {
		if n, ok := v.(int); ok {
			v = int32(n)
		}
		var err error
		out, err = binary.Append(out, order, v)
		if err != nil {
			panic(err)
		}
	}
	return out
}
