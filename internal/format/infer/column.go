// Package infer gives the columns of a text format their types, from all their values.
package infer

import (
	"bytes"
	"fmt"
	"math"

	"portolan/internal/format/columns"
	"portolan/internal/format/moment"
)

// Kind is what a format says about a value. Nulls have no kind, and are not observed.
type Kind uint8

// These are the kinds. All but Cell are JSON's.
const (
	Cell   Kind = iota // text that may spell anything
	String             // text that is not a number, but may be a date
	Number
	Boolean
	Nested // an object or an array, as JSON text
)

// Column gathers what all the values of a column have in common.
type Column struct {
	previous         string // its type in the current version, as Iceberg spells it
	precision, scale int    // of that type; the scale is -1 if it is not a decimal

	settled columns.Settled // by the earlier versions

	declared    string // its declared type, if it has one
	marks       Marks
	zonedBefore bool

	count   int
	missing int    // values that are null unless the column is text
	mark    string // the first of those that is not blank
	twin    string // a value that is another's number in another spelling
	kinds   [Nested + 1]bool
	numbers [2]numbers // by Notation
	moments [2]moments // by order
	scratch number

	notBoolean, notClock bool // a value has ruled out that type
	tooFine              bool // a time has digits below a microsecond
	pinned               bool // its notation is known from its meaning, as that of a coordinate is

	text       bool   // nothing else holds its values
	misfit     string // the value that made it so
	misfitLine int
	fitted     bool // others preceded that value
}

// numbers is what the values have in common, read as numbers in one notation.
type numbers struct {
	failed bool
	traits trait // of any value
	digits int   // the most that a value has at the previous scale; for integers, positive if an int32 is too small
	sample string
	proven bool // a value has both marks, which shows what each is

	decimals decimals
}

// moments is what the values have in common, read as dates in one order of day and month.
type moments struct {
	failed                              bool
	dates, local, zoned, hours, ordered bool // hours: a time that is not midnight
	sample                              string
}

// newColumn starts a column whose type in the current version, if any, is previous.
func newColumn(previous string) *Column {
	c := &Column{previous: previous, scale: -1, text: previous == "string", notClock: previous != "time"}
	if precision, scale, ok := columns.ParseDecimal(previous); ok {
		c.precision, c.scale = precision, scale
	}
	return c
}

// Empty reports whether the column has had no value.
func (c *Column) Empty() bool { return c.count+c.missing == 0 }

// Misfits reports whether the value on a line made text of a column that had held something else.
func (c *Column) Misfits(line int) bool {
	return c.misfitLine == line && (c.fitted || c.previous != "")
}

// Observe takes account of a value. A blank cell is null, and says nothing.
func (c *Column) Observe(kind Kind, v []byte, line int) {
	if kind == Cell {
		v = bytes.TrimSpace(v)
		if len(v) == 0 {
			return
		}
	}
	if c.text {
		c.count++
		return
	}
	if c.marks.Has(v) {
		c.missing++
		return
	}
	if isNothing(kind, v) {
		c.missing++
		if c.mark == "" {
			c.mark = string(bytes.TrimSpace(v))
		}
		return
	}
	c.count++
	c.kinds[kind] = true
	if c.declared != "" {
		c.observeDeclared(kind, v)
		return
	}
	c.text = kind == Nested
	if !c.text {
		c.observeBoolean(kind, v)
		c.observeNumber(kind, v)
		c.observeMoment(kind, v)
		c.text = c.notBoolean && c.notClock && c.numbers[Point].failed && c.numbers[Comma].failed &&
			c.moments[moment.DayFirst].failed && c.moments[moment.MonthFirst].failed
	}
	if c.text {
		c.misfit, c.misfitLine = fmt.Sprintf("%.40s", v), line
		c.fitted = c.count > 1
	}
}

var truths = [...]string{"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"}

// parseBoolean reads true and false, and if loose is set their other spellings.
func parseBoolean(v []byte, loose bool) (value, ok bool) {
	for i, word := range truths {
		if (i < 2 || loose) && bytes.EqualFold(v, []byte(word)) {
			return i%2 == 1, true
		}
	}
	return false, false
}

func (c *Column) observeBoolean(kind Kind, v []byte) {
	if !c.notBoolean {
		was := c.previous == "boolean"
		_, ok := parseBoolean(v, was)
		c.notBoolean = !ok || kind == String && !was
	}
}

func (c *Column) wasNumber() bool { return isNumeric(c.previous) }

func (c *Column) observeNumber(kind Kind, v []byte) {
	if kind != Cell {
		c.numbers[Comma].failed = true
	}
	n, parsed := &c.scratch, false
	for notation := range c.numbers {
		all := &c.numbers[notation]
		if all.failed {
			continue
		}
		// Digits alone are the same in both notations.
		if !parsed || n.traits&(fraction|grouped) != 0 {
			parsed = n.parse(v, Notation(notation)) && c.admits(kind, n)
			if !parsed {
				all.failed = true
				continue
			}
			n.measure()
		}
		if kind == Number {
			n.traits &^= codeLike
		}
		if !c.fitsPrevious(n, all) {
			n.traits |= notPrevious
		}
		if all.sample == "" && n.traits&(fraction|grouped) != 0 {
			all.sample = fmt.Sprintf("%.40s", v)
		}
		all.traits |= n.traits
		all.proven = all.proven || n.traits&(fraction|grouped) == fraction|grouped
		all.decimals.add(n)
	}
}

func (c *Column) admits(kind Kind, n *number) bool {
	if kind == String { // A JSON string is a number only where the column has held numbers, and if it is a plain one.
		return c.wasNumber() && n.traits&(padded|grouped|spaced|typeset|codeLike) == 0
	}
	return n.traits&padded == 0
}

// fitsPrevious reports whether the previous type, or a wider one of its family, holds n.
func (c *Column) fitsPrevious(n *number, all *numbers) bool {
	switch {
	case c.previous == "int" || c.previous == "long":
		v, ok := n.integer()
		if v < math.MinInt32 || v > math.MaxInt32 {
			all.digits = decimalDigits
		}
		return ok
	case c.previous == "float":
		return n.fitsFloat32()
	case c.scale >= 0:
		_, digits, ok := n.scaled(c.scale)
		all.digits = max(all.digits, digits)
		return ok
	}
	return true
}

func (c *Column) observeMoment(kind Kind, v []byte) {
	if !c.notClock {
		m, ok := moment.ParseClock(v)
		c.notClock = !ok
		c.tooFine = c.tooFine || ok && m.TooFine
	}
	var m moment.Moment
	var ok bool
	for order := range c.moments {
		all := &c.moments[order]
		if all.failed {
			continue
		}
		if !ok || m.Ordered {
			m, ok = moment.Parse(v, moment.Order(order))
		}
		all.failed = !ok
		if all.failed {
			continue
		}
		if m.Ordered && !all.ordered {
			all.ordered, all.sample = true, fmt.Sprintf("%.40s", v)
		}
		all.dates = all.dates || !m.Timed
		all.local = all.local || m.Timed && !m.Zoned
		all.zoned = all.zoned || m.Zoned
		all.hours = all.hours || !m.IsMidnight()
		c.tooFine = c.tooFine || m.TooFine
	}
}
