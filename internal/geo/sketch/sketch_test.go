package sketch_test

import (
	"encoding/binary"
	"testing"

	"portolan/internal/geo"
	"portolan/internal/geo/sketch"
	"portolan/internal/test/testenv"
)

func point(x, y float64) []byte {
	wkb, _ := binary.Append([]byte{1, 1, 0, 0, 0}, binary.LittleEndian, []float64{x, y})
	return wkb
}

const rows = 40_000

// sample samples some rows of a file of points that run from west to east.
func sample(first, end int64) *sketch.Sampler {
	s := sketch.NewSampler(first, rows)
	for row := first; row < end; row++ {
		s.Add(point(float64(row), 5))
	}
	return s
}

var extent = &geo.Extent{MaxX: rows, MaxY: 10}

func TestPartsGiveTheSketchOfTheWhole(t *testing.T) {
	parts := sample(0, 12_345)
	parts.Merge(sample(12_345, rows))
	testenv.Equal(t, "sketch", parts.Sketch(extent, false), sample(0, rows).Sketch(extent, false))
}

func TestAPrefixIsAFairSample(t *testing.T) {
	whole := sample(0, rows).Sketch(extent, false)
	paths := sketch.Decode(whole[:len(whole)/10])
	west := 0
	for _, p := range paths {
		testenv.Equal(t, "y", p.Points[0].Y, 5)
		if p.Points[0].X < rows/2 {
			west++
		}
	}
	if len(paths) < 500 || west < len(paths)*4/10 || west > len(paths)*6/10 {
		t.Errorf("%d of %d points are in the western half", west, len(paths))
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample(0, 100).Sketch(extent, false))
	f.Fuzz(func(t *testing.T, data []byte) {
		shorter, whole := sketch.Decode(data[:len(data)/2]), sketch.Decode(data)
		testenv.Equal(t, "a prefix has more paths", len(shorter) > len(whole), false)
	})
}
