package csv

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/rows"
)

// This file reads cells that another format has already split, by the same rules as delimited text.

// Row is one row of cells. A number is written with a decimal point, and a date as in ISO 8601.
type Row struct {
	Number  int // from 1
	Cells   [][]byte
	Numeric []bool // by cell: it is stored as a number, so a point in it is a decimal one
	Fault   error  // refuses the file, unless the row is only a title or a footer
}

func (r Row) record() record {
	size := 0
	for _, cell := range r.Cells {
		size += len(cell)
	}
	return record{cells: r.Cells, numeric: r.Numeric, fault: r.Fault, line: r.Number, size: size, ended: true}
}

// Grid is rows of one width, none of them blank, that can be read several times.
type Grid interface {
	// Rewind goes back to the first row.
	Rewind() error
	// Next returns a row that is valid until the next call, or io.EOF.
	Next() (Row, error)
}

// gridDelimiter gives a grid the habits of a file with semicolons, where one column's decimal point
// does not prove that another's comma is between thousands.
const gridDelimiter = ";"

type gridCursor struct {
	ctx     context.Context
	grid    Grid
	current record
}

func (c *gridCursor) next() (*record, error) {
	row, err := c.grid.Next()
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	c.current = row.record()
	if row.Number%sampleRows == 0 {
		err = c.ctx.Err()
	}
	return &c.current, err
}

func (c *gridCursor) Close() error { return nil }

// OpenGrid is Open for a grid, which must last until the table has been read.
func OpenGrid(ctx context.Context, grid Grid, opts rows.Options) (rows.Table, error) {
	l, err := sniffGrid(ctx, grid, opts)
	if err != nil {
		return nil, err
	}
	t, err := newTable(ctx, l, noteInRows(opts), func(ctx context.Context) (cursor, error) {
		return &gridCursor{ctx: ctx, grid: grid}, grid.Rewind()
	})
	return t, errorInRows(err)
}

// Locate returns the error that OpenGrid would give for a grid's first rows. It is a
// [rows.ErrNotData] if they have no geometry.
func Locate(ctx context.Context, grid Grid, opts rows.Options) error {
	_, err := sniffGrid(ctx, grid, opts)
	return err
}

func sniffGrid(ctx context.Context, grid Grid, opts rows.Options) (*layout, error) {
	if err := grid.Rewind(); err != nil {
		return nil, err
	}
	l := &layout{delimiter: gridDelimiter}
	all := gridCursor{ctx: ctx, grid: grid}
	for size := 0; l.needsSample(size); {
		r, err := all.next()
		if err != nil {
			return nil, err
		}
		if r == nil {
			break
		}
		l.sample = append(l.sample, r.clone())
		l.width = len(r.cells)
		size += r.size + len(r.cells)
	}
	l.findHeader(opts)
	if l.header == nil {
		return nil, rows.NotDataf("it is empty")
	}
	for l.place.found() && len(l.sample) > 0 && l.repeatsHeader(l.sample[0]) {
		l.titles = append(l.titles, l.header)
		l.header, l.sample = l.sample[0], l.sample[1:]
	}
	return l, errorInRows(l.unclear)
}

// repeatsHeader reports whether a row names the geometry again, as the lower row of a merged header does.
func (l *layout) repeatsHeader(r *record) bool {
	return !slices.ContainsFunc(l.place.axes, func(i int) bool { return !bytes.Equal(r.cell(i), l.header.cell(i)) })
}

var lineNumber = regexp.MustCompile(`\bline (\d)`)

// inRows words a message for a file that has rows, and no lines or delimiter.
func inRows(message string) string {
	return lineNumber.ReplaceAllString(strings.TrimSuffix(message, ", and --delimiter"), "row $1")
}

func errorInRows(err error) error {
	if errors.Is(err, backend.ErrInvalid) {
		return fault.Errorf(backend.ErrInvalid, "%s", inRows(err.Error()))
	}
	return err
}

func noteInRows(opts rows.Options) rows.Options {
	worded := opts
	worded.Note = func(note string) { opts.Notef("%s", inRows(note)) }
	return worded
}
