package webmap

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"portolan/internal/review/featurediff"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

type row struct {
	geometry   []byte
	properties []featurediff.Property
}

func (r row) Geometry() []byte { return r.geometry }

func (r row) Properties() []featurediff.Property {
	return r.properties
}

func rowOf(geometry []byte, pairs ...string) row {
	r := row{geometry: geometry}
	for i := 0; i < len(pairs); i += 2 {
		r.properties = append(r.properties, featurediff.Property{Name: pairs[i], Text: pairs[i+1], Null: pairs[i+1] == ""})
	}
	return r
}

func added(r row) featurediff.Change { return featurediff.Change{Kind: featurediff.Added, After: r} }

type written struct {
	Degrees  bool
	Features []feature
	Backdrop []shape
	Grid     *gridJSON
	Index    *indexJSON
}

func review(opts Options) *Changes {
	opts.Room, opts.Complete = ReviewRoom, true
	return NewChanges(opts)
}

func write(t *testing.T, c *Changes) (w written) {
	t.Helper()
	data, err := c.JSON(c.Seen, "")
	testenv.Must(t, err)
	testenv.Must(t, json.Unmarshal(data, &w))
	return w
}

func TestAChangeHasBothSidesInTheirOwnCRS(t *testing.T) {
	p := review(Options{
		Key:    []string{"id"},
		Before: func(x, y float64) (float64, float64) { return x / 1000, y / 1000 },
		After:  func(x, y float64) (float64, float64) { return x, y },
	})
	testenv.Must(t, p.Add(featurediff.Change{
		Kind: featurediff.Changed, Columns: []string{"name"}, Moved: true,
		Before: rowOf(fixture.Point(5000, 52000), "id", "7", "name", "", "old", "a"),
		After:  rowOf(fixture.Line(6, 53, 7, 54), "id", "7", "name", "Elm", "new", "b"),
	}))
	p.Context(fixture.Point(1, 2))
	w := write(t, p)
	testenv.Equal(t, "features", w.Features, []feature{{
		Number: 1, Kind: 2, Key: "id 7", Name: "Elm", Moved: true, Before: shape{{dot, 5, 52}}, After: shape{{line, 6, 53, 5, 1e5, 1e5}},
		Values: [][]any{{"name", nil, "Elm", 1.0}, {"id", "7", "7", 0.0}, {"new", 0.0, "b", 0.0}, {"old", "a", 0.0, 0.0}},
	}})
	testenv.Equal(t, "backdrop", w.Backdrop, []shape{{{dot, 1, 2}}})
	testenv.Equal(t, "degrees, aggregated", []bool{w.Degrees, w.Grid != nil}, []bool{true, false})
}

func TestALargeDiffIsCountedExactlyAndSampledFairly(t *testing.T) {
	testenv.Slow(t)
	const count = 100_000
	p, random := review(Options{Key: []string{"id"}}), rand.New(rand.NewPCG(1, 1))
	for i := range count {
		r := rowOf(fixture.Point(float64(i), random.Float64()*1e5-5e4), "id", strconv.Itoa(i))
		testenv.Must(t, p.Add(added(r)))
	}
	testenv.Must(t, p.Add(featurediff.Change{Kind: featurediff.Removed, Before: rowOf(fixture.Point(0, 0), "id", "rare")}))
	w := write(t, p)
	var totals [2]int64
	for _, cell := range w.Grid.Cells {
		totals[0], totals[1] = totals[0]+cell[2], totals[1]+cell[3]
	}
	testenv.Equal(t, "counted", totals, [2]int64{count, 1})
	testenv.Equal(t, "the rare kind", w.Features[ReviewRoom.Features].Key, "id rare")
	var quarters [4]int
	for _, f := range w.Features[:ReviewRoom.Features] {
		quarters[int(f.After[0][1])*4/count]++
	}
	for _, n := range quarters {
		if n < ReviewRoom.Features/5 {
			t.Errorf("the sample has %v from each quarter of the changes", quarters)
		}
	}
	if len(w.Grid.Cells) > mostCells {
		t.Errorf("it has %d cells", len(w.Grid.Cells))
	}
	testenv.Equal(t, "indexed", []int64{w.Index.Count, w.Index.WithValues}, []int64{count + 1, count + 1})
}

func TestLongGeometriesAndValuesAreCutDown(t *testing.T) {
	testenv.Slow(t)
	var ring []float64
	var islands [][]byte
	for i := range 5000 {
		x, y := math.Sincos(float64(i) / 800)
		ring, islands = append(ring, x, y), append(islands, fixture.Polygon(x, y, x+1, y, x, y+1))
	}
	long := strings.Repeat("é", 5000)
	var before, after []string
	for i := range 200 {
		before, after = append(before, strconv.Itoa(i), long+"was"), append(after, strconv.Itoa(i), long+"is")
	}
	p := review(Options{})
	for range 100 {
		testenv.Must(t, p.Add(featurediff.Change{
			Kind: featurediff.Changed, Columns: []string{"199"}, Moved: true,
			Before: rowOf(fixture.Polygon(ring...), before...), After: rowOf(fixture.Multi(islands...), after...),
		}))
	}
	w := write(t, p)
	f, end := w.Features[0], "…"+strings.Repeat("é", 25)
	testenv.Equal(t, "the changed value", f.Values[0], []any{"199", end + "was", end + "is", 1.0})
	testenv.Equal(t, "cuts", []any{f.More, f.Thinned, len(f.Before[0]) / 2, len(f.After)}, []any{140, true, 457, 125})
	if len(w.Features) == 100 {
		t.Error("all the features were kept, whatever their size")
	}
}

func FuzzGeometry(f *testing.F) {
	f.Add(fixture.Point(math.Inf(1), 1e300))
	f.Add(fixture.Multi(fixture.Polygon(0, 0, 1, 0, 1, 1), fixture.Polygon(5, 5, 6, 5, 6, 6)))
	f.Fuzz(func(t *testing.T, geometry []byte) {
		p := review(Options{})
		p.Context(geometry)
		testenv.Must(t, p.Add(added(rowOf(geometry))))
		for _, path := range write(t, p).Features[0].After {
			if len(path) != 3 && (len(path) < 6 || len(path)%2 == 1) {
				t.Errorf("got the path %v", path)
			}
		}
	})
}
