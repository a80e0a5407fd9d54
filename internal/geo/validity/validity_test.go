package validity

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"portolan/internal/geo/wkb"
	"portolan/internal/review/canon/canontest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// polygon does not close its rings.
func polygon(rings ...[]float64) []byte {
	out := wkb.AppendCount(wkb.AppendHeader(nil, wkb.Type{Kind: wkb.Polygon}), len(rings))
	for _, r := range rings {
		out = wkb.AppendCount(out, len(r)/2)
		for _, v := range r {
			out = wkb.AppendFloat(out, v)
		}
	}
	return out
}

func loop(xy ...float64) []float64 { return append(xy, xy[0], xy[1]) }

func square(low, high float64) []float64 { return loop(low, low, high, low, high, high, low, high) }

var shapes = []struct {
	wkb   []byte
	fault string
}{
	{fixture.Point(1, 2), ""},
	{fixture.Line(0, 0, 2, 2, 2, 0, 0, 2), ""},
	{fixture.Multi(fixture.Point(math.NaN(), math.NaN()), fixture.Point(1, 2)), ""},
	{polygon(loop(0, 0, 1, 0, 1, 0, 2, 0, 2, 2)), ""},
	{polygon(square(0, 9), loop(0, 4, 2, 3, 2, 5), loop(2, 5, 4, 5, 4, 6)), ""},
	{fixture.Multi(polygon(square(0, 1)), polygon(square(1, 2))), ""},
	{fixture.Multi(polygon(square(0, 9), square(1, 8)), polygon(square(2, 3))), ""},
	{canontest.Multi(wkb.GeometryCollection, polygon(square(0, 2)), polygon(square(1, 3))), ""},
	{nil, "is null"},
	{[]byte{1, 1}, "cannot be read"},
	{polygon(), "is empty"},
	{fixture.Point(math.NaN(), math.NaN()), "is empty"},
	{fixture.Point(1, math.NaN()), "not a finite place"},
	{fixture.Line(0, 0, math.Inf(1), 1), "not a finite place"},
	{fixture.Line(1, 1, 1, 1), "fewer than 2"},
	{polygon([]float64{0, 0, 1, 0, 1, 1, 0, 1}), "not closed"},
	{polygon(loop(0, 0, 1, 1, 1, 1)), "fewer than 4"},
	{polygon(nil, square(0, 1)), "in an empty polygon"},
	{polygon(loop(0, 0, 2, 2, 2, 0, 0, 2)), "a ring crosses itself at (1 1)"},
	{polygon(loop(0, 0, 4, 0, 4, 4, 2, 0, 0, 4)), "touches or crosses itself at (2 0)"},
	{polygon(loop(0, 0, 1, 1, 2, 2)), "runs back over itself"},
	{polygon(square(0, 2), square(1, 3)), "two rings cross"},
	{polygon(square(0, 4), loop(4, 1, 5, 2, 4, 3, 3, 2)), "two rings cross at (4 1)"},
	{polygon(square(0, 2), square(0, 1)), "share a stretch"},
	{polygon(square(0, 1), square(2, 3)), "outside its polygon"},
	{polygon(square(0, 9), square(1, 8), square(2, 3)), "inside another hole"},
	{polygon(square(0, 4), loop(0, 2, 2, 1, 4, 2)), "cut the polygon in two"},
	{fixture.Multi(polygon(square(0, 9)), polygon(square(2, 3))), "is inside another"},
	{canontest.Multi(wkb.GeometryCollection, polygon(square(0, 2)), polygon(square(0, 1), square(2, 3))), "outside its polygon"},
}

func TestFaultsInGeometries(t *testing.T) {
	in := NewInspector()
	for i, c := range shapes {
		if got := in.Inspect(c.wkb); (got == "") != (c.fault == "") || !strings.Contains(got, c.fault) {
			t.Errorf("shape %d: got %q, want %q", i, got, c.fault)
		}
	}
}

// The line cuts every tooth of this comb at once.
func TestALargeRing(t *testing.T) {
	const teeth = 50_000
	comb := []float64{-1, 2 * teeth, -1, 0}
	for i := range teeth {
		comb = append(comb, 1000+float64(i%7), float64(2*i), float64(i%5), float64(2*i+1))
	}
	testenv.Equal(t, "fault", NewInspector().Inspect(polygon(loop(comb...))), "")
	comb[2*teeth+1] += 3
	testenv.Equal(t, "crosses", strings.Contains(NewInspector().Inspect(polygon(loop(comb...))), "crosses itself"), true)
}

func TestTheSweepAgreesWithComparingAllPairs(t *testing.T) {
	random, in := rand.New(rand.NewPCG(1, 2)), NewInspector()
	for range 20_000 {
		var ring []point
		var xy []float64
		for size := 3 + random.IntN(5); len(ring) < size; {
			if p := (point{float64(random.IntN(5)) / 10, float64(random.IntN(5)) / 10}); !slices.Contains(ring, p) {
				ring, xy = append(ring, p), append(xy, p.x, p.y)
			}
		}
		simple := true
		for i, a := range ring {
			b := ring[(i+1)%len(ring)]
			for j, c := range ring {
				_, crosses := crossing(a, b, c, ring[(j+1)%len(ring)])
				touches := c != a && c != b && side(a, b, c) == 0 && a.before(c) == c.before(b)
				simple = simple && !crosses && !touches
			}
		}
		if got := in.Inspect(polygon(loop(xy...))); (got == "") != simple {
			t.Fatalf("%v: got %q", ring, got)
		}
	}
}

func TestSidesAreExact(t *testing.T) {
	a, b := point{12, 12}, point{24, 24}
	testenv.Equal(t, "on", side(a, b, point{0.5, 0.5}), 0)
	testenv.Equal(t, "left", side(a, b, point{0.5, math.Nextafter(0.5, 1)}), 1)
	testenv.Equal(t, "tiny", side(point{}, point{1e-200, 0}, point{0, -1e-200}), -1)
}

func FuzzInspect(f *testing.F) {
	for _, c := range shapes {
		f.Add(c.wkb)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		in := NewInspector()
		first := in.Inspect(data)
		testenv.Equal(t, "valid the second time", in.Inspect(data) == "", first == "")

		// The bytes are also vertices on a small grid, where a mirror changes nothing.
		var rings, mirrored [][]float64
		for chunk := range slices.Chunk(data, 4) {
			var xy, yx []float64
			for _, b := range chunk {
				xy, yx = append(xy, float64(b&7), float64(b>>3&7)), append(yx, float64(b>>3&7), float64(b&7))
			}
			rings, mirrored = append(rings, loop(xy...)), append(mirrored, loop(yx...))
		}
		testenv.Equal(t, "valid in a mirror", in.Inspect(polygon(mirrored...)) == "", in.Inspect(polygon(rings...)) == "")
	})
}
