package infer

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"portolan/internal/format/columns"
	"portolan/internal/format/moment"
)

// Value is a value of a declared type. That type says which of its fields is set.
type Value struct {
	Null    bool
	Whole   int64 // an integer, a boolean, a date's days or a time's microseconds
	Float   float64
	Decimal decimal128.Num
}

// Parser reads text as a declared type. Where a value could be read in two ways, it goes by the
// declared format, by what the file's reader settled, or by the values before it.
type Parser struct {
	to               string
	precision, scale int
	layout           *moment.Layout
	spelling         string
	parsed, other    number
}

// These errors complete a sentence about a value.
var (
	ErrMisfit = errors.New("does not fit")

	errOrder = errors.New("may have the day or the month first; declare the column's format, such as DD/MM/YYYY")
	errMark  = errors.New("may have decimals or thousands; declare the column's format, as 1234.5 or 1234,5")
	errZone  = errors.New("has a zone, and the column has none; declare the type timestamptz")
)

// NewParser returns a parser for a primitive type other than string, as Iceberg spells it.
func NewParser(to, format string, settled columns.Settled) (*Parser, error) {
	p := &Parser{to: to, spelling: settled.Spelling}
	p.precision, p.scale, _ = columns.ParseDecimal(to)
	switch {
	case format == "":
	case IsMoment(to):
		layout, err := moment.NewLayout(format)
		if err != nil {
			return nil, err
		}
		if layout.Dated == (to == "time") {
			return nil, fmt.Errorf("the format %.40q does not suit that type; change one of them", format)
		}
		p.layout = &layout
	case isNumeric(to) && IsNumberFormat(format):
		p.spelling = markNames[strings.IndexByte(".,", format[strings.LastIndexAny(format, ".,")])]
	default:
		return nil, fmt.Errorf("the format %.40q does not suit that type; change one of them", format)
	}
	return p, nil
}

// IsNumberFormat reports whether a format is a number that shows a decimal mark, such as 1234,5 or #,##0.00.
func IsNumberFormat(format string) bool {
	return strings.ContainsAny(format, ".,") && strings.Trim(format, "0123456789#., ") == ""
}

// IsMoment reports whether a type, as Iceberg spells it, is one of dates or times.
func IsMoment(kind string) bool { return kind == "date" || strings.HasPrefix(kind, "time") }

func isNumeric(kind string) bool {
	return kind == "int" || kind == "long" || kind == "float" || kind == "double" || strings.HasPrefix(kind, "decimal")
}

// Parse reads a value. A blank one, and a usual mark for a missing one, are null.
func (p *Parser) Parse(text []byte) (Value, error) {
	text = bytes.TrimSpace(text)
	keepsNaN := (p.to == "float" || p.to == "double") && bytes.EqualFold(text, []byte("NaN"))
	switch {
	case isNothing(Cell, text) && !keepsNaN:
		return Value{Null: true}, nil
	case IsMoment(p.to):
		return p.parseMoment(text)
	case p.to != "boolean":
		return p.parseNumber(text)
	}
	truth, ok := parseBoolean(text, true)
	if truth {
		return Value{Whole: 1}, nil
	}
	return Value{}, misfitUnless(ok)
}

func misfitUnless(fits bool) error {
	if !fits {
		return ErrMisfit
	}
	return nil
}

func (p *Parser) parseNumber(text []byte) (v Value, _ error) {
	if err := p.readNumber(withLeadingMinus(text)); err != nil {
		return v, err
	}
	n := &p.parsed
	n.measure()
	var ok bool
	switch p.to {
	case "int", "long":
		v.Whole, ok = n.integer()
		ok = ok && (p.to == "long" || v.Whole >= math.MinInt32 && v.Whole <= math.MaxInt32)
	case "float":
		v.Float, ok = n.float(), n.fitsFloat32()
	case "double":
		v.Float, ok = n.float(), n.traits&notFloat64 == 0
	default:
		var digits int
		v.Decimal, digits, ok = n.scaled(p.scale)
		ok = ok && digits <= p.precision && n.traits&nonFinite == 0
	}
	return v, misfitUnless(ok)
}

// withLeadingMinus respells a number that is negative as accountants write it: (12.5) or 12.5-.
// Only a declaration makes those numbers, since they may as well be a remark or an open range.
func withLeadingMinus(text []byte) []byte {
	digits, trailing := bytes.CutSuffix(text, []byte("-"))
	if len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')' {
		digits, trailing = text[1:len(text)-1], true
	}
	if !trailing {
		return text
	}
	return append([]byte("-"), digits...)
}

// readNumber parses a number in the column's notation. The first one with a mark settles that.
func (p *Parser) readNumber(text []byte) error {
	for notation, name := range markNames {
		if p.spelling == name {
			return misfitUnless(p.parsed.parse(text, Notation(notation)))
		}
	}
	point, comma := p.parsed.parse(text, Point), p.other.parse(text, Comma)
	switch {
	case !point && !comma:
		return ErrMisfit
	case !point:
		p.parsed, p.other = p.other, p.parsed
		p.spelling = markNames[Comma]
	case p.parsed.traits&(fraction|grouped) == 0:
	case comma && (p.parsed.traits&grouped != 0 || p.spelling == columns.Mixed):
		return errMark
	default:
		p.spelling = markNames[Point]
	}
	return nil
}

func (p *Parser) parseMoment(text []byte) (Value, error) {
	m, err := p.readMoment(text)
	switch {
	case err != nil:
		return Value{}, err
	case p.to == "date":
		return Value{Whole: int64(m.Days())}, misfitUnless(m.IsMidnight() && !m.TooFine)
	case p.to == "timestamp" && m.Zoned:
		return Value{}, errZone
	}
	return Value{Whole: m.Micros}, misfitUnless(!m.TooFine && m.Zoned == (p.to == "timestamptz"))
}

// readMoment parses a date in the column's order. The first one that has only one reading settles that.
func (p *Parser) readMoment(text []byte) (moment.Moment, error) {
	var m moment.Moment
	var ok bool
	switch {
	case p.layout != nil:
		m, ok = p.layout.Parse(text)
	case p.to == "time":
		m, ok = moment.ParseClock(text)
	case p.spelling == orderNames[moment.DayFirst]:
		m, ok = moment.Parse(text, moment.DayFirst)
	case p.spelling == orderNames[moment.MonthFirst]:
		m, ok = moment.Parse(text, moment.MonthFirst)
	default:
		return p.readInEitherOrder(text)
	}
	return m, misfitUnless(ok)
}

func (p *Parser) readInEitherOrder(text []byte) (moment.Moment, error) {
	dayFirst, day := moment.Parse(text, moment.DayFirst)
	monthFirst, month := moment.Parse(text, moment.MonthFirst)
	switch {
	case day && month && dayFirst.Ordered:
		return dayFirst, errOrder
	case day && month:
		return dayFirst, nil
	case day:
		p.spelling = orderNames[moment.DayFirst]
		return dayFirst, nil
	case month:
		p.spelling = orderNames[moment.MonthFirst]
		return monthFirst, nil
	}
	return dayFirst, ErrMisfit
}
