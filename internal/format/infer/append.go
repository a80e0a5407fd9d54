package infer

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/format/columns"
	"portolan/internal/format/moment"
	"portolan/internal/format/rows"
)

// Type is a column's type, and the way its values are spelled.
type Type struct {
	Arrow   arrow.DataType
	Settled columns.Settled

	nulls    Marks
	notation Notation
	order    moment.Order
	parsed   number
}

// Field returns a column of the type, and records in d what is settled of it.
func (t *Type) Field(name string, d *rows.Description) arrow.Field {
	d.Settle(name, t.Settled)
	return arrow.Field{Name: name, Type: t.Arrow, Nullable: true}
}

// Append adds a value to a builder of the type. It returns false if the type does not
// hold it, which cannot be so for a value that was observed.
func (t *Type) Append(builder array.Builder, kind Kind, v []byte) (ok bool) {
	if t.nulls.Has(v) {
		builder.AppendNull()
		return true
	}
	texts, isText := builder.(*array.StringBuilder)
	if isText && (len(v) > 0 || kind != Cell) {
		texts.BinaryBuilder.Append(v)
		return true
	}
	v = bytes.TrimSpace(v)
	if isNothing(kind, v) && !t.keepsNaN(v) {
		builder.AppendNull()
		return true
	}
	var m moment.Moment
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		var value bool
		value, ok = parseBoolean(v, true)
		b.Append(value)
	case *array.Date32Builder:
		m, ok = moment.Parse(v, t.order)
		b.Append(arrow.Date32(m.Days()))
	case *array.TimestampBuilder:
		m, ok = moment.Parse(v, t.order)
		b.Append(arrow.Timestamp(m.Micros))
	case *array.Time64Builder:
		m, ok = moment.ParseClock(v)
		b.Append(arrow.Time64(m.Micros))
	default:
		ok = t.parsed.parse(v, t.notation) && t.appendNumber(builder)
	}
	return ok
}

// keepsNaN reports whether a mark for a missing value is NaN, in a type that has such a value.
func (t *Type) keepsNaN(mark []byte) bool {
	return arrow.IsFloating(t.Arrow.ID()) && bytes.EqualFold(mark, []byte("NaN"))
}

func (t *Type) appendNumber(builder array.Builder) bool {
	switch b := builder.(type) {
	case *array.Float64Builder:
		b.Append(t.parsed.float())
		return true
	case *array.Float32Builder:
		b.Append(float32(t.parsed.float()))
		return true
	case *array.Int64Builder:
		v, ok := t.parsed.integer()
		b.Append(v)
		return ok
	case *array.Int32Builder:
		v, ok := t.parsed.integer()
		b.Append(int32(v))
		return ok && v == int64(int32(v))
	case *array.Decimal128Builder:
		v, _, ok := t.parsed.scaled(int(t.Arrow.(*arrow.Decimal128Type).Scale))
		b.Append(v)
		return ok
	}
	return false
}
