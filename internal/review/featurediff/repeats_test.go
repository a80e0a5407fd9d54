package featurediff

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"portolan/internal/geo/wkb"
	"portolan/internal/review/canon/canontest"
	"portolan/internal/review/dataset"
	"portolan/internal/test/testenv"
)

func asset(t *testing.T, name string, fields []arrow.Field, rows ...string) dataset.File {
	f := canontest.File(t, fields, rows, parquet.WithMaxRowGroupLength(1000), parquet.WithDictionaryDefault(false))
	f.Asset = name
	return f
}

func placesFrom(first, count int, name string) []string {
	var rows []string
	for id := first; id < first+count; id++ {
		rows = append(rows, place(id, name, float64(id)))
	}
	return rows
}

func repeats(t *testing.T, key []string, added dataset.File, carried ...dataset.File) Overlap {
	t.Helper()
	overlap, err := repeatsOfOne(t.Context(), canontest.Set(t, added), dataset.Set{Files: carried}, key)
	testenv.Must(t, err)
	return overlap
}

func TestRepeatsAreCountedExactlyInSmallFiles(t *testing.T) {
	north := asset(t, "north", places, placesFrom(0, 10, "a")...)
	south := asset(t, "south", places, append(placesFrom(10, 10, "a"), `{"name": "nameless"}`, `{}`)...)
	retyped := []arrow.Field{column("geom", blob), column("id", double), column("more", text), column("name", text)}
	multi := canontest.Binary(canontest.Multi(wkb.MultiPoint, canontest.Point(3, 1)))
	notes := []arrow.Field{column("id", word), column("note", text)}
	for name, c := range map[string]struct {
		fields []arrow.Field
		rows   []string
		key    []string
		want   Overlap
	}{
		"a renamed file":   {places, placesFrom(0, 10, "a"), nil, Overlap{10, 10, "north"}},
		"parts of two":     {places, placesFrom(7, 20, "a"), nil, Overlap{13, 20, "south"}},
		"new rows":         {places, placesFrom(50, 5, "a"), byID, Overlap{Of: 5}},
		"edited rows":      {places, placesFrom(0, 5, "b"), nil, Overlap{Of: 5}},
		"edited, by key":   {places, placesFrom(0, 5, "b"), byID, Overlap{5, 5, "north"}},
		"null keys":        {places, []string{`{"name": "nameless"}`, `{"name": "x"}`, `{}`}, byID, Overlap{1, 3, "south"}},
		"an unknown key":   {places, placesFrom(0, 2, "a"), []string{"code"}, Overlap{2, 2, "north"}},
		"another format":   {retyped, []string{`{"id": 3, "name": "a", "more": "x", "geom": ` + multi + `}`}, nil, Overlap{1, 1, "north"}},
		"another table":    {notes, []string{`{"id": 3, "note": "x"}`}, nil, Overlap{Of: 1}},
		"its key":          {notes, []string{`{"id": 3, "note": "x"}`}, byID, Overlap{1, 1, "north"}},
		"no shared column": {notes[1:], []string{`{"note": "x"}`}, nil, Overlap{Of: 1}},
		"no rows":          {places, nil, nil, Overlap{}},
	} {
		testenv.Equal(t, name, repeats(t, c.key, asset(t, "new", c.fields, c.rows...), north, south), c.want)
	}
}

