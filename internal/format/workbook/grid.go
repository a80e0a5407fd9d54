package workbook

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"os"
	"slices"

	"portolan/internal/base/limits"
	"portolan/internal/format/csv"
	"portolan/internal/format/rows"
)

// kind is what a cell holds.
type kind byte

const (
	textKind kind = iota
	numberKind
	dateKind
	timeKind    // a date with a time
	unknownKind // a formula without a result
	zeroKind    // a formula whose result is zero, which may only stand in for one
)

// merge is a range of several rows that show the value of its first cell.
type merge struct {
	column, top, bottom int
	kind                kind
	text                []byte
}

// column is what the cells of one have shown.
type column struct {
	used      bool
	fractions bool // some of its numbers have one; whole ones prove nothing of the decimal mark in its texts
	place     int  // among those that are used
	timed     int  // the most cells in a row in which this one has a time
}

// grid keeps a sheet's cells in a scratch file, as they are read more than once. A row there is its
// number and its size, and then for each cell its column, kind, size and text.
type grid struct {
	file *os.File
	out  *bufio.Writer
	in   *bufio.Reader
	size int64 // of what has been written, or read since the last Rewind
	room int64

	columns              []column
	rows, width, fullest int
	merges               []merge
	zerosAreUnknown      bool

	failures     int // counts the cells that hold an error
	firstFailure string
	rest         hash.Hash // of what the sheet holds beside its values

	// These fields describe the current row.
	stored   []byte
	filled   int
	timed    []int
	row      csv.Row
	spelled  []byte
	upcoming []merge // those that start in this row or later
	active   []merge
}

const rowHeader, cellHeader = 8, 7

var little = binary.LittleEndian

func newGrid(scratch string, room int64) (*grid, error) {
	file, err := os.CreateTemp(scratch, "sheet-")
	if err != nil {
		return nil, err
	}
	const buffer = 64 << 10
	g := &grid{file: file, out: bufio.NewWriterSize(file, buffer), in: bufio.NewReaderSize(file, buffer), room: room}
	g.rest, g.stored = sha256.New(), make([]byte, rowHeader)
	return g, nil
}

func (g *grid) close() error { return errors.Join(g.file.Close(), os.Remove(g.file.Name())) }

// add appends a cell to the current row.
func (g *grid) add(at int, k kind, text []byte) {
	if len(text) == 0 || len(g.stored) > limits.FeatureBytes { // endRow refuses such a row.
		return
	}
	for len(g.columns) <= at {
		g.columns = append(g.columns, column{})
	}
	if len(bytes.TrimSpace(text)) > 0 {
		g.columns[at].used = true
		g.filled++
	}
	if k == numberKind && !g.columns[at].fractions && bytes.ContainsAny(text, ".e") {
		g.columns[at].fractions = true
	}
	if k == timeKind {
		g.timed = append(g.timed, at)
	}
	g.stored = append(little.AppendUint16(g.stored, uint16(at)), byte(k))
	g.stored = append(little.AppendUint32(g.stored, uint32(len(text))), text...)
}

func (g *grid) endRow(number int) error {
	for _, at := range g.timed {
		g.columns[at].timed = max(g.columns[at].timed, g.filled)
	}
	stored, filled := g.stored, g.filled
	g.stored, g.timed = g.stored[:rowHeader], g.timed[:0]
	g.filled, g.fullest = 0, max(g.fullest, filled)
	if len(stored) > limits.FeatureBytes {
		return rows.Invalidf("the row is larger than the limit of %d MiB; shorten it", limits.FeatureBytes>>20)
	}
	if filled == 0 {
		return nil
	}
	g.rows++
	little.PutUint32(stored, uint32(number))
	little.PutUint32(stored[4:], uint32(len(stored)-rowHeader))
	if _, err := g.out.Write(stored); err != nil {
		return err
	}
	return g.spend(len(stored))
}

// spend bounds the bytes of all cells, since many can refer to one long text.
func (g *grid) spend(bytes int) error {
	g.size += int64(bytes)
	if g.size <= g.room {
		return nil
	}
	return rows.Invalidf("its cells take more than %d MiB, the limit for a workbook of its size; save it as CSV",
		g.room>>20)
}

