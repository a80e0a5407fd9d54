// Package spool holds the rows of a service or a database in a temporary file, until a publish reads
// them. No such file is ever stored, so its layout may change freely.
//
// The file has the rows, then the header as JSON, then the header's length in eight bytes. A row is its
// length, its geometry, and each value after its column's number and its kind. Lengths are varints.
package spool

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"os"

	"portolan/internal/base/limits"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
)

// Extension ends the name of such a file.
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

	file   *os.File
	out    *bufio.Writer
	byName map[string]int
	row    []byte
}

// Create starts a file, or starts it again. The caller closes it.
func Create(path string) (*Writer, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &Writer{file: file, out: bufio.NewWriterSize(file, 1<<20), byName: map[string]int{}}, nil
}

// Declare adds a column unless there is one of its name, and returns its number.
func (w *Writer) Declare(c Column) int {
	number, known := w.byName[c.Name]
	if !known {
		number = len(w.Columns)
		w.Columns, w.byName[c.Name] = append(w.Columns, c), number
	}
	return number
}

// Add writes a row. shape is ISO WKB, or empty.
func (w *Writer) Add(values []Value, shape []byte) error {
	w.row = appendBytes(w.row[:0], shape)
	for i, v := range values {
		if i >= len(w.Columns) || w.Columns[i].Name != v.Name {
			i = w.Declare(Column{Name: v.Name})
		}
		if !v.IsNull() {
			w.row = appendBytes(append(binary.AppendUvarint(w.row, uint64(i)), byte(v.Kind)), v.Text)
		}
	}
	w.Rows, w.Size = w.Rows+1, w.Size+int64(len(w.row))
	switch {
	case len(w.Columns) > limits.Columns:
		return rows.Invalidf("it has more than the limit of %d columns; publish a view with fewer", limits.Columns)
	case len(w.row) > limits.FeatureBytes:
		return rows.Invalidf("row %d is larger than the limit of %d MiB; leave it out with --where",
			w.Rows, limits.FeatureBytes>>20)
	}
	_, _ = w.out.Write(binary.AppendUvarint(w.out.AvailableBuffer(), uint64(len(w.row)))) // The next write fails too.
	if _, err := w.out.Write(w.row); err != nil {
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

func appendBytes(out, data []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(data))), data...)
}

// Finish writes the header.
func (w *Writer) Finish() error {
	header, err := json.Marshal(w.Header)
	if err != nil {
		return err
	}
	_, _ = w.out.Write(binary.LittleEndian.AppendUint64(header, uint64(len(header)))) // Flush returns its error.
	return w.out.Flush()
}

// Close closes the file.
func (w *Writer) Close() error { return w.file.Close() }
