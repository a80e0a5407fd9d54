package spool

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
)

const (
	bufferBytes = 256 << 10
	rowHeader   = 8
	valueHeader = 9
)

var (
	little     = binary.LittleEndian
	errDamaged = rows.Invalidf("its rows cannot be read back from their scratch file; try again")
)

// File is rows on disk. A row is the sizes of its values and of its geometry, and then both. A value
// is its column's number, its kind, its size and its text. Each number takes four bytes.
type File struct {
	file      *os.File
	out       *bufio.Writer
	size      int64 // of the rows
	temporary bool
	values    []byte // of the row that is being written
}

func newFile(file *os.File) *File {
	return &File{file: file, out: bufio.NewWriterSize(file, bufferBytes)}
}

// Temporary starts a file in a folder. Close removes it.
func Temporary(folder string) (*File, error) {
	file, err := os.CreateTemp(folder, "rows-")
	if err != nil {
		return nil, err
	}
	f := newFile(file)
	f.temporary = true
	return f, nil
}

// Put adds a value that is not null to the current row.
func (f *File) Put(column int, kind infer.Kind, text []byte) {
	f.values = append(little.AppendUint32(f.values, uint32(column)), byte(kind))
	f.values = append(little.AppendUint32(f.values, uint32(len(text))), text...)
}

// EndRow writes the current row with its geometry, which may be empty.
func (f *File) EndRow(shape []byte) error {
	header := little.AppendUint32(f.out.AvailableBuffer(), uint32(len(f.values)))
	header = little.AppendUint32(header, uint32(len(shape)))
	_, _ = f.out.Write(header) // After one write has failed, so do the next.
	_, _ = f.out.Write(f.values)
	_, err := f.out.Write(shape)
	f.size += int64(rowHeader + len(f.values) + len(shape))
	f.values = f.values[:0]
	return err
}

// Close closes the file.
func (f *File) Close() error {
	err := f.file.Close()
	if f.temporary {
		return errors.Join(err, os.Remove(f.file.Name()))
	}
	return err
}

// entry is a value as it is read back.
type entry struct {
	column int
	kind   infer.Kind
	text   []byte
}

// each visits the rows, which have so many columns. What visit is given lasts only for the call.
func (f *File) each(columns int, visit func(values []entry, shape []byte, size int) error) error {
	if err := f.out.Flush(); err != nil {
		return err
	}
	in := &rows.File{SectionReader: io.NewSectionReader(f.file, 0, f.size)}
	var values []entry
	for at := int64(0); at < f.size; {
		header, err := in.At(at, rowHeader)
		if err != nil {
			return err
		}
		split := int64(little.Uint32(header))
		size := split + int64(little.Uint32(header[4:]))
		if at+rowHeader+size > f.size {
			return errDamaged
		}
		row, err := in.At(at+rowHeader, size)
		if err != nil {
			return err
		}
		at += rowHeader + size
		values, err = appendEntries(values[:0], row[:split], columns)
		if err != nil {
			return err
		}
		if err := visit(values, row[split:], len(row)); err != nil {
			return err
		}
	}
	return nil
}

func appendEntries(values []entry, data []byte, columns int) ([]entry, error) {
	for len(data) > 0 {
		if len(data) < valueHeader {
			return nil, errDamaged
		}
		column, kind := int(little.Uint32(data)), infer.Kind(data[4])
		end := valueHeader + int(little.Uint32(data[5:]))
		if column >= columns || kind > infer.Nested || end > len(data) {
			return nil, errDamaged
		}
		values = append(values, entry{column, kind, data[valueHeader:end]})
		data = data[end:]
	}
	return values, nil
}
