// Package spool keeps rows on disk, with their values as text, until the types of their columns are
// known. The readers of JSON use that for their own scratch files. The rows of a service or a database
// wait in such a file until a publish opens it. None is ever stored, so the layout may change freely.
package spool

import (
	"encoding/json"
	"os"

	"portolan/internal/base/limits"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
)

// Extension ends the name of a file of fetched rows. It has the rows, then the [Header] as JSON, and then
// the header's length in eight bytes.
const Extension = ".portolan-rows"

// Column is what a source says of a column.
type Column struct {
	Name        string
	Type        string // It is as Iceberg spells it, or empty if the values must show it.
	Description string
}

// Header describes the rows.
type Header struct {
	Columns []Column
	Spatial bool
	CRS     crs.CRS
	Swapped bool // The rows have y before x.
}

// Value is a value as text, or the bytes of a binary one. A null has the kind [infer.Cell] and no text.
type Value struct {
	Name string
	Kind infer.Kind
	Text []byte
}

// IsNull reports whether there is no value.
func (v Value) IsNull() bool { return v.Kind == infer.Cell && len(v.Text) == 0 }

// Writer writes a file. Its header may change until Finish.
type Writer struct {
	Header
	Rows, Size int64

	file   *File
	byName map[string]int
}

// Create starts a file, or starts it again. The caller closes it.
func Create(path string) (*Writer, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &Writer{file: newFile(file), byName: map[string]int{}}, nil
}

// Declare adds a column unless there is one of its name, and returns its number.
func (w *Writer) Declare(c Column) int {
	number, known := w.byName[c.Name]
	if !known {
		number = len(w.Columns)
		w.Columns = append(w.Columns, c)
		w.byName[c.Name] = number
	}
	return number
}

// Add writes a row. shape is ISO WKB, or empty.
func (w *Writer) Add(values []Value, shape []byte) error {
	for i, v := range values {
		if i >= len(w.Columns) || w.Columns[i].Name != v.Name {
			i = w.Declare(Column{Name: v.Name})
		}
		if !v.IsNull() {
			w.file.Put(i, v.Kind, v.Text)
		}
	}
	size := len(w.file.values) + len(shape)
	w.Rows++
	w.Size += int64(size)
	switch {
	case len(w.Columns) > limits.Columns:
		return rows.Invalidf("it has more than the limit of %d columns; publish a view with fewer", limits.Columns)
	case size > limits.FeatureBytes:
		return rows.Invalidf("row %d is larger than the limit of %d MiB; leave it out with --where",
			w.Rows, limits.FeatureBytes>>20)
	}
	if err := w.file.EndRow(shape); err != nil {
		return err
	}
	return w.CheckSize()
}

// CheckSize refuses a Size past the limit.
func (w *Writer) CheckSize() error {
	if w.Size <= limits.SourceBytes {
		return nil
	}
	return rows.Invalidf("it is larger than the limit of %d GiB; publish it in parts with --where", limits.SourceBytes>>30)
}

// Finish writes the header.
func (w *Writer) Finish() error {
	header, err := json.Marshal(w.Header)
	if err != nil {
		return err
	}
	_, _ = w.file.out.Write(little.AppendUint64(header, uint64(len(header)))) // Flush returns its error.
	return w.file.out.Flush()
}

// Close closes the file.
func (w *Writer) Close() error { return w.file.Close() }
