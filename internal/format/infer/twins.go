package infer

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"math"

	"portolan/internal/base/limits"
)

// This file finds twins: values that differ as text and are the same as numbers, as the lots 12.1
// and 12.10 are.

// decimals follows how many decimals a column's numbers are written with.
type decimals struct {
	// written is indexed by how many decimals a number needs. It has one more than how many the last
	// such number was written with, or zero if there has been none.
	written [exactDigits + 1]uint8
	uneven  bool
}

func (d *decimals) add(n *number) {
	if n.traits&(exponent|nonFinite) != 0 {
		return
	}
	count := n.digits - n.whole
	needed := count
	for needed > 0 && n.text[len(n.text)-1-count+needed] == '0' {
		needed--
	}
	if needed >= len(d.written) {
		return
	}
	last := &d.written[needed]
	d.uneven = d.uneven || *last != 0 && *last != uint8(count+1)
	*last = uint8(count + 1)
}

// MayHaveTwins reports whether the column's values must also be given to [Twins.Observe].
// Few columns need that, because a program writes each number in one way.
func (c *Column) MayHaveTwins() bool {
	all := c.numbers[c.likeliest()]
	return !c.text && c.declared == "" && !c.pinned && !all.failed && (all.decimals.uneven || all.traits&rounded != 0)
}

// likeliest returns a notation in which the column can be read, preferring one that gives it fractions.
func (c *Column) likeliest() Notation {
	point, comma := c.numbers[Point], c.numbers[Comma]
	if point.failed || !comma.failed && point.traits&fraction == 0 {
		return Comma
	}
	return Point
}

// Twins compares the values of a file's columns. The zero value is ready for use.
type Twins struct {
	spellings map[columnValue]uint64
}

type columnValue struct {
	column *Column
	bits   uint64
}

var seed = maphash.MakeSeed()

// Observe takes account of a cell in a second pass over its column.
func (t *Twins) Observe(c *Column, cell []byte, line int) {
	n := &c.scratch
	cell = bytes.TrimSpace(cell)
	if c.twin != "" || len(cell) == 0 || !n.parse(cell, c.likeliest()) || n.traits&(exponent|nonFinite) != 0 {
		return
	}
	// A whole number that gains zeros in a column of numbers is no reason for a break.
	v := n.float()
	if c.wasNumber() && v == math.Trunc(v) {
		return
	}
	if t.spellings == nil {
		t.spellings = map[columnValue]uint64{}
	}
	key := columnValue{c, math.Float64bits(v)}
	spelling := maphash.Bytes(seed, n.text)
	first, seen := t.spellings[key]
	if seen && first != spelling {
		c.twin = fmt.Sprintf("%.40q on line %d", cell, line)
	}
	if !seen && len(t.spellings) < limits.ComparedNumbers {
		t.spellings[key] = spelling
	}
}
