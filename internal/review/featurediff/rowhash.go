package featurediff

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
)

// RowHashes passes a hash of each row's values to each, in the order of the files and their rows.
//
// The hash does not depend on the format that a row came from, the order of its columns, the width
// of its numbers, or the columns in which it is null or empty. Catalogs store these hashes, so they
// must stay the same from one release to the next.
func RowHashes(ctx context.Context, set dataset.Set, each func(hash uint64)) error {
	for _, f := range set.Files {
		fields := slices.DeleteFunc(Visible(f.Fields), isRowID)
		hashers := make([]hasher, len(fields))
		for i := range fields {
			hashers[i] = newHasher(&fields[i], seedOf(&fields[i]))
		}
		err := canon.Read(ctx, f, fields, func(_ int64, values []canon.Value) error {
			each(hashRow(hashers, values))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hasher hashes the values of one column. The hash of a null or an empty value is zero.
type hasher func(canon.Value) uint64

// hashRow adds up the hashes of the values, so that neither their order nor the nulls count.
func hashRow(hashers []hasher, values []canon.Value) uint64 {
	var sum uint64
	for i, hash := range hashers {
		sum += hash(values[i])
	}
	return sum
}

// seedOf hashes the part of a column's name that survives in every format. Each format has its own
// name for the main geometry, and a Shapefile keeps only ten bytes of a name, in either case.
func seedOf(f *columns.Field) uint64 {
	const shapefileNameBytes = 10
	if f.Geometry != nil && f.Geometry.Primary {
		return 0
	}
	name := strings.ToLower(f.Key()) // A declared rename does not make other rows.
	return xxh3.HashString(name[:min(len(name), shapefileNameBytes)])
}

// isRowID reports whether a column is the one that a GeoPackage adds to the same rows.
func isRowID(f columns.Field) bool {
	return f.Type == "long" && (strings.EqualFold(f.Name, "fid") || strings.EqualFold(f.Name, "ogc_fid"))
}

func newHasher(f *columns.Field, seed uint64) hasher {
	switch f.Type {
	case columns.Struct:
		return structHasher(f, seed)
	case columns.List, columns.Map:
		return sequenceHasher(f, seed)
	}
	spell := speller(f)
	return func(v canon.Value) uint64 {
		if len(v) == 0 {
			return 0
		}
		return xxh3.HashSeed(spell(v), seed)
	}
}

func structHasher(f *columns.Field, seed uint64) hasher {
	hashers := make([]hasher, len(f.Children))
	for i := range f.Children {
		hashers[i] = newHasher(&f.Children[i], xxh3.HashStringSeed(f.Children[i].Name, seed))
	}
	return func(v canon.Value) uint64 {
		var sum uint64
		for i := 0; len(v) > 0; i++ {
			var part canon.Value
			part, v = canon.Cut(v)
			sum += hashers[i](part)
		}
		return sum
	}
}

// sequenceHasher hashes the items of a list, or the keys and values of a map, in their order.
func sequenceHasher(f *columns.Field, seed uint64) hasher {
	const multiplier = 0x9e3779b97f4a7c15
	hashers := make([]hasher, len(f.Children))
	for i := range f.Children {
		hashers[i] = newHasher(&f.Children[i], seed+1)
	}
	return func(v canon.Value) uint64 {
		var sum uint64
		for i := 0; len(v) > 0; i++ {
			var part canon.Value
			part, v = canon.Cut(v)
			sum = (sum + hashers[i%len(hashers)](part) + 1) * multiplier
		}
		return sum
	}
}

// speller gives a value the same bytes whichever type a format chose for it. That is its text,
// unless it is a geometry.
func speller(f *columns.Field) canon.Converter {
	switch {
	case f.Geometry != nil:
		return canon.NewShape()
	case f.Type == "float" || f.Type == "double":
		var text []byte
		return func(v canon.Value) canon.Value {
			text = appendReal(text[:0], v.Float())
			return text
		}
	}
	return canon.NewConverter(f, &columns.Field{Type: canon.Retyped, Unit: f.Unit})
}

// appendReal spells a whole number as an integer, and a widened float as it was before it was widened.
func appendReal(out []byte, number float64) []byte {
	if number != math.Trunc(number) && float64(float32(number)) == number {
		return strconv.AppendFloat(out, number, 'f', -1, 32)
	}
	return strconv.AppendFloat(out, number, 'f', -1, 64)
}
