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
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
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
	for size := 0; len(l.sample) < sampleRows && (size < sampleBytes || len(l.sample) < 3); {
		r, err := all.next()
		if err != nil {
			return nil, err
		}
		if r == nil {
			break
		}
		l.sample, l.width = append(l.sample, r.clone()), len(r.cells)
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

// NamesShape reports whether a column is named as one of geometries would be.
func NamesShape(name string) bool { return slices.Contains(shapeNames, squash([]byte(name))) }

// FindCoordinates returns the two columns whose names are the likeliest to be those of coordinates.
func FindCoordinates(names []string) (x, y string, found bool) {
	header := new(record)
	for _, name := range names {
		header.cells = append(header.cells, []byte(name))
	}
	all := pairs(header, nil, rows.Options{})
	if len(all) == 0 {
		return "", "", false
	}
	return names[all[0].axes[0]], names[all[0].axes[1]], true
}

// Placer makes geometries of the cells that the options name: x and y, or the one of --geometry.
// Give it every row with Observe, then call Settle, and then give it every row again with Shape.
type Placer struct {
	positions *positions
	opts      rows.Options
}

// NewPlacer returns a Placer for rows that have only those cells.
func NewPlacer(opts rows.Options) (*Placer, error) {
	header := new(record)
	for _, name := range asked(opts) {
		header.cells = append(header.cells, []byte(name))
	}
	place, err := locate(header, nil, opts)
	s := newSurvey(&layout{place: place, header: header}, opts)
	return &Placer{positions: s.positions, opts: noteInRows(opts)}, errorInRows(err)
}

// Observe checks a row.
func (p *Placer) Observe(row Row) error {
	r := row.record()
	return errorInRows(p.positions.observe(&r))
}

// Settle returns the CRS that the rows declare or suggest.
func (p *Placer) Settle() (crs.CRS, error) {
	if p.positions.isPair() {
		if err := p.positions.settle(&infer.Habits{Delimiter: gridDelimiter}, p.opts); err != nil {
			return crs.CRS{}, err
		}
	}
	system, err := p.positions.crs(p.opts)
	return system, errorInRows(err)
}

// Shape returns a row's geometry, or nothing. It is valid until the next call.
func (p *Placer) Shape(row Row) ([]byte, error) {
	r := row.record()
	shape, err := p.positions.shape(&r)
	return shape, errorInRows(err)
}
