package workbook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
)

// No sheet is larger than this.
const (
	lastRow    = 1 << 20
	lastColumn = 1 << 14
)

// sheetReader copies the cells of a sheet to a grid.
type sheetReader struct {
	*book
	*markup
	grid *grid

	row, column int
	cell        cell
	spelled     []byte
}

// readSheet returns a grid of at most so many rows, which the caller closes.
func (b *book) readSheet(ctx context.Context, s *sheet, most int, scratch string) (*grid, error) {
	m, err := openMarkup(ctx, s.part)
	if err != nil {
		return nil, s.explain(damaged(err))
	}
	defer m.Close()
	g, err := newGrid(scratch, b.room)
	if err != nil {
		return nil, err
	}
	g.zerosAreUnknown = b.recalculates
	r := sheetReader{book: b, markup: m, grid: g}
	for err == nil && (g.rows < most || most == lastRow) {
		err = r.step()
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = g.finish()
	} else if r.row > 0 {
		err = fmt.Errorf("at row %d, %w", r.row, err)
	}
	if err != nil {
		return nil, errors.Join(s.explain(damaged(err)), g.close())
	}
	return g, nil
}

func (r *sheetReader) step() error {
	if err := r.next(); err != nil {
		return err
	}
	const inSheetData = 3
	if r.opens("row") && r.depth == inSheetData {
		return r.readRow()
	}
	if r.opens("mergeCell") {
		if err := r.merge(r.attribute("ref")); err != nil {
			return err
		}
	}
	// Where the cursor was, and how far the cells go, say nothing more.
	if !r.opens("selection") && !r.opens("sheetView") && !r.opens("dimension") {
		r.grid.rest.Write(r.text)
		r.grid.rest.Write(r.tag)
	}
	return nil
}

func (r *sheetReader) merge(reference []byte) error {
	first, last, _ := bytes.Cut(reference, []byte(":"))
	column, top := parseReference(first)
	_, bottom := parseReference(last)
	if column == 0 || top == 0 || bottom <= top {
		return nil
	}
	if len(r.grid.merges) >= limits.MergedRanges {
		return rows.Invalidf("it has more than the limit of %d merged ranges; save the sheet as CSV", limits.MergedRanges)
	}
	r.grid.merges = append(r.grid.merges, merge{column: column, top: top, bottom: bottom})
	return nil
}

// parseReference reads one such as B7 or 7. What is absent is zero, and what is too large stays so.
func parseReference(text []byte) (column, row int) {
	for _, c := range text {
		letter := c&^0x20 - 'A'
		if letter < 26 {
			column = min(column*26+int(letter)+1, lastColumn+1)
		} else if digit := c - '0'; digit < 10 {
			row = min(row*10+int(digit), lastRow+1)
		}
	}
	return column, row
}

func (r *sheetReader) readRow() error {
	_, row := parseReference(r.attribute("r"))
	if row == 0 {
		row = r.row + 1
	}
	if row <= r.row || row > lastRow {
		return fmt.Errorf("the next row is out of order, or past the limit of %d", lastRow)
	}
	r.row, r.column = row, 0
	err := r.within(func() error {
		if r.opens("c") {
			return r.readCell()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.grid.endRow(row)
}

// cellName returns a reference such as B7.
func cellName(column, row int) string {
	name := strconv.Itoa(row)
	for ; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}
