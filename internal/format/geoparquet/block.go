package geoparquet

import (
	"encoding/binary"
	"iter"
	"math"
	"runtime"
)

const (
	blockBytes  = 2 << 20
	headerBytes = 4 + 4*4
	litterBytes = 24 << 20 // of rows, between collections
)

// block is rows, end to end.
type block []byte

// slab is memory from which blocks are cut.
type slab []byte

// cut returns an empty block.
func (s *slab) cut() block {
	const blocksInSlab = 8
	if cap(*s) == 0 {
		*s = newSlab(blocksInSlab * blockBytes)
	}
	b := (*s)[:0:blockBytes]
	*s = (*s)[blockBytes:blockBytes]
	return block(b)
}

// row is its own length, the box of its main geometry, and a record.
type row []byte

func (b block) append(record []byte) block {
	b = binary.LittleEndian.AppendUint32(b, uint32(headerBytes+len(record)))
	return append(append(b, make([]byte, headerBytes-4)...), record...)
}

func (b block) at(offset int) row {
	return row(b[offset : offset+int(binary.LittleEndian.Uint32(b[offset:]))])
}

func (b block) rows() iter.Seq[row] {
	return func(yield func(row) bool) {
		for offset := 0; offset < len(b) && yield(b.at(offset)); {
			offset += len(b.at(offset))
		}
	}
}

func (b block) each(do func(row) error) error {
	for r := range b.rows() {
		if err := do(r); err != nil {
			return err
		}
	}
	return nil
}

func (r row) record() []byte { return r[headerBytes:] }

// side returns xmin, ymin, xmax or ymax.
func (r row) side(i int) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(r[4+4*i:])) }

// placed reports whether the row has a geometry that is somewhere.
func (r row) placed() bool { return r.side(0) <= r.side(2) }

// hasGeometry reports whether the row's geometry is not null. It may still be empty.
func (r row) hasGeometry() bool { return r.placed() || math.IsNaN(float64(r.side(0))) }

func (r row) centre() (x, y float64) {
	return (float64(r.side(0)) + float64(r.side(2))) / 2, (float64(r.side(1)) + float64(r.side(3))) / 2
}

// setBox rounds outward, so that the box still holds the geometry.
func (r row) setBox(b box) {
	for i, exact := range b {
		rounded := float32(exact)
		if i < 2 && float64(rounded) > exact {
			rounded = math.Nextafter32(rounded, -math.MaxFloat32)
		} else if i >= 2 && float64(rounded) < exact {
			rounded = math.Nextafter32(rounded, math.MaxFloat32)
		}
		binary.LittleEndian.PutUint32(r[4+4*i:], math.Float32bits(rounded))
	}
}

// litter collects garbage as rows go by. Left alone, the collector would let the heap
// grow to twice the rows that are being sorted.
type litter int

func (l *litter) count(bytes int) {
	*l += litter(bytes)
	if *l > litterBytes {
		*l = 0
		runtime.GC()
	}
}
