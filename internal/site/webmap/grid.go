package webmap

import (
	"math"
	"slices"
)

const (
	mostCells    = 20_000
	smallestCell = 1.0 / (1 << 12) // It is a power of two, so that cells merge exactly.
)

// grid counts changes by place. Its cells double in size whenever there are too many.
type grid struct {
	size  float64
	cells map[[2]int64]*[len(kinds)]int64
}

func newGrid() grid { return grid{size: smallestCell, cells: map[[2]int64]*[len(kinds)]int64{}} }

func (g *grid) cell(key [2]int64) *[len(kinds)]int64 {
	counts := g.cells[key]
	if counts == nil {
		counts = new([len(kinds)]int64)
		g.cells[key] = counts
	}
	return counts
}

func (g *grid) add(at point, kind int) {
	g.cell([2]int64{int64(math.Floor(at.x / g.size)), int64(math.Floor(at.y / g.size))})[kind]++
	for len(g.cells) > mostCells {
		finer := g.cells
		g.size, g.cells = g.size*2, make(map[[2]int64]*[len(kinds)]int64, mostCells)
		for key, counts := range finer {
			merged := g.cell([2]int64{key[0] >> 1, key[1] >> 1})
			for i, n := range counts {
				merged[i] += n
			}
		}
	}
}

type gridJSON struct {
	Size  float64   `json:"size"`
	Cells [][]int64 `json:"cells"` // A cell is its column, its row, and a count of each kind.
}

func (g *grid) encode() *gridJSON {
	out := &gridJSON{Size: g.size, Cells: [][]int64{}}
	for key, counts := range g.cells {
		out.Cells = append(out.Cells, slices.Concat(key[:], counts[:]))
	}
	slices.SortFunc(out.Cells, slices.Compare)
	return out
}
