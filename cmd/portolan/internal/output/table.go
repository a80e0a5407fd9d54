package output

import (
	"strings"

	"github.com/mattn/go-runewidth"
)

// Table lines up cells in columns.
type Table struct {
	rows  []row
	right map[int]bool
}

type row struct {
	style Style
	cells []string
}

// NewTable starts a table, with its headings in capitals. One that ends in '>' is of a
// right-aligned column. With no headings there is no header row.
func NewTable(headings ...string) *Table {
	t := &Table{right: map[int]bool{}}
	cells := make([]string, len(headings))
	for i, heading := range headings {
		cells[i], t.right[i] = strings.CutSuffix(strings.ToUpper(heading), ">")
	}
	if len(cells) > 0 {
		t.Add(Bold, cells...)
	}
	return t
}

// Add adds a row. Each cell is shown on one line.
func (t *Table) Add(style Style, cells ...string) {
	for i, cell := range cells {
		cells[i] = inert(oneLine.Replace(cell))
	}
	t.rows = append(t.rows, row{style, cells})
}

// Table prints a table as the result.
func (p *Printer) Table(t *Table) {
	widths := map[int]int{}
	for _, r := range t.rows {
		for i, cell := range r.cells {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	for _, r := range t.rows {
		padded := make([]string, len(r.cells))
		for i, cell := range r.cells {
			if t.right[i] {
				padded[i] = runewidth.FillLeft(cell, widths[i])
			} else {
				padded[i] = runewidth.FillRight(cell, widths[i])
			}
		}
		p.line(p.paint(p.Out, r.style, strings.TrimRight(strings.Join(padded, "  "), " ")))
	}
}

// Clip shortens text to a width on the screen.
func Clip(text string, width int) string { return runewidth.Truncate(text, width, "...") }

var oneLine = strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ")
