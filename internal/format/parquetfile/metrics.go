package parquetfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// Metrics are the figures by field ID with which engines skip a file.
type Metrics struct {
	Sizes, Values, Nulls, NaNs map[int]int64
	Lower, Upper               map[int][]byte
}

// Metrics returns the file's metrics under the table's IDs and types. Counts come
// from the scan. Bounds come from the footer, and only where they are sure to hold.
func (f *File) Metrics(b Binding, scan *Scan) Metrics {
	m := Metrics{
		Sizes: map[int]int64{}, Values: map[int]int64{}, Nulls: map[int]int64{}, NaNs: map[int]int64{},
		Lower: map[int][]byte{}, Upper: map[int][]byte{},
	}
	for c, l := range f.leaves {
		field, found := b.field(l.path), scan.columns[c]
		for _, group := range f.meta.RowGroups {
			m.Sizes[field.ID] += group.Columns[c].MetaData.TotalCompressedSize
		}
		if f.meta.Schema.Column(c).MaxRepetitionLevel() > 0 {
			continue // Engines do not filter on the parts of lists and maps.
		}
		m.Values[field.ID], m.Nulls[field.ID] = found.levels, found.levels-found.values
		if l.kind == "float" || l.kind == "double" {
			m.NaNs[field.ID] = found.nans
		}
		lower, upper := f.bounds(c, field.Type)
		if lower != nil && upper != nil {
			m.Lower[field.ID], m.Upper[field.ID] = lower, upper
		}
	}
	return m
}

// bounds returns a column's bounds in Iceberg's encoding for the table's type.
func (f *File) bounds(c int, tableType string) (lower, upper []byte) {
	switch f.leaves[c].kind {
	case "int", "date":
		if low, high, ok := span(f, c, minMax[int32], cmp.Compare); ok {
			return encodeInt(int64(low), tableType), encodeInt(int64(high), tableType)
		}
	case "long", "time", "timestamp", "timestamptz":
		if low, high, ok := span(f, c, minMax[int64], cmp.Compare); ok {
			return encodeInt(low, "long"), encodeInt(high, "long")
		}
	case "float":
		if low, high, ok := span(f, c, minMax[float32], cmp.Compare); ok {
			return encodeFloats(float64(low), float64(high), tableType)
		}
	case "double":
		if low, high, ok := span(f, c, minMax[float64], cmp.Compare); ok {
			return encodeFloats(low, high, tableType)
		}
	case "string":
		low, high, ok := span(f, c, textMinMax, bytes.Compare)
		if ok && utf8.Valid(low) && utf8.Valid(high) {
			return shortenLower(string(low)), shortenUpper(string(high))
		}
	}
	return nil, nil
}

// span folds the statistics of every row group that has values in the column.
func span[T any](
	f *File, c int, read func(metadata.TypedStatistics) (T, T), compare func(T, T) int,
) (low, high T, ok bool) {
	defer func() {
		if recover() != nil { // arrow-go panics on statistics of the wrong length.
			ok = false
		}
	}()
	for g, group := range f.meta.RowGroups {
		m := group.Columns[c].MetaData
		if m.NumValues == 0 || (m.Statistics != nil && m.Statistics.GetNullCount() == m.NumValues) {
			continue
		}
		stats := f.statistics(g, c)
		if stats == nil || !stats.HasMinMax() {
			return low, high, false
		}
		least, most := read(stats)
		if compare(least, most) > 0 {
			return low, high, false
		}
		if !ok || compare(least, low) < 0 {
			low = least
		}
		if !ok || compare(most, high) > 0 {
			high = most
		}
		ok = true
	}
	return low, high, ok
}

// statistics returns nil if there are none, or their writer is known to get them wrong.
func (f *File) statistics(g, c int) metadata.TypedStatistics {
	chunk, err := f.meta.RowGroup(g).ColumnChunk(c)
	if err != nil {
		return nil
	}
	stats, _ := chunk.Statistics()
	return stats
}

func minMax[T any](stats metadata.TypedStatistics) (low, high T) {
	typed := stats.(interface {
		Min() T
		Max() T
	})
	return typed.Min(), typed.Max()
}

func textMinMax(stats metadata.TypedStatistics) (low, high []byte) {
	typed := stats.(*metadata.ByteArrayStatistics)
	return typed.Min(), typed.Max()
}

func encodeInt(v int64, tableType string) []byte {
	if tableType == "long" {
		return binary.LittleEndian.AppendUint64(nil, uint64(v))
	}
	return binary.LittleEndian.AppendUint32(nil, uint32(v))
}

func encodeFloats(low, high float64, tableType string) (lower, upper []byte) {
	if math.IsNaN(low) || math.IsNaN(high) {
		return nil, nil
	}
	// Iceberg orders -0 before +0, and not every writer does.
	if low == 0 {
		low = math.Copysign(0, -1)
	}
	if high == 0 {
		high = 0
	}
	return encodeFloat(low, tableType), encodeFloat(high, tableType)
}

func encodeFloat(v float64, tableType string) []byte {
	if tableType == "float" {
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(v)))
	}
	return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v))
}

// boundRunes is how much of a string Iceberg keeps in a bound by default.
const boundRunes = 16

func shortenLower(s string) []byte {
	runes := []rune(s)
	return []byte(string(runes[:min(len(runes), boundRunes)]))
}

// shortenUpper returns a short string that is not below s, or nil if there is none.
func shortenUpper(s string) []byte {
	runes := []rune(s)
	if len(runes) <= boundRunes {
		return []byte(s)
	}
	for i := boundRunes - 1; i >= 0; i-- {
		if utf8.ValidRune(runes[i] + 1) {
			return []byte(string(append(runes[:i], runes[i]+1)))
		}
	}
	return nil
}
