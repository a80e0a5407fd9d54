package rings

import (
	"fmt"
	"math"
	"testing"

	"portolan/internal/geo/wkb"
	"portolan/internal/test/testenv"
)

// square winds clockwise.
func square(x, y, size float64) []float64 {
	return []float64{x, y, x, y + size, x + size, y + size, x + size, y, x, y}
}

func reversed(ring []float64) (out []float64) {
	for i := len(ring) - 2; i >= 0; i -= 2 {
		out = append(out, ring[i], ring[i+1])
	}
	return out
}

func TestManyRingsTakeFewSteps(t *testing.T) {
	if testing.Short() {
		t.Skip("it sorts very many rings")
	}
	const n = 20_000
	lakes, nested, islands := [][]float64{nil}, [][]float64{}, [][]float64{}
	for i := range n {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / n)
		x, y := float64(i%150)*4, float64(i/150)*4
		lakes[0] = append(lakes[0], 1000*sin, 1000*cos)
		lakes = append(lakes, reversed(square(x, y, 1)))
		nested = append(nested, square(float64(i), float64(i), float64(2*(n-i))))
		islands = append(islands, square(x, y, 3), reversed(square(x+1, y+1, 1)))
	}
	for shells, rings := range map[int][][]float64{1: lakes, n / 2: nested, n: islands} {
		var nesting Nesting
		got, err := nesting.assign(len(rings), func(i int) (xy []byte) {
			for _, v := range rings[i] {
				xy = wkb.AppendFloat(xy, v)
			}
			return xy
		})
		testenv.Must(t, err)
		testenv.Equal(t, "shells", got, shells)
		testenv.Equal(t, fmt.Sprint(nesting.steps, " steps are few"), nesting.steps < 300*len(rings), true)
	}
}
