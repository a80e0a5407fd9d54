package canon

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"portolan/internal/wkb"
)

const wkbHeaderBytes, wkbCountBytes = 5, 4

// plainGeometry reports whether sound WKB is canonical, as far as its header shows.
func plainGeometry(geometry []byte) bool {
	code := binary.LittleEndian.Uint32(geometry[1:])
	return geometry[0] == 1 && (code == uint32(wkb.LineString) || code == uint32(wkb.Polygon))
}

// tidyGeometry makes the sound ISO WKB at the start of data little-endian, with one NaN,
// where it lies. It returns what follows.
func tidyGeometry(data []byte) []byte {
	swap := data[0] == 0
	data[0], data = 1, data[1:]
	take := func(size int) []byte {
		word := data[:size]
		if data = data[size:]; swap {
			slices.Reverse(word)
		}
		return word
	}
	count := func() int { return int(binary.LittleEndian.Uint32(take(wkbCountBytes))) }
	code := count()
	vertices := func(n int) {
		for range n * (2 + bits.OnesCount(uint(code/1000))) {
			if number := take(8); math.IsNaN(Value(number).Float()) {
				binary.LittleEndian.PutUint64(number, quietNaN)
			}
		}
	}
	switch wkb.Kind(code % 1000) {
	case wkb.Point:
		vertices(1)
	case wkb.LineString:
		vertices(count())
	case wkb.Polygon:
		for range count() {
			vertices(count())
		}
	default:
		for range count() {
			data = tidyGeometry(data)
		}
	}
	return data
}

// Single returns the part of a multi geometry that has only one, and any other as it is.
func Single(geometry Value) Value {
	const start = wkbHeaderBytes + wkbCountBytes
	if len(geometry) <= start {
		return geometry
	}
	kind := wkb.Kind(binary.LittleEndian.Uint32(geometry[1:]) % 1000)
	if kind >= wkb.MultiPoint && kind <= wkb.MultiPolygon && binary.LittleEndian.Uint32(geometry[wkbHeaderBytes:]) == 1 {
		return geometry[start:]
	}
	return geometry
}
