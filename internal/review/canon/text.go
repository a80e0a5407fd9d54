package canon

import (
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"portolan/internal/format/columns"
)

// Text returns a value for people to read, or "" if it is null.
func Text(v Value, f *columns.Field) string { return string(appendText(nil, v, f)) }

// appendText appends nested values as JSON, times as RFC 3339 (with no zone if their type
// has none), decimals exactly, and binary and geometry as hex.
func appendText(out []byte, v Value, f *columns.Field) []byte {
	const clock, secondsPerDay = "15:04:05.999999", 86400
	if v == nil {
		return out
	}
	switch f.Type {
	case "string", Retyped:
		return append(out, v...)
	case "boolean":
		return strconv.AppendBool(out, v[0] != 0)
	case "int", "long":
		return appendInteger(out, v.Int())
	case "float", "double":
		size := math.Abs(v.Float())
		if size >= 1e21 || (size < 1e-6 && size > 0) {
			return appendNumber(out, v, f, 'e')
		}
		return appendNumber(out, v, f, 'f')
	case "date":
		return time.Unix(v.Int()*secondsPerDay, 0).UTC().AppendFormat(out, time.DateOnly)
	case "time":
		return time.UnixMicro(v.Int()).UTC().AppendFormat(out, clock)
	case "timestamp":
		return time.UnixMicro(v.Int()).UTC().AppendFormat(out, time.DateOnly+"T"+clock)
	case "timestamptz":
		return time.UnixMicro(v.Int()).UTC().AppendFormat(out, time.RFC3339Nano)
	case "uuid":
		return append(out, uuid.UUID(v).String()...)
	case columns.Struct, columns.List, columns.Map:
		return AppendJSON(out, v, f)
	}
	if scale, decimal := scaleOf(f.Type); decimal {
		n := new(big.Int).SetBytes(v)
		if v[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 8*decimalBytes))
		}
		return appendScaled(out, n.Append(nil, 10), scale)
	}
	return hex.AppendEncode(out, v)
}

func appendInteger(out []byte, n int64) []byte { return strconv.AppendInt(out, n, 10) }

func appendNumber(out []byte, v Value, f *columns.Field, format byte) []byte {
	if f.Type == "float" {
		return strconv.AppendFloat(out, v.Float(), format, -1, 32)
	}
	return strconv.AppendFloat(out, v.Float(), format, -1, 64)
}

// appendScaled appends an integer's digits with the last so many after a point.
func appendScaled(out, integer []byte, scale int) []byte {
	if integer[0] == '-' {
		out = append(out, '-')
		integer = integer[1:]
	}
	if scale <= 0 {
		return append(out, integer...)
	}
	padded := strings.Repeat("0", max(0, scale+1-len(integer))) + string(integer)
	point := len(padded) - scale
	return append(append(append(out, padded[:point]...), '.'), padded[point:]...)
}

// AppendJSON appends a value as JSON. A map is an object. What JSON has no type for,
// NaN and the infinities included, is a string of its text.
func AppendJSON(out []byte, v Value, f *columns.Field) []byte {
	if v == nil {
		return append(out, "null"...)
	}
	_, decimal := scaleOf(f.Type)
	finite := widest(f.Type) == "double" && math.Abs(v.Float()) <= math.MaxFloat64
	switch {
	case nested(f):
		return appendNested(out, v, f)
	case f.Type == "string":
		return AppendQuoted(out, v)
	case decimal, finite, f.Type == "boolean", widest(f.Type) == "long":
		return appendText(out, v, f)
	}
	return AppendQuoted(out, appendText(nil, v, f))
}

func appendNested(out []byte, v Value, f *columns.Field) []byte {
	brackets := "{}"
	if f.Type == columns.List {
		brackets = "[]"
	}
	out = append(out, brackets[0])
	for i := 0; len(v) > 0; i++ {
		if i > 0 {
			out = append(out, ',')
		}
		var part Value
		part, v = Cut(v)
		child := &f.Children[len(f.Children)-1]
		switch f.Type {
		case columns.Struct:
			child = &f.Children[i]
			out = append(AppendQuoted(out, child.Name), ':')
		case columns.Map:
			out = append(AppendQuoted(out, appendText(nil, part, &f.Children[0])), ':')
			part, v = Cut(v)
		}
		out = AppendJSON(out, part, child)
	}
	return append(out, brackets[1])
}

// AppendQuoted appends UTF-8 as a JSON string.
func AppendQuoted[T ~[]byte | ~string](out []byte, text T) []byte {
	out = append(out, '"')
	for i := range len(text) {
		c := text[i]
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '\n':
			out = append(out, `\n`...)
		case c < ' ':
			out = hex.AppendEncode(append(out, `\u00`...), []byte{c})
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
