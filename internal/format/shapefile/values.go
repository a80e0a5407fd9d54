package shapefile

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"portolan/internal/format/infer"
)

// wholePart returns a whole number without any ".00", and how many digits it has; none if
// the text is something else.
func wholePart(text []byte) (whole []byte, digits int) {
	for i, c := range text {
		switch {
		case c >= '0' && c <= '9':
			digits++
		case i == 0 && (c == '-' || c == '+'):
		case c == '.' && len(bytes.TrimLeft(text[i+1:], "0")) == 0:
			return text[:i], digits
		default:
			return nil, 0
		}
	}
	return text, digits
}

func parseReal(text []byte) (float64, error) {
	v, err := strconv.ParseFloat(string(text), 64)
	if err != nil { // Programs have written their locale's decimal comma.
		return strconv.ParseFloat(string(bytes.Replace(text, []byte(","), []byte("."), 1)), 64)
	}
	return v, nil
}

// trimText returns a cell without its padding, and whether it had none at its end.
func trimText(cell []byte) (text []byte, full bool) {
	end := len(cell)
	zero := bytes.IndexByte(cell, 0)
	if zero >= 0 {
		end = zero
	}
	const spaces = 0x2020202020202020
	for end >= 8 && little.Uint64(cell[end-8:]) == spaces {
		end -= 8
	}
	for end > 0 && cell[end-1] == ' ' {
		end--
	}
	start := 0
	for start < end && cell[start] == ' ' {
		start++
	}
	return cell[start:end], end == len(cell)
}

// trimNumber returns nothing for the ways to write a null.
func trimNumber(cell []byte) []byte {
	text, _ := trimText(bytes.TrimLeft(cell, "\x00"))
	if len(bytes.TrimLeft(text, "*")) == 0 || infer.Missing(text) {
		return nil
	}
	if bytes.IndexByte(text, '#') >= 0 { // Microsoft's C library prints what is no number as -1.#IND or 1.#QNAN.
		return nil
	}
	return text
}

func (d *dbf) appendValue(b array.Builder, f *field, cell []byte) error {
	switch f.kind {
	case textKind:
		text, full := trimText(cell)
		return d.appendText(b, text, full)
	case int32Kind, doubleKind, currencyKind, momentKind:
		return appendBinary(b, f.kind, cell)
	case wholeKind, wideKind, digitsKind, realKind, dateKind, logicalKind:
		return appendSpelled(b, f.kind, trimNumber(cell))
	case unknownKind:
		b.(*array.BinaryBuilder).Append(cell)
		return nil
	case spelledKind:
		text, err := d.text.decode(trimNumber(cell), false)
		if err == nil && !f.inferred.Append(b, infer.Cell, text) {
			return unreadable(text, "a date")
		}
		return err
	}
	return d.appendMemo(b, f.kind, cell)
}

func (d *dbf) appendText(b array.Builder, cell []byte, full bool) error {
	text, err := d.text.decode(cell, full)
	if len(text) == 0 {
		b.AppendNull()
	} else {
		b.(*array.StringBuilder).BinaryBuilder.Append(text)
	}
	return err
}

func unreadable(text []byte, what string) error {
	return fmt.Errorf("%.40q is not %s; %s", string(text), what, mend)
}

func appendSpelled(b array.Builder, k kind, text []byte) error {
	switch {
	case len(text) == 0:
		b.AppendNull()
	case k == dateKind:
		return appendDate(b.(*array.Date32Builder), text)
	case k == logicalKind:
		return appendLogical(b.(*array.BooleanBuilder), text)
	case appendNumber(b, k, text) != nil:
		return unreadable(text, "a number")
	}
	return nil
}

func appendNumber(b array.Builder, k kind, text []byte) error {
	if k == realKind {
		v, err := parseReal(text)
		b.(*array.Float64Builder).Append(v)
		return err
	}
	if k == digitsKind {
		_, err := parseReal(text)
		b.(*array.StringBuilder).BinaryBuilder.Append(text)
		return err
	}
	whole, digits := wholePart(text)
	if k == wholeKind {
		v, err := strconv.ParseInt(string(whole), 10, 64)
		b.(*array.Int64Builder).Append(v)
		return err
	}
	if digits == 0 {
		return strconv.ErrSyntax
	}
	var v decimal128.Num
	for _, c := range whole[len(whole)-digits:] {
		v = v.Mul(decimal128.FromU64(10)).Add(decimal128.FromU64(uint64(c - '0')))
	}
	if whole[0] == '-' {
		v = v.Negate()
	}
	b.(*array.Decimal128Builder).Append(v)
	return nil
}

// observeDate takes account of a value in a date field that has room for more than a date.
func (f *field) observeDate(text []byte, record int) {
	if f.values == nil {
		return
	}
	isISO := len(text) == len(time.DateOnly) && text[4] == '-'
	f.irregular = f.irregular || len(text) > len("YYYYMMDD") && !isISO
	f.values.Observe(infer.Cell, text, record)
}

func appendDate(b *array.Date32Builder, text []byte) error {
	digits := text
	if len(text) == len(time.DateOnly) && text[4] == '-' && text[7] == '-' {
		digits = bytes.ReplaceAll(text, []byte("-"), nil)
	}
	n, err := strconv.Atoi(string(digits))
	if err == nil && n == 0 {
		b.AppendNull()
		return nil
	}
	month, day := time.Month(n/100%100), n%100
	date := time.Date(n/10000, month, day, 0, 0, 0, 0, time.UTC)
	_, m, d := date.Date()
	if err != nil || len(digits) != len("YYYYMMDD") || m != month || d != day {
		return unreadable(text, "a date")
	}
	b.Append(arrow.Date32(date.Unix() / secondsPerDay))
	return nil
}

func appendLogical(b *array.BooleanBuilder, text []byte) error {
	switch text[0] {
	case 'T', 't', 'Y', 'y', '1':
		b.Append(true)
	case 'F', 'f', 'N', 'n', '0':
		b.Append(false)
	case '?':
		b.AppendNull()
	default:
		return unreadable(text, "true or false")
	}
	return nil
}

const secondsPerDay = 24 * 60 * 60

func appendBinary(b array.Builder, k kind, cell []byte) error {
	const julianEpoch, lastJulianDay = 2440588, 5373484 // These are 1970-01-01 and 9999-12-31.
	switch {
	case string(cell) == "        ", k == momentKind && little.Uint32(cell) == 0:
		b.AppendNull()
	case k == int32Kind:
		b.(*array.Int64Builder).Append(int64(int32(little.Uint32(cell))))
	case k == doubleKind:
		b.(*array.Float64Builder).Append(float(cell))
	case k == currencyKind:
		b.(*array.Decimal128Builder).Append(decimal128.FromI64(int64(little.Uint64(cell))))
	default:
		day, millis := int64(little.Uint32(cell)), int64(little.Uint32(cell[4:]))
		if day > lastJulianDay || millis > secondsPerDay*1000 {
			return unreadable(cell, "a date and time")
		}
		b.(*array.TimestampBuilder).Append(arrow.Timestamp(((day-julianEpoch)*secondsPerDay*1000 + millis) * 1000))
	}
	return nil
}
