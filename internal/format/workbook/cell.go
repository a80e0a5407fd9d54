package workbook

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

// cell is the one that is being read.
type cell struct {
	typ                  string
	style                style
	value                []byte
	hasValue, hasFormula bool
}

var cellTypes = []string{"s", "n", "str", "inlineStr", "b", "e", "d"}

func (r *sheetReader) startCell() error {
	r.cell = cell{typ: "n", value: r.cell.value[:0]}
	if len(r.styles) > 0 {
		r.cell.style = r.styles[0]
	}
	column := r.column + 1
	for name, value := range r.attributes {
		switch string(name) {
		case "r":
			column, _ = parseReference(value)
		case "s":
			i, err := strconv.Atoi(string(value))
			if err == nil && i >= 0 && i < len(r.styles) {
				r.cell.style = r.styles[i]
			}
		case "t":
			i := slices.IndexFunc(cellTypes, func(t string) bool { return t == string(value) })
			if i < 0 {
				return fmt.Errorf("a cell has the type %.20q", value)
			}
			r.cell.typ = cellTypes[i]
		}
	}
	if column <= r.column || column > lastColumn {
		return fmt.Errorf("a cell is out of order, or past the limit of %d columns", lastColumn)
	}
	r.column = column
	return nil
}

func (r *sheetReader) readCell() error {
	if err := r.startCell(); err != nil {
		return err
	}
	c := &r.cell
	err := r.within(func() (err error) {
		switch {
		case r.opens("is"):
			c.typ, c.hasValue = "inlineStr", true
			c.value, err = r.appendString(c.value[:0])
		case !r.closing:
		case string(r.name) == "v" && len(c.value) == 0:
			c.value, err = r.appendText(c.value)
			c.hasValue = len(c.value) > 0 || c.typ == "str"
		case string(r.name) == "f":
			c.hasFormula = true
			r.grid.rest.Write(r.text)
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.keepCell()
}

func (r *sheetReader) keepCell() error {
	c, g := &r.cell, r.grid
	isZero := c.typ == "n" && string(c.value) == "0"
	if c.hasFormula && c.hasValue && !isZero {
		g.zerosAreUnknown = false
	}
	switch {
	case c.hasFormula && !c.hasValue:
		g.add(r.column, unknownKind, []byte("="))
	case len(c.value) == 0:
	case c.hasFormula && isZero && !c.style.date:
		g.add(r.column, zeroKind, c.value)
	case c.typ == "n":
		return r.keepNumber(bytes.TrimSpace(c.value))
	case c.typ == "s":
		text, err := r.strings.use(bytes.TrimSpace(c.value))
		g.add(r.column, textKind, text)
		return err
	case c.typ == "b":
		truth, err := strconv.ParseBool(string(bytes.TrimSpace(c.value)))
		g.add(r.column, textKind, strconv.AppendBool(r.spelled[:0], truth))
		return err
	case c.typ == "e":
		g.rest.Write(c.value)
		g.failures++
		if g.failures == 1 {
			g.firstFailure = cellName(r.column, r.row)
		}
	case c.typ == "d":
		r.keepMoment(c.value)
	default:
		g.add(r.column, textKind, c.value)
	}
	return nil
}

// isPlain reports whether a number has no digit to spare, as 5.1100000000000003 and 5.10 have, and no exponent.
func isPlain(number []byte) bool {
	const most = 17 // digits and a point
	number = bytes.TrimPrefix(number, []byte("-"))
	point := -1
	for i, c := range number {
		if c == '.' && point < 0 {
			point = i
		} else if c-'0' > 9 {
			return false
		}
	}
	if len(number) == 0 || len(number) > most || number[0] == '0' && point != 1 {
		return false
	}
	return point < 0 || point > 0 && number[len(number)-1] > '0'
}

// keepNumber spells a number as what its style says it is.
func (r *sheetReader) keepNumber(written []byte) error {
	s, g := r.cell.style, r.grid
	if s == (style{}) && isPlain(written) {
		g.add(r.column, numberKind, written)
		return nil
	}
	number, err := strconv.ParseFloat(string(written), 64)
	if err != nil {
		return fmt.Errorf("the number in cell %s is %.40q", cellName(r.column, r.row), written)
	}
	const longestSpan = 1e6 // days
	if s.elapsed && math.Abs(number) < longestSpan || s.clock && !s.date && math.Abs(number) < 1 {
		r.spelled = appendClock(r.spelled[:0], number)
		g.add(r.column, textKind, r.spelled)
		return nil
	}
	if s.date || s.clock {
		var isDate bool
		r.spelled, isDate = r.epoch.appendMoment(r.spelled[:0], number)
		if isDate {
			r.keepMoment(r.spelled)
			return nil
		}
	}
	size := math.Abs(number)
	switch {
	case s.digits > 0 && number >= 0 && number == math.Trunc(number) && size < 1e15:
		r.spelled = fmt.Appendf(r.spelled[:0], "%0*d", s.digits, int64(number))
		g.add(r.column, textKind, r.spelled)
		return nil
	case size >= 1<<53 && !bytes.ContainsAny(written, ".eE"): // It has more digits than a float64.
		r.spelled = append(r.spelled[:0], written...)
	case size == 0 || size > 1e-7 && size < 1e18:
		r.spelled = strconv.AppendFloat(r.spelled[:0], number, 'f', -1, 64)
	default:
		r.spelled = strconv.AppendFloat(r.spelled[:0], number, 'g', -1, 64)
	}
	g.add(r.column, numberKind, r.spelled)
	return nil
}

// keepMoment takes a date or a time in ISO 8601.
func (r *sheetReader) keepMoment(text []byte) {
	text = bytes.TrimSuffix(text, []byte("Z")) // A workbook has no zones.
	day, clock, _ := bytes.Cut(text, []byte("T"))
	switch {
	case len(day) != len(time.DateOnly) || day[4] != '-':
		r.grid.add(r.column, textKind, text)
	case r.cell.style.clock || len(bytes.Trim(clock, "0:.")) > 0:
		if len(clock) == 0 {
			text = append(text, midnight...)
		}
		r.grid.add(r.column, timeKind, text)
	default:
		r.grid.add(r.column, dateKind, day)
	}
}