// finish ends writing. Columns that have nothing in them are left out.
func (g *grid) finish() error {
	for i := range g.columns {
		if g.columns[i].used {
			g.columns[i].place = g.width
			g.width++
		}
	}
	if g.rows*g.width > limits.SheetCells {
		return rows.Invalidf("its %d rows and %d columns make more than the limit of %d cells; split it",
			g.rows, g.width, limits.SheetCells)
	}
	g.merges = slices.DeleteFunc(g.merges, func(m merge) bool { return !g.has(m.column) })
	slices.SortFunc(g.merges, func(a, b merge) int { return a.top - b.top })
	g.row = csv.Row{Cells: make([][]byte, g.width), Numeric: make([]bool, g.width)}
	return g.out.Flush()
}

func (g *grid) has(at int) bool { return at < len(g.columns) && g.columns[at].used }

// Rewind implements [csv.Grid].
func (g *grid) Rewind() error {
	_, err := g.file.Seek(0, io.SeekStart)
	g.in.Reset(g.file)
	g.upcoming, g.active = g.merges, g.active[:0]
	g.size = 0
	return err
}

// Next implements [csv.Grid].
func (g *grid) Next() (csv.Row, error) {
	if _, err := io.ReadFull(g.in, g.stored[:rowHeader]); err != nil {
		return csv.Row{}, err
	}
	number, size := int(little.Uint32(g.stored)), int(little.Uint32(g.stored[4:]))
	g.stored = slices.Grow(g.stored[:0], size)[:size]
	if _, err := io.ReadFull(g.in, g.stored); err != nil {
		return csv.Row{}, err
	}
	clear(g.row.Cells)
	clear(g.row.Numeric)
	g.row.Number, g.row.Fault = number, nil
	g.spelled = g.spelled[:0]
	g.active = slices.DeleteFunc(g.active, func(m merge) bool { return m.bottom < number })
	for _, m := range g.active {
		g.show(m.column, m.kind, m.text)
		size += cellHeader + len(m.text)
	}
	starting := g.startMerges(number)
	for rest := g.stored; len(rest) > 0; {
		at, k := int(little.Uint16(rest)), kind(rest[2])
		text := rest[cellHeader : cellHeader+little.Uint32(rest[3:])]
		rest = rest[cellHeader+len(text):]
		g.show(at, k, text)
		if bottom, starts := starting[at]; starts {
			g.active = append(g.active, merge{column: at, bottom: bottom, kind: k, text: slices.Clone(text)})
		}
	}
	return g.row, g.spend(size)
}

// startMerges returns the last row of each range that starts in a row, by its column.
func (g *grid) startMerges(number int) (bottoms map[int]int) {
	for ; len(g.upcoming) > 0 && g.upcoming[0].top <= number; g.upcoming = g.upcoming[1:] {
		if bottoms == nil {
			bottoms = map[int]int{}
		}
		m := g.upcoming[0]
		if m.top == number {
			bottoms[m.column] = m.bottom
		}
	}
	return bottoms
}

// show puts a cell in the current row.
func (g *grid) show(at int, k kind, text []byte) {
	c := g.columns[at]
	if !c.used {
		return
	}
	// Among times, a date is one at midnight. A time in a title, whose row has few cells, does not count.
	if k == dateKind && 2*c.timed > g.fullest {
		start := len(g.spelled)
		g.spelled = append(append(g.spelled, text...), midnight...)
		text = g.spelled[start:]
	}
	if (k == unknownKind || k == zeroKind && g.zerosAreUnknown) && g.row.Fault == nil {
		g.row.Fault = rows.Invalidf("the formula in cell %s has not been worked out; "+
			"open the workbook in a spreadsheet program, and save it", cellName(at, g.row.Number))
	}
	g.row.Cells[c.place], g.row.Numeric[c.place] = text, c.fractions && (k == numberKind || k == zeroKind)
}
