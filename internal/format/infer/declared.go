package infer

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/internal/format/columns"
	"portolan/internal/format/moment"
)

// A column with a declared type leaves its reader as text, with all that the file shows of its
// spelling. A [Parser] then reads it, as it does the text of any other format.

// Marks are the marks for a missing value that a publisher has declared.
type Marks []string

// Has reports whether a value is one of the marks, apart from spaces around it.
func (m Marks) Has(v []byte) bool {
	for _, mark := range m {
		if string(bytes.TrimSpace(v)) == mark {
			return true
		}
	}
	return false
}

// declare takes account of a column's declaration.
func (c *Column) declare(d columns.Declaration) {
	c.marks, c.declared = d.Missing, d.Type
	switch {
	case d.Type == "":
	case d.Format == "" && isNumeric(d.Type): // Its values are observed as numbers, to learn their decimal mark.
		c.previous, c.scale = "double", -1
		c.text = false
	case d.Format == "" && IsMoment(d.Type) && d.Type != "time": // Likewise for the order of day and month.
		c.zonedBefore = c.previous == "timestamptz"
		c.previous, c.scale = "", -1
		c.text = false
	default:
		c.text = true
	}
}

// observeDeclared passes over a value that does not fit, so that the others still show their spelling.
func (c *Column) observeDeclared(kind Kind, v []byte) {
	v = bytes.TrimSpace(v)
	if isNumeric(c.declared) {
		n := &c.scratch
		if (n.parse(v, Point) || n.parse(v, Comma)) && c.admits(kind, n) {
			c.observeNumber(kind, v)
		}
		return
	}
	_, dayFirst := moment.Parse(v, moment.DayFirst)
	_, monthFirst := moment.Parse(v, moment.MonthFirst)
	if dayFirst || monthFirst {
		c.observeMoment(kind, v)
	}
}

// decideDeclared settles how a column with a declared type is spelled.
func (d *decision) decideDeclared() {
	d.Arrow = arrow.BinaryTypes.String
	switch {
	case d.text:
	case !isNumeric(d.declared):
		d.chooseOrder()
		d.Settled.Zoned = d.moments[d.order].zoned || d.count == 0 && d.zonedBefore
	case d.numbers[Point].failed && d.numbers[Comma].failed:
	case !d.chooseNotation():
		d.Settled.Spelling = columns.Mixed
	}
}
