package infer

import (
	"fmt"
	"regexp"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/internal/format/columns"
	"portolan/internal/format/moment"
	"portolan/internal/format/rows"
)

var accountedNegative = regexp.MustCompile(`^(\([\d.,]+\)|[\d.,]+-)$`)

// decision is the choice of one column's type.
type decision struct {
	*Column
	Type
	habits   Habits
	truncate bool
	remark   string
}

// Decide returns the type of the column with that name, and notes what the choice assumed.
func (c *Column) Decide(name string, habits Habits, opts rows.Options) *Type {
	d := decision{Column: c, habits: habits, truncate: opts.TruncateNanos}
	d.nulls = c.marks
	if c.declared != "" {
		d.decideDeclared()
		return &d.Type
	}
	kind := d.choose()
	d.Arrow = rows.ArrowType(kind)
	if d.Arrow == nil || kind == "string" {
		d.Arrow = arrow.BinaryTypes.String
		d.Settled = columns.Settled{Untyped: c.count == 0 && c.previous == ""}
	} else if c.mark != "" && !d.keepsNaN([]byte(c.mark)) {
		opts.Notef("column %q has marks such as %q, which were read as null", name, c.mark)
	}
	if d.remark != "" {
		opts.Notef("column %q %s", name, d.remark)
	}
	return &d.Type
}

// choose returns the type as Iceberg spells it. That of an empty column is its previous one, whatever that is.
func (d *decision) choose() string {
	switch {
	case d.count == 0 && d.previous == "binary" && d.missing > 0:
		return "string"
	case d.count == 0:
		return d.previous
	case d.text:
		if d.misfitLine > 0 && d.previous != "" {
			d.remark = fmt.Sprintf("is text, because line %d has %q", d.misfitLine, d.misfit)
		} else if d.numbers[d.likeliest()].traits&fraction != 0 || accountedNegative.MatchString(d.misfit) {
			d.remark = fmt.Sprintf("is text, because line %d has %q; if it should not be, declare its type, "+
				"or that value as missing", d.misfitLine, d.misfit)
		}
		return "string"
	case !d.notBoolean:
		return "boolean"
	case !d.numbers[Point].failed || !d.numbers[Comma].failed:
		if !d.chooseNotation() || !d.acceptTwins() {
			return "string"
		}
		return d.chooseNumber(d.numbers[d.notation])
	case d.tooFine && !d.truncate:
		d.remark = "is text, because its times are finer than a microsecond; give --truncate-nanos to store them as times"
		return "string"
	case !d.notClock:
		return "time"
	}
	return d.chooseMoment()
}

// chooseNotation settles the decimal mark, and reports whether that is clear.
func (d *decision) chooseNotation() bool {
	point, comma := d.numbers[Point], d.numbers[Comma]
	if point.failed {
		d.notation = Comma
	}
	sample, ok := d.numbers[d.notation].sample, true
	switch {
	case sample == "":
		if mark, known := d.habits.mark(); known {
			d.Settled.Spelling = markNames[mark]
		}
		return true
	case d.pinned, !d.kinds[Cell]:
	case d.kinds[Number] && point.traits&grouped != 0: // A workbook's own numbers do not show what a comma in its text is.
		ok = point.proven
	case !point.failed && !comma.failed:
		mark := Point
		if point.traits&grouped != 0 {
			mark = Comma
		}
		d.notation, ok = d.habits.Settle(mark)
		if !ok && d.settled.Spelling == markNames[mark] {
			d.notation, ok = mark, true
		}
		ok = ok && point.traits&comma.traits&grouped == 0
	default: // 1,2 may be a list, 12.1 a code, and 10.100.200.101 an address.
		ok = d.habits.allows(d.notation) || d.wasWrittenIn(d.notation)
	}
	if d.kinds[Cell] {
		d.Settled.Spelling = markNames[d.notation]
	}
	if !ok {
		d.remark = fmt.Sprintf("is text, because it is not clear what number %q is; "+
			"save it with a decimal point and no thousands separators, with commas between cells", sample)
	} else if d.numbers[d.notation].traits&grouped != 0 {
		d.remark = fmt.Sprintf("was read with %q between thousands", ",."[d.notation:d.notation+1])
	}
	return ok
}

// wasWrittenIn reports whether the column had fractions before, and none with the other mark.
func (d *decision) wasWrittenIn(notation Notation) bool {
	hadFractions := d.previous == "double" || d.previous == "float" || d.scale > 0
	return hadFractions && d.settled.Spelling != markNames[1-notation]
}

// acceptTwins reports whether numbers would keep the column's values apart, or need not.
func (d *decision) acceptTwins() bool {
	if d.twin == "" || d.numbers[d.notation].traits&fraction == 0 {
		return true
	}
	if d.settled.Uneven {
		d.Settled.Uneven = true
		return true
	}
	d.remark = fmt.Sprintf("is text, because %s and an earlier value would become the same number; "+
		"if they are the same, write them alike", d.twin)
	return false
}

// chooseOrder goes by the column's own dates, or else by its earlier exports.
func (d *decision) chooseOrder() (known bool) {
	for order, name := range orderNames {
		other := 1 - order
		recalled := d.settled.Spelling == name && !d.habits.changed[other] && !d.moments[order].failed
		if d.moments[other].failed || recalled {
			d.order, d.Settled.Spelling = moment.Order(order), name
			return true
		}
	}
	return false
}

func (d *decision) chooseNumber(all numbers) string {
	has := func(t trait) bool { return all.traits&t != 0 }
	was := d.wasNumber()
	mayBeCodes := has(codeLike) && !has(fraction) && d.previous != "double" && d.previous != "float"
	switch {
	case mayBeCodes, !was && d.kinds[Cell] && (!has(finite) || has(spaced) && !has(fraction)):
		d.remark = ""
		return "string"
	case was && !has(notPrevious) && d.scale >= 0:
		return columns.Decimal(max(d.precision, all.digits), d.scale)
	case was && !has(notPrevious) && d.previous == "int" && all.digits > 0:
		return "long"
	case was && !has(notPrevious) && d.previous != "double":
		return d.previous
	case !has(notInt64) && (has(notFloat64) || d.previous != "double" && d.previous != "float"):
		return "long"
	case has(notFloat64), !was && !has(fraction|exponent|nonFinite):
		d.remark = "is text, because some of its numbers have more digits than a number column holds"
		return "string"
	case has(rounded):
		d.remark = fmt.Sprintf("has numbers of more than %d digits, which were rounded to float64", doubleDigits)
	}
	return "double"
}

func (d *decision) chooseMoment() string {
	known := d.chooseOrder()
	all := d.moments[d.order]
	switch {
	case all.ordered && !known:
		d.remark = fmt.Sprintf("is text, because %q may have the day or the month first; "+
			"write dates as YYYY-MM-DD to store them as dates", all.sample)
	case all.zoned && (all.local || all.dates):
		d.remark = "is text, because only some of its times have a zone"
	case all.zoned:
		return "timestamptz"
	case d.previous == "timestamp":
		return "timestamp"
	case !all.local, d.previous == "date" && !all.hours:
		return "date"
	case !all.dates:
		return "timestamp"
	default:
		d.remark = "is text, because only some of its dates have a time"
	}
	return "string"
}
