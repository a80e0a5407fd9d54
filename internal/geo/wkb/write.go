package wkb

import (
	"encoding/binary"
	"math"
)

// AppendHeader starts a little-endian ISO geometry. A count, or a point's coordinates, follow.
func AppendHeader(out []byte, t Type) []byte {
	return binary.LittleEndian.AppendUint32(append(out, 1), t.code())
}

// AppendCount appends a number of parts, rings or vertices.
func AppendCount(out []byte, n int) []byte { return binary.LittleEndian.AppendUint32(out, uint32(n)) }

// AppendFloat appends one coordinate. An empty point's are all NaN.
func AppendFloat(out []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(out, math.Float64bits(v))
}

// Swap exchanges x and y in every vertex of a geometry.
func Swap(geometry []byte) error {
	swap := func(p *Path) {
		for rest := p.data; len(rest) >= VertexBytes; rest = rest[p.stride:] {
			x, y := (*[8]byte)(rest), (*[8]byte)(rest[8:])
			*x, *y = *y, *x
		}
	}
	_, err := (&Walker{Curves: true, Visit: swap}).Walk(geometry)
	return err
}
