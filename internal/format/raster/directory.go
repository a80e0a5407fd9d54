package raster

import (
	"encoding/binary"
	"fmt"
	"math"

	"portolan/internal/base/limits"
)

const (
	tagSubfileType  = 254
	tagWidth        = 256
	tagHeight       = 257
	tagSampleBits   = 258
	tagStripOffsets = 273
	tagSamples      = 277
	tagStripBytes   = 279
	tagTileWidth    = 322
	tagTileOffsets  = 324
	tagTileBytes    = 325
	tagSubIFDs      = 330
	tagSampleFormat = 339
	tagPixelScale   = 33550
	tagTiepoints    = 33922
	tagMatrix       = 34264
	tagGeoKeys      = 34735
	tagGeoDoubles   = 34736
	tagGeoText      = 34737

	typeFloat  = 11
	typeDouble = 12
)

// typeBytes is the size of a value, by the number of its type.
var typeBytes = [...]uint64{1: 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 16: 8, 8, 8}

// tiff is an open TIFF or BigTIFF.
type tiff struct {
	*file
	order binary.ByteOrder
	word  uint64 // the size of an offset
}

// field is where a tag's values are. They are known to be inside the file.
type field struct{ kind, size, count, at uint64 }

// directory is the tags of one image.
type directory struct {
	at, next uint64
	fields   map[uint16]field
}

func (t *tiff) uint(b []byte) uint64 {
	switch len(b) {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(t.order.Uint16(b))
	case 4:
		return uint64(t.order.Uint32(b))
	}
	return t.order.Uint64(b)
}

func (t *tiff) directory(number int, at uint64) (*directory, error) {
	what := fmt.Sprintf("directory %d", number)
	countBytes, entryBytes := uint64(2), 4+2*t.word
	if t.word == 8 {
		countBytes = 8
	}
	data, err := t.read(what, at, countBytes)
	if err != nil {
		return nil, err
	}
	count := t.uint(data)
	if count == 0 || count > math.MaxUint16 {
		return nil, damaged(at, fmt.Sprintf("%s claims %d tags", what, count))
	}
	data, err = t.read(what, at+countBytes, count*entryBytes+t.word)
	if err != nil {
		return nil, err
	}
	d := &directory{at: at, next: t.uint(data[count*entryBytes:]), fields: map[uint16]field{}}
	for i := range count {
		entry, entryAt := data[i*entryBytes:][:entryBytes], at+countBytes+i*entryBytes
		tag := t.order.Uint16(entry)
		f := field{kind: t.uint(entry[2:4]), count: t.uint(entry[4 : 4+t.word]), at: entryAt + 4 + t.word}
		if f.kind >= uint64(len(typeBytes)) || typeBytes[f.kind] == 0 || f.count == 0 {
			continue // A reader must pass over a type that it does not know.
		}
		f.size = typeBytes[f.kind]
		if f.count > math.MaxInt64/f.size {
			return nil, damaged(entryAt, fmt.Sprintf("tag %d of %s claims %d values", tag, what, f.count))
		}
		if f.count*f.size > t.word {
			f.at = t.uint(entry[4+t.word:])
		}
		if !t.holds(f.at, f.count*f.size) {
			return nil, t.cutShort(fmt.Sprintf("tag %d of %s", tag, what), f.at, f.count*f.size)
		}
		d.fields[tag] = f
	}
	return d, nil
}

// part returns at most count of a field's values, from the one at first.
func (f field) part(first, count uint64) field {
	first = min(first, f.count)
	f.at, f.count = f.at+first*f.size, min(count, f.count-first)
	return f
}

func (t *tiff) bytes(f field) ([]byte, error) {
	if f.count > limits.TIFFTagValues {
		return nil, damaged(f.at, fmt.Sprintf("a tag has %d values, and the limit is %d", f.count, limits.TIFFTagValues))
	}
	if f.count == 0 {
		return nil, nil
	}
	return t.read("a tag", f.at, f.count*f.size)
}

func (t *tiff) uints(f field) ([]uint64, error) {
	data, err := t.bytes(f)
	if err != nil {
		return nil, err
	}
	values := make([]uint64, f.count)
	for i := range f.count {
		values[i] = t.uint(data[i*f.size:][:f.size])
	}
	return values, nil
}

func (t *tiff) floats(f field) ([]float64, error) {
	words, err := t.uints(f)
	values := make([]float64, len(words))
	for i, word := range words {
		switch f.kind {
		case typeDouble:
			values[i] = math.Float64frombits(word)
		case typeFloat:
			values[i] = float64(math.Float32frombits(uint32(word)))
		default:
			return nil, damaged(f.at, "a georeferencing tag does not hold floating-point numbers")
		}
	}
	return values, err
}
