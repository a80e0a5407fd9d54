package records

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/google/uuid"

	"portolan/internal/format/columns"
)

// AppendText appends a value as people write it. kind is its type, as Iceberg spells it.
func AppendText(text, value []byte, kind string, physical parquet.Type) []byte {
	var n int64
	switch physical {
	case parquet.Types.Boolean:
		n = int64(value[0])
	case parquet.Types.Int32, parquet.Types.Float:
		n = int64(int32(binary.LittleEndian.Uint32(value)))
	case parquet.Types.Int64, parquet.Types.Double:
		n = int64(binary.LittleEndian.Uint64(value))
	}
	switch kind {
	case "boolean":
		return strconv.AppendBool(text, n != 0)
	case "int", "long":
		return strconv.AppendInt(text, n, 10)
	case "float":
		return strconv.AppendFloat(text, float64(math.Float32frombits(uint32(n))), 'f', -1, 32)
	case "double":
		return strconv.AppendFloat(text, math.Float64frombits(uint64(n)), 'f', -1, 64)
	case "date":
		return time.Unix(n*24*60*60, 0).UTC().AppendFormat(text, time.DateOnly)
	case "time":
		return time.UnixMicro(n).UTC().AppendFormat(text, "15:04:05.999999")
	case "timestamp":
		return time.UnixMicro(n).UTC().AppendFormat(text, "2006-01-02T15:04:05.999999")
	case "timestamptz":
		return time.UnixMicro(n).UTC().AppendFormat(text, time.RFC3339Nano)
	case "uuid":
		return append(text, uuid.UUID(value).String()...)
	}
	if _, scale, ok := columns.ParseDecimal(kind); ok {
		return append(text, decimalText(value, n, physical, scale)...)
	}
	return append(text, value...)
}

// decimalText spells out a decimal, which is n or else big-endian bytes in two's complement.
func decimalText(value []byte, n int64, physical parquet.Type, scale int) string {
	unscaled := big.NewInt(n)
	if physical == parquet.Types.ByteArray || physical == parquet.Types.FixedLenByteArray {
		unscaled.SetBytes(value)
		if len(value) > 0 && value[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(unscaled, power).FloatString(scale)
}
