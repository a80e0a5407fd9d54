// Package featurekey finds the rows that have a key, as somebody has typed it.
package featurekey

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
)

// Rows returns the live rows of a file that have any of the typed keys. It reads only the key's columns.
//
// Text must match exactly, and any other value as diff spells it, in either case. The parts of a key
// of several columns are typed as a line of CSV, in which an empty part also stands for null.
func Rows(ctx context.Context, f dataset.File, key []string, typed ...string) (*roaring.Bitmap, error) {
	fields := make([]columns.Field, len(key))
	forms := make([]canon.Converter, len(key))
	for i, name := range key {
		fields[i] = columns.Field{Name: name, Type: "string"}
		own := columns.Find(f.Fields, name)
		if own != nil {
			fields[i] = *own
		}
		forms[i] = formOf(&fields[i])
	}
	wanted := map[string]bool{}
	for _, text := range typed {
		parts, err := Parts(key, text)
		if err != nil {
			return nil, err
		}
		var joined []byte
		for i, part := range parts {
			joined = appendPart(joined, typedForm(&fields[i], part))
		}
		wanted[string(joined)] = true
	}

	found := roaring.New()
	var joined []byte
	err := canon.Read(ctx, f, fields, func(row int64, values []canon.Value) error {
		joined = joined[:0]
		for i, v := range values {
			joined = appendPart(joined, forms[i].Apply(v))
		}
		if wanted[string(joined)] {
			found.Add(uint32(row))
		}
		return nil
	})
	return found, err
}

// Parts splits a typed key into a part for each column. It refuses one that could name no feature.
func Parts(key []string, typed string) ([]string, error) {
	parts := []string{typed}
	if len(key) > 1 {
		line := csv.NewReader(strings.NewReader(typed))
		line.TrimLeadingSpace, line.LazyQuotes = true, true
		parts, _ = line.Read() // A line that cannot be read has too few parts.
	}
	if len(parts) != len(key) {
		return nil, fault.Errorf(backend.ErrInvalid, "the key has the columns %s, so %.80q must have %d parts; "+
			"put commas between them, and double quotes around one that has a comma", strings.Join(key, ", "), typed, len(key))
	}
	if !slices.ContainsFunc(parts, func(part string) bool { return part != "" }) {
		return nil, fault.Errorf(backend.ErrInvalid,
			"an empty key names no feature; give a value of %s", strings.Join(key, ", "))
	}
	return parts, nil
}

// Text returns a key as it is typed.
func Text(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{parts}) // Writing to memory cannot fail.
	return strings.TrimSuffix(line.String(), "\n")
}

// appendPart appends null as it does an empty value.
func appendPart(out, part []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(part))), part...)
}

func isInteger(f *columns.Field) bool { return f.Type == "int" || f.Type == "long" }

// formOf returns what gives a column's values the form in which they are matched. Text and integers,
// which most keys are, have it already.
func formOf(f *columns.Field) canon.Converter {
	if f.Type == "string" || isInteger(f) {
		return nil
	}
	spell := canon.NewConverter(f, &columns.Field{Type: canon.Retyped})
	return func(v canon.Value) canon.Value { return bytes.ToLower(spell(v)) }
}

// typedForm returns a typed part in the form of a column's values.
func typedForm(f *columns.Field, part string) []byte {
	if f.Type == "string" {
		return []byte(part)
	}
	part = strings.Replace(strings.TrimSpace(part), " ", "T", 1) // A time may follow its date after a space.
	spell := canon.NewConverter(&columns.Field{Type: "string"}, &columns.Field{Type: canon.Retyped})
	text := bytes.ToLower(spell(canon.Value(part)))
	if !isInteger(f) || len(text) == 0 {
		return text
	}
	number, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return []byte("no integer is this long")
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(number))
}
