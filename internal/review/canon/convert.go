package canon

import (
	"bytes"
	"fmt"
	"slices"

	"portolan/internal/format/columns"
)

// Retyped is a type that any value converts to: its text, with no zeros at the end of a
// fraction. If its field has a Unit, a duration is first put in seconds.
const Retyped = "retyped"

// Alike reports whether two types differ by no more than width, leaving their parts aside.
func Alike(a, b *columns.Field) bool {
	scaleA, decimalA := scaleOf(a.Type)
	scaleB, decimalB := scaleOf(b.Type)
	if decimalA && decimalB {
		return scaleA == scaleB
	}
	return widest(a.Type) == widest(b.Type) && a.Unit == b.Unit
}

// Family names a field's type as far as its values' bytes depend on it. Fields that are [Alike] in
// all their parts have the same.
func Family(f *columns.Field) string {
	if scale, decimal := scaleOf(f.Type); decimal {
		return fmt.Sprintf("decimal(%d)", scale)
	}
	family := widest(f.Type)
	for i, child := range f.Children {
		family += fmt.Sprintf("<%q %s>", child.Name, Family(&f.Children[i]))
	}
	return family
}

func widest(kind string) string {
	switch kind {
	case "int":
		return "long"
	case "float":
		return "double"
	}
	return kind
}

// fits reports whether a Converter can make the one field's values into the other's.
func fits(from, to *columns.Field) bool {
	// The units are left out of it, because a rewritten file may not name them.
	if !Alike(&columns.Field{Type: from.Type, Unit: to.Unit}, to) {
		return to.Type == "string" || to.Type == Retyped
	}
	return !slices.ContainsFunc(to.Children, func(child columns.Field) bool {
		was := columns.Find(from.Children, child.Name)
		return was != nil && !fits(was, &child)
	})
}

// Converter gives a value as another field has it. The result lasts until the next call.
type Converter func(Value) Value

// NewConverter returns nil if the values are the same in both. Each part of to must be
// [Alike] to that of from, a string or [Retyped]. A struct's fields are matched by name.
func NewConverter(from, to *columns.Field) Converter {
	var write func(out []byte, v Value) []byte
	switch {
	case to.Type == Retyped:
		write = func(out []byte, v Value) []byte { return appendRetyped(out, v, from, to.Unit != "") }
	case to.Type == "string" && from.Type != "string":
		write = func(out []byte, v Value) []byte { return appendText(out, v, from) }
	case to.Type == columns.Struct:
		write = structWriter(from.Children, to.Children)
	case nested(to):
		write = repeatedWriter(from.Children, to.Children)
	}
	if write == nil {
		return nil
	}
	buffer := []byte{}
	return func(v Value) Value {
		if v == nil {
			return nil
		}
		buffer = write(buffer[:0], v)
		return buffer
	}
}

// Apply calls the converter, if there is one.
func (c Converter) Apply(v Value) Value {
	if c == nil {
		return v
	}
	return c(v)
}

func structWriter(from, to []columns.Field) func([]byte, Value) []byte {
	positions := make(map[string]int, len(from))
	for i, f := range from {
		positions[f.Name] = i
	}
	sources := make([]int, len(to))
	converters := make([]Converter, len(to))
	same := len(from) == len(to)
	for i := range to {
		sources[i] = len(from)
		if at, found := positions[to[i].Name]; found {
			sources[i] = at
			converters[i] = NewConverter(&from[at], &to[i])
		}
		same = same && sources[i] == i && converters[i] == nil
	}
	if same {
		return nil
	}
	parts := make([]Value, len(from)+1) // The last stays null.
	return func(out []byte, v Value) []byte {
		for i := range from {
			parts[i], v = Cut(v)
		}
		for i, at := range sources {
			out = Append(out, converters[i].Apply(parts[at]))
		}
		return out
	}
}

func repeatedWriter(from, to []columns.Field) func([]byte, Value) []byte {
	converters, same := make([]Converter, len(to)), true
	for i := range to {
		converters[i] = NewConverter(&from[i], &to[i])
		same = same && converters[i] == nil
	}
	if same {
		return nil
	}
	return func(out []byte, v Value) []byte {
		for i := 0; len(v) > 0; i++ {
			var part Value
			part, v = Cut(v)
			out = Append(out, converters[i%len(to)].Apply(part))
		}
		if len(to) == 2 {
			sortPairs(out)
		}
		return out
	}
}

var unitDigits = map[string]int{"milliseconds": 3, "microseconds": 6, "nanoseconds": 9}

func appendRetyped(out []byte, v Value, f *columns.Field, seconds bool) []byte {
	if seconds {
		out = appendScaled(out, appendInteger(nil, v.Int()), unitDigits[f.Unit])
	} else if widest(f.Type) == "double" {
		out = appendNumber(out, v, f, 'f')
	} else {
		out = appendText(out, v, f)
	}
	whole, fraction, pointed := bytes.Cut(bytes.TrimPrefix(out, []byte("-")), []byte("."))
	if pointed && digits(whole) && digits(fraction) {
		out = bytes.TrimSuffix(bytes.TrimRight(out, "0"), []byte("."))
	}
	return out
}

func digits(text []byte) bool { return len(text) > 0 && len(bytes.TrimLeft(text, "0123456789")) == 0 }