func TestRepeatsAreEstimatedInShuffledAndEditedFiles(t *testing.T) {
	const count = 10_000
	rows := placesFrom(0, count, "a")
	old := asset(t, "old", places, rows...)
	for id := 0; id < count; id += 10 { // The edits are in step with the stretches of the sample.
		rows[id] = place(id, "b", float64(id))
	}
	inOrder := asset(t, "new", places, rows...)
	rand.New(rand.NewPCG(3, 4)).Shuffle(count, func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	for _, added := range []dataset.File{inOrder, asset(t, "new", places, rows...)} {
		got := repeats(t, nil, added, old)
		if got.Rows < 8700 || got.Rows > 9300 || got.Of != count {
			t.Errorf("got %+v, want about 9000 of %d", got, count)
		}
		testenv.Equal(t, "by key", repeats(t, byID, added, old), Overlap{count, count, "old"})
	}
}

func TestRepeatsOfSeveralAddedFiles(t *testing.T) {
	added := []dataset.Set{
		canontest.Set(t, asset(t, "a", places, placesFrom(0, 3, "a")...)),
		canontest.Set(t, asset(t, "b", places[:2], `{"id": 4, "name": "a"}`, `{"id": 4, "name": "b"}`)),
		canontest.Set(t, asset(t, "c", places, placesFrom(8, 4, "a")...), asset(t, "c", places, placesFrom(0, 2, "a")...)),
	}
	got, err := Repeats(t.Context(), added, setOf(t, places, placesFrom(0, 10, "a")...), nil)
	testenv.Must(t, err)
	testenv.Equal(t, "overlaps", got, []Overlap{{3, 3, "a.parquet"}, {1, 2, "a.parquet"}, {4, 6, "a.parquet"}})
}

func TestDeadRowsDoNotHideRepeats(t *testing.T) {
	old := asset(t, "old", places, placesFrom(0, 10, "a")...)
	added := asset(t, "new", places, placesFrom(0, 30, "a")...).Only(roaring.BitmapOf(1, 2, 3))
	testenv.Equal(t, "overlap", repeats(t, nil, added, old), Overlap{3, 3, "old"})
}

func TestACarriedFileCostsNoMoreForManyAddedOnes(t *testing.T) {
	old := asset(t, "old", places, placesFrom(0, 20, "a")...)
	fresh := canontest.Set(t, asset(t, "new", places, placesFrom(100, 1000, "b")...))
	allocated := func(added, carried int) int64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		sets, files := slices.Repeat([]dataset.Set{fresh}, added), slices.Repeat([]dataset.File{old}, carried)
		_, err := Repeats(t.Context(), sets, dataset.Set{Files: files}, nil)
		testenv.Must(t, err)
		runtime.ReadMemStats(&after)
		return int64(after.TotalAlloc - before.TotalAlloc)
	}
	few, many := allocated(2, 101)-allocated(2, 1), allocated(20, 101)-allocated(20, 1)
	if many > 2*few {
		t.Errorf("100 carried files took %d bytes beside 2 added ones, and %d beside 20", few, many)
	}
}

type countedBytes struct {
	dataset.Bytes
	read *int64
}

func (c countedBytes) ReadAt(p []byte, offset int64) (int, error) {
	*c.read += int64(len(p))
	return c.Bytes.ReadAt(p, offset)
}

// shareRead returns how much of a carried file is read to find that nothing repeats.
func shareRead(t *testing.T, added, carried dataset.File) float64 {
	var read, size int64
	open := carried.Open
	carried.Open = func(ctx context.Context) (dataset.Bytes, int64, error) {
		data, n, err := open(ctx)
		size = n
		return countedBytes{data, &read}, n, err
	}
	testenv.Equal(t, "repeats", repeats(t, nil, added, carried).Rows, 0)
	return float64(read) / float64(size)
}

func TestLittleIsReadWhenNothingRepeats(t *testing.T) {
	box := arrow.StructOf(column("xmin", double), column("ymin", double), column("xmax", double), column("ymax", double))
	fields := append(slices.Clone(places), column("bbox", box))
	file := func(first int, y float64) dataset.File {
		var rows []string
		for i := range 2000 {
			rows = append(rows, fmt.Sprintf(
				`{"id": %d, "name": %q, "geometry": %s, "bbox": {"xmin": 1, "xmax": 1, "ymin": %[4]v, "ymax": %[4]v}}`,
				first+2*i, strings.Repeat("x", 400), point(1, y), y))
		}
		f := asset(t, "file", fields, rows...)
		f.Fields[3].Covering = true
		return f
	}
	old := file(0, 5)
	for name, c := range map[string]struct {
		added dataset.File
		most  float64
	}{
		"later numbers":      {file(5000, 5), 0.015},
		"another place":      {file(0, 6), 0.015},
		"numbers in between": {file(1, 5), 0.15},
	} {
		if share := shareRead(t, c.added, old); share > c.most {
			t.Errorf("%s: read %.3f of the file, want at most %v", name, share, c.most)
		}
	}
	testenv.Equal(t, "the same rows", repeats(t, nil, old, old).Rows, 2000)
}

