package infer

import (
	"portolan/internal/format/columns"
	"portolan/internal/format/moment"
)

// These are the values of [columns.Settled.Spelling].
var (
	markNames  = [...]string{Point: "decimal point", Comma: "decimal comma"}
	orderNames = [...]string{moment.DayFirst: "day first", moment.MonthFirst: "month first"}
)

// marks says which decimal marks some evidence shows.
type marks [2]bool

// only returns the mark, if just one is shown.
func (m marks) only() (Notation, bool) {
	if m[Comma] {
		return Comma, !m[Point]
	}
	return Point, m[Point]
}

// Habits is what a whole file, and the exports before it, show of how numbers and dates are written.
type Habits struct {
	Delimiter string // It is empty for a format that has none.

	sure    marks   // These are shown by coordinates, which cannot be codes or lists.
	shown   marks   // These are shown by any column.
	earlier marks   // These were settled by earlier exports.
	changed [2]bool // A column proves this order of day and month, and had not settled on it.
}

// PointHabits returns those of a format that writes numbers with a decimal point, as XML and services
// do. No value with a comma is then taken for a number.
func PointHabits() Habits {
	habits := Habits{Delimiter: ";"}
	habits.Show(Point)
	return habits
}

// Recall takes account of the decimal marks that earlier exports settled.
func (h *Habits) Recall(previous []columns.Field) {
	for _, f := range previous {
		for mark, name := range markNames {
			h.earlier[mark] = h.earlier[mark] || f.Settled.Spelling == name || f.Settled.Spelling == columns.Mixed
		}
	}
}

// Learn takes account of a column that can be read in only one way.
func (h *Habits) Learn(c *Column) {
	if c.text {
		return
	}
	for notation, all := range c.numbers {
		if !all.failed && c.numbers[1-notation].failed && all.traits&fraction != 0 {
			h.shown[notation] = true
		}
	}
	for order, all := range c.moments {
		if !all.failed && c.moments[1-order].failed && c.settled.Spelling != orderNames[order] {
			h.changed[order] = true
		}
	}
}

// Show records that the file's coordinates have a decimal mark.
func (h *Habits) Show(notation Notation) { h.sure[notation], h.shown[notation] = true, true }

// mark returns the file's decimal mark, if that is clear.
func (h Habits) mark() (Notation, bool) {
	if h.sure != (marks{}) {
		return h.sure.only()
	}
	// Where commas part the cells, one between digits is more likely that of a list, and a
	// habit of decimal commas counts only if the file still shows it.
	if h.Delimiter == "," {
		if h.shown == (marks{Comma: true}) {
			return Comma, h.earlier == h.shown
		}
		return Point, h.shown[Point] || h.earlier == marks{Point: true}
	}
	if h.shown != (marks{}) {
		return h.shown.only()
	}
	return h.earlier.only()
}

// Settle chooses between the readings of numbers such as 1.234 or 1,234, which have that mark.
func (h Habits) Settle(written Notation) (_ Notation, ok bool) {
	mark, known := h.mark()
	if !known {
		commas := marks{Comma: true}
		return Point, written == Point && h.Delimiter != ";" && h.shown != commas && h.earlier != commas
	}
	// Among semicolons, coordinates with points do not prove that a comma is between thousands.
	doubtful := mark == Point && written == Comma && h.Delimiter == ";" && h.earlier != marks{Point: true}
	return mark, !doubtful
}

// allows reports whether the rest of the file lets a column have the only mark that it can have.
func (h Habits) allows(mark Notation) bool {
	if h.sure[mark] || mark == Point && h.Delimiter != ";" && !h.sure[Comma] {
		return true
	}
	usual, known := h.mark()
	return known && usual == mark
}

// Pin makes a column take a notation that is known from its meaning.
func (c *Column) Pin(notation Notation) {
	if !c.numbers[notation].failed {
		c.numbers[1-notation].failed, c.pinned = true, true
	}
}
