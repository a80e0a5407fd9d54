package canon

import (
	"bytes"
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

// NewShape returns a Converter to the form in which geometries are compared: [Single], with
// each ring in one of its two directions, since formats impose their own.
func NewShape() Converter {
	var turned []byte
	return func(geometry Value) Value {
		if geometry = Single(geometry); geometry == nil {
			return nil
		}
		copied := false
		eachRing(geometry, 0, func(start, count, size int) {
			vertex := func(of []byte, i int) []byte { return of[start+i*size:][:size] }
			order := 0
			for i := 1; order == 0 && i < count/2; i++ {
				order = bytes.Compare(vertex(geometry, i), vertex(geometry, count-1-i))
			}
			if order <= 0 {
				return
			} else if !copied {
				turned, copied = append(turned[:0], geometry...), true
			}
			for i := range count {
				copy(vertex(turned, i), vertex(geometry, count-1-i))
			}
		})
		if copied {
			return turned
		}
		return geometry
	}
}

// eachRing visits the rings of the canonical geometry at an offset, and returns its end.
func eachRing(data []byte, at int, visit func(start, count, size int)) int {
	word := func() int {
		at += wkbCountBytes
		return int(binary.LittleEndian.Uint32(data[at-wkbCountBytes:]))
	}
	at++
	code := word()
	kind, size := wkb.Kind(code%1000), 8*(2+bits.OnesCount(uint(code/1000)))
	if kind == wkb.Point {
		return at + size
	}
	count := word()
	if kind == wkb.LineString {
		return at + count*size
	}
	for range count {
		if kind != wkb.Polygon {
			at = eachRing(data, at, visit)
			continue
		}
		vertices := word()
		visit(at, vertices, size)
		at += vertices * size
	}
	return at
}

// simplePolygon reports whether any bytes are a sound and canonical polygon of one ring.
func simplePolygon(data []byte) bool {
	const start, vertexBytes = "\x01\x03\x00\x00\x00\x01\x00\x00\x00", 16
	return len(data) >= len(start)+wkbCountBytes && string(data[:len(start)]) == start &&
		uint64(len(data)-len(start)-wkbCountBytes) == vertexBytes*uint64(binary.LittleEndian.Uint32(data[len(start):]))
}