func TestRepeatsFailIfAFileCannotBeRead(t *testing.T) {
	gone := errors.New("gone")
	sound := setOf(t, places, place(1, "a", 1))
	broken := setOf(t, places, place(1, "a", 1))
	broken.Files[0].Open = func(context.Context) (dataset.Bytes, int64, error) { return nil, 0, gone }
	_, err := repeatsOfOne(t.Context(), sound, broken, nil)
	testenv.Equal(t, "carried", errors.Is(err, gone), true)
	_, err = repeatsOfOne(t.Context(), broken, sound, nil)
	testenv.Equal(t, "added", errors.Is(err, gone), true)
	testenv.Equal(t, "hashes", errors.Is(RowHashes(t.Context(), broken, func(uint64) {}), gone), true)
}

func hashesOf(t *testing.T, fields []arrow.Field, rows ...string) []uint64 {
	var hashes []uint64
	testenv.Must(t, RowHashes(t.Context(), setOf(t, fields, rows...), func(h uint64) { hashes = append(hashes, h) }))
	return hashes
}

func TestRowHashesDependOnlyOnValues(t *testing.T) {
	narrow := []arrow.Field{
		column("id", word), column("population_2020", arrow.PrimitiveTypes.Float32),
		column("day", arrow.FixedWidthTypes.Date32), column("geometry", blob), column("tags", arrow.ListOf(word)),
		column("at", arrow.StructOf(column("a", word), column("b", text))),
	}
	wide := []arrow.Field{
		column("at", arrow.StructOf(column("c", long), column("b", text), column("a", long))),
		column("tags", arrow.ListOf(long)), column("geom", blob), column("day", text), column("POPULATION", double),
		column("id", double), column("null", long), column("empty", text),
	}
	const common = `{"id": 1073741824, "day": "2020-02-03", "tags": [1, 2], "at": {"a": 1, "b": "x"}, `
	multi := canontest.Binary(canontest.Multi(wkb.MultiPoint, canontest.Point(3, 1)))
	got := hashesOf(t, narrow, common+`"population_2020": 0.1, "geometry": `+point(3, 1)+`}`)
	got = append(got, hashesOf(t, wide,
		common+`"POPULATION": 0.1, "empty": "", "geom": `+multi+`}`,
		common+`"POPULATION": 0.10000000149011612, "geom": `+multi+`}`)...)

	// Catalogs store hashes, so this one must never change.
	const stored = 14201820040013752297
	testenv.Equal(t, "hashes", got, []uint64{stored, stored, stored})
}

func TestRowHashesTellRowsApart(t *testing.T) {
	fields := []arrow.Field{column("a", long), column("b", long), column("l", arrow.ListOf(long)), column("geometry", blob)}
	rows := []string{
		`{}`, `{"a": 0}`, `{"a": 1}`, `{"b": 1}`, `{"a": 1, "b": 2}`, `{"a": 2, "b": 1}`, `{"l": [1]}`, `{"l": [1, 2]}`,
		`{"l": [2, 1]}`, `{"l": [null, 1]}`, `{"geometry": ` + point(1, 2) + `}`, `{"geometry": ` + point(2, 1) + `}`,
	}
	hashes := hashesOf(t, fields, rows...)
	slices.Sort(hashes)
	testenv.Equal(t, "different hashes", len(slices.Compact(hashes)), len(rows))
}

func repeatsOfOne(ctx context.Context, added, carried dataset.Set, key []string) (Overlap, error) {
	overlaps, err := Repeats(ctx, []dataset.Set{added}, carried, key)
	if err != nil {
		return Overlap{}, err
	}
	return overlaps[0], nil
}

func TestACarriedFileIsOpenedNoMoreOftenForManyAddedOnes(t *testing.T) {
	carried := setOf(t, places, placesFrom(0, 10, "a")...)
	opened, open := 0, carried.Files[0].Open
	carried.Files[0].Open = func(ctx context.Context) (dataset.Bytes, int64, error) {
		opened++
		return open(ctx)
	}
	added := []dataset.Set{setOf(t, places, placesFrom(0, 10, "a")...)}
	_, err := Repeats(t.Context(), added, carried, nil)
	testenv.Must(t, err)
	forOne := opened
	for i := range 8 {
		added = append(added, setOf(t, places, placesFrom(100*(i+1), 10, "b")...))
	}
	overlaps, err := Repeats(t.Context(), added, carried, nil)
	testenv.Must(t, err)
	testenv.Equal(t, "opens", opened-forOne, forOne)
	testenv.Equal(t, "rows of the copy", overlaps[0].Rows, overlaps[0].Of)
	for _, overlap := range overlaps[1:] {
		testenv.Equal(t, "rows of another", overlap.Rows, int64(0))
	}
}
