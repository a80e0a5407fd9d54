package canon

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"portolan/internal/geo/wkb"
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
		data = data[size:]
		if swap {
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

// single returns the part of a multi geometry that has only one, and any other as it is.
func single(geometry Value) Value {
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

// NewShape returns a Converter to the form in which geometries are compared: single, with
// each ring in one of its two directions, since formats impose their own.
func NewShape() Converter {
	var turned []byte
	return func(geometry Value) Value {
		geometry = single(geometry)
		if ring := wkb.OnlyRing(geometry); ring != nil {
			if !backward(ring, wkb.VertexBytes) {
				return geometry
			}
			turned = append(turned[:0], geometry...)
			turn(turned[len(turned)-len(ring):], ring, wkb.VertexBytes)
			return turned
		} else if geometry == nil {
			return nil
		}
		copied := false
		eachRing(geometry, 0, func(start, count, size int) {
			if ring := geometry[start:][:count*size]; backward(ring, size) {
				if !copied {
					turned = append(turned[:0], geometry...)
					copied = true
				}
				turn(turned[start:], ring, size)
			}
		})
		if copied {
			return turned
		}
		return geometry
	}
}

// backward is true of exactly one direction of a ring that has two. size is a vertex's.
// It goes by the turn at the first vertex, so that most anticlockwise rings stay as they are.
func backward(ring []byte, size int) bool {
	last := len(ring) - size
	if last >= 3*size && [16]byte(ring) == [16]byte(ring[last:]) {
		at := func(offset int) float64 { return Value(ring[offset : offset+8]).Float() }
		x, y := at(0), at(8)
		left, right := (at(size)-x)*(at(last-size+8)-y), (at(last-size)-x)*(at(size+8)-y)
		if left < right || left > right { // Neither is true if they are equal or one is NaN.
			return left < right
		}
	}
	for near, far := size, len(ring)-2*size; near < far; near, far = near+size, far-size {
		for at := 0; at < size; at += 8 {
			if a, b := binary.LittleEndian.Uint64(ring[near+at:]), binary.LittleEndian.Uint64(ring[far+at:]); a != b {
				return a < b
			}
		}
	}
	return false
}

// turn writes a ring's vertices in the other order.
func turn(into, ring []byte, size int) {
	for at, from := 0, len(ring)-size; from >= 0; at, from = at+size, from-size {
		if size == wkb.VertexBytes { // Copying an array spares a call.
			*(*[wkb.VertexBytes]byte)(into[at:]) = [wkb.VertexBytes]byte(ring[from:])
		} else {
			copy(into[at:], ring[from:from+size])
		}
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
