package spool

import (
	"errors"
	"path/filepath"
	"testing"

	"portolan/internal/format/columns"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/geo/wkb"
	"portolan/internal/test/rowstest"
	"portolan/internal/test/testenv"
)

// fetch returns the table of what write gives a writer.
func fetch(t *testing.T, previous []columns.Field, write func(*Writer) error) (rowstest.Result, error) {
	path := filepath.Join(t.TempDir(), "a"+Extension)
	w, err := Create(path)
	testenv.Must(t, err)
	testenv.Must(t, write(w))
	testenv.Must(t, w.Finish())
	testenv.Must(t, w.Close())
	return rowstest.File(t, Open, path, rows.Options{Previous: previous})
}

func number(name, text string) Value {
	return Value{Name: name, Kind: infer.Number, Text: []byte(text)}
}

func TestRowsMayLackColumnsOrAddThem(t *testing.T) {
	got, err := fetch(t, nil, func(w *Writer) error {
		w.Spatial, w.Swapped = true, true
		w.Declare(Column{Name: "a", Type: "double"})
		point := wkb.AppendFloat(wkb.AppendFloat(wkb.AppendHeader(nil, wkb.Type{Kind: wkb.Point}), 1), 2)
		return errors.Join(w.Add([]Value{number("a", "1")}, nil), w.Add([]Value{number("A", "2")}, point))
	})
	testenv.Must(t, err)
	testenv.Equal(t, "table", got.String(), "a float64: 1|(null); A_2 int64: (null)|2; geometry binary: (null)|Point 2,1")
}

func TestAColumnThatValuesHaveWidenedStaysWide(t *testing.T) {
	for previous, want := range map[string]string{"double": "a float64: 1", "string": "a int64: 1"} {
		got, err := fetch(t, []columns.Field{{Name: "a", Type: previous}}, func(w *Writer) error {
			w.Declare(Column{Name: "a", Type: "long"})
			return w.Add([]Value{number("a", "1")}, nil)
		})
		testenv.Must(t, err)
		testenv.Equal(t, "after "+previous, got.String(), want)
	}
}
