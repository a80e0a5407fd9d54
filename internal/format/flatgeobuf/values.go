package flatgeobuf

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"portolan/internal/format/rows"
)

// eachValue visits a feature's properties. Each is a column's number and then its value.
func eachValue(feature object, bindings []binding, visit func(binding, []byte) error) error {
	// Some programs pad the properties with one byte.
	for rest := feature.vector(featureProperties, 1); len(rest) > 1; {
		i := int(little.Uint16(rest))
		if i >= len(bindings) {
			return malformed("it has a value for column %d of %d", i+1, len(bindings))
		}
		b := bindings[i]
		start, size := int64(2), int64(kinds[b.stored].size)
		if size == 0 {
			start += 4
			if len(rest) >= 6 {
				size = int64(little.Uint32(rest[2:]))
			}
		}
		if start+size > int64(len(rest)) {
			return malformed("its value for %q is cut short", b.name)
		}
		if err := visit(b, rest[start:start+size]); err != nil {
			return fmt.Errorf("column %q: %w", b.name, err)
		}
		rest = rest[start+size:]
	}
	return nil
}

// appendRow appends the values that a feature has.
func (s *schema) appendRow(batch *rows.Batcher, feature object) error {
	bindings, err := s.bindings(feature)
	if err != nil {
		return err
	}
	if len(s.columns) >= len(batch.Fields()) {
		return malformed("the file changed while it was read")
	}
	return eachValue(feature, bindings, func(b binding, value []byte) error {
		if batch.Has(b.index) {
			return malformed("it has two values")
		}
		return s.appendValue(batch.Field(b.index), b.stored, value)
	})
}

func (s *schema) appendValue(builder array.Builder, k kind, value []byte) error {
	switch b := builder.(type) {
	case *array.StringBuilder:
		decoded, err := s.decoder.Repair(value)
		b.BinaryBuilder.Append(decoded)
		return err
	case *array.BinaryBuilder:
		b.Append(value)
	case *array.BooleanBuilder:
		b.Append(unsigned(value) != 0)
	case *array.Int32Builder:
		b.Append(int32(whole(k, value)))
	case *array.Int64Builder:
		b.Append(whole(k, value))
	case *array.Decimal128Builder:
		if k == ulongKind {
			b.Append(decimal128.FromU64(unsigned(value)))
		} else {
			b.Append(decimal128.FromI64(whole(k, value)))
		}
	case *array.Float32Builder:
		b.Append(math.Float32frombits(uint32(unsigned(value))))
	case *array.Float64Builder:
		v, err := double(k, value)
		b.Append(v)
		return err
	default:
		rows.AppendMoment(builder, value)
	}
	return nil
}

func whole(k kind, value []byte) int64 {
	spare := 64 - 8*len(value)
	if kinds[k].signed {
		return int64(unsigned(value)) << spare >> spare
	}
	return int64(unsigned(value))
}

func double(k kind, value []byte) (float64, error) {
	switch k {
	case doubleKind:
		return math.Float64frombits(unsigned(value)), nil
	case floatKind:
		return float64(math.Float32frombits(uint32(unsigned(value)))), nil
	}
	const exact = 1 << 53
	v := whole(k, value)
	if v > exact || v < -exact || v < 0 && k == ulongKind {
		return 0, fmt.Errorf("other features make it a Double, which cannot hold this %s; give it one type", kinds[k].name)
	}
	return float64(v), nil
}
