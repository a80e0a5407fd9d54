package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/records"
	"portolan/internal/geo/crs"
	"portolan/internal/geo/curve"
	"portolan/internal/geo/wkb"
)

// This file turns a leaf's values into a record's.

// put appends one value to a record.
type put[T any] func(record []byte, value T) ([]byte, error)

var (
	errNanos   = errors.New("has digits below a microsecond, which Iceberg's times cannot hold")
	errFarTime = errors.New("is too far from 1970 for a time in microseconds")
	errNotNull = errors.New("has a value, though its type allows none")
)

func putWord(record []byte, v uint32) ([]byte, error) {
	return binary.LittleEndian.AppendUint32(record, v), nil
}

func putLong(record []byte, v int64) ([]byte, error) {
	return binary.LittleEndian.AppendUint64(record, uint64(v)), nil
}

func putBool(record []byte, v bool) ([]byte, error) { return records.AppendBool(record, v), nil }

func putFloat(record []byte, v float32) ([]byte, error) { return putWord(record, math.Float32bits(v)) }

func putDouble(record []byte, v float64) ([]byte, error) {
	return putLong(record, int64(math.Float64bits(v)))
}

func (c *conversion) int32s(l leaf) put[int32] {
	switch l.change {
	case fromMillis:
		return func(record []byte, v int32) ([]byte, error) { return putLong(record, int64(v)*1000) }
	case fromUnsigned:
		return func(record []byte, v int32) ([]byte, error) { return putLong(record, int64(uint32(v))) }
	}
	return func(record []byte, v int32) ([]byte, error) { return putWord(record, uint32(v)) }
}

func (c *conversion) int64s(l leaf) put[int64] {
	switch l.change {
	case fromMillis:
		return func(record []byte, v int64) ([]byte, error) {
			if v > math.MaxInt64/1000 || v < math.MinInt64/1000 {
				return nil, errFarTime
			}
			return putLong(record, v*1000)
		}
	case fromNanos:
		return func(record []byte, v int64) ([]byte, error) { return c.putNanos(record, l.name, 0, v) }
	case fromUnsigned:
		return func(record []byte, v int64) ([]byte, error) {
			return binary.BigEndian.AppendUint64(append(record, 0), uint64(v)), nil
		}
	}
	return putLong
}

// putNanos appends micros plus nanos. It drops digits toward the past, and only if it may.
func (c *conversion) putNanos(record []byte, column string, micros, nanos int64) ([]byte, error) {
	if rest := nanos % 1000; rest != 0 {
		if !c.TruncateNanos {
			return nil, errNanos
		}
		c.truncated[column]++
		if rest < 0 {
			micros--
		}
	}
	return putLong(record, micros+nanos/1000)
}

func (c *conversion) int96s(l leaf) put[parquet.Int96] {
	const julianDayOf1970, microsPerDay = 2440588, 86400_000_000
	return func(record []byte, v parquet.Int96) ([]byte, error) {
		nanos := int64(binary.LittleEndian.Uint64(v[:]))
		days := int64(int32(binary.LittleEndian.Uint32(v[8:]))) - julianDayOf1970
		if max(days, -days)+max(nanos/1000, -(nanos/1000))/microsPerDay >= math.MaxInt64/microsPerDay {
			return nil, errFarTime
		}
		return c.putNanos(record, l.name, days*microsPerDay, nanos)
	}
}

func fixedArrays(l leaf, column *schema.Column) put[parquet.FixedLenByteArray] {
	return func(record []byte, v parquet.FixedLenByteArray) ([]byte, error) {
		switch l.change {
		case fromFloat16:
			return putWord(record, math.Float32bits(widenHalf(binary.LittleEndian.Uint16(v))))
		case fromWideDecimal:
			return records.AppendBytes(record, decimalText(v, column)), nil
		case fromInterval:
			order := binary.LittleEndian
			months, days := order.Uint32(v), order.Uint32(v[4:])
			millis := order.Uint32(v[8:])
			period := fmt.Sprintf("P%dM%dDT%d.%03dS", months, days, millis/1000, millis%1000)
			return records.AppendBytes(record, period), nil
		}
		return append(record, v...), nil
	}
}

func (c *conversion) byteArrays(l leaf, column *schema.Column) put[parquet.ByteArray] {
	if l.geometry != nil {
		return c.geometries(l)
	}
	return func(record []byte, v parquet.ByteArray) ([]byte, error) {
		if l.change == fromWideDecimal {
			return records.AppendBytes(record, decimalText(v, column)), nil
		} else if l.kind == "string" && !utf8.Valid(v) {
			return nil, errNotText
		}
		return records.AppendBytes(record, v), nil
	}
}

// widenHalf is exact. arrow-go's own is wrong for the smallest numbers.
func widenHalf(half uint16) float32 {
	exponent, fraction := int(half>>10&0x1f), float64(half&0x3ff)
	value := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		value = math.Inf(1)
	case exponent == 0x1f:
		value = math.NaN()
	}
	if half>>15 != 0 {
		value = -value
	}
	return float32(value)
}

// decimalText spells out a big-endian number in two's complement.
func decimalText(v []byte, column *schema.Column) string {
	n, scale := new(big.Int).SetBytes(v), column.LogicalType().(schema.DecimalLogicalType).Scale()
	if len(v) > 0 && v[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v))))
	}
	return new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(int(scale))
}

// sridError is an EWKB geometry whose SRID is not its column's CRS.
type sridError struct {
	srid  int
	other string
	mixed bool
}

func (e *sridError) Error() string { return fmt.Sprintf("has SRID %d, but %s", e.srid, e.other) }

func (c *conversion) geometries(l leaf) put[parquet.ByteArray] {
	walker := wkb.Walker{Visit: func(*wkb.Path) {}}
	var iso []byte
	var first int
	if c.curves[l.name] == nil {
		c.curves[l.name] = &curve.Straightener{Tolerance: curve.ToleranceIn(l.geometry.CRS)}
	}
	return func(record []byte, v parquet.ByteArray) ([]byte, error) {
		_, err := walker.Walk(v)
		if !errors.Is(err, wkb.ErrExtended) && !errors.Is(err, wkb.ErrCurved) {
			return records.AppendBytes(record, v), err
		}
		var srid int
		iso, srid, err = wkb.AppendISO(iso[:0], v)
		switch {
		case err != nil || srid <= 0 || srid == first:
		case first != 0:
			err = &sridError{srid, fmt.Sprintf("an earlier row has %d", first), true}
		case (!l.geometry.Primary || !c.crsGiven) && !l.geometry.CRS.Equal(crs.CRS{Code: fmt.Sprint("EPSG:", srid)}):
			err = &sridError{srid, "the file declares " + l.geometry.CRS.String(), false}
		default:
			first = srid
		}
		if err != nil {
			return nil, err
		}
		if _, err := walker.Walk(iso); !errors.Is(err, wkb.ErrCurved) {
			return records.AppendBytes(record, iso), err
		}
		straight, err := c.curves[l.name].Straighten(iso)
		return records.AppendBytes(record, straight), err
	}
}
