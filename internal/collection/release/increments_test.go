package release_test

import (
	"path/filepath"
	"testing"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// incremental returns a catalog whose asset has had the IDs 0 to 99, and now has 1 to 100 in two pieces.
func incremental(t *testing.T, optimize bool) parks {
	p := open(t, t.TempDir(), "")
	for first := range 2 {
		p.publishRows("a.parquet", fixture.Table{Rows: 100, FirstID: first}, optimize)
	}
	return p
}

func (p parks) publishRows(name string, rows fixture.Table, optimize bool) {
	path := filepath.Join(p.t.TempDir(), name)
	must(p.t, rows.Write(path))
	_, err := p.Publish(p.t.Context(), "parks", backend.PublishOptions{
		Assets: map[string]string{name: path}, Key: []string{"id"},
		Input: backend.InputOptions{Incremental: new(true), Optimize: &optimize},
	})
	must(p.t, err)
}

// storedRows counts the rows in the table's data files, dead or not.
func (p parks) storedRows() (rows int64) {
	tasks, err := p.engine.Table().Scan().PlanFiles(p.t.Context())
	must(p.t, err)
	for _, task := range tasks {
		rows += task.File.Count()
	}
	return rows
}

func TestAnEnginesWritesToAnIncrementalAssetStoreOnlyTheDifference(t *testing.T) {
	testenv.Slow(t)
	for name, c := range map[string]struct {
		write    func(parks)
		features backend.Features
		stored   int64
	}{
		"an append": {func(p parks) { p.engine.Append(`{"id": 500}`) }, backend.Features{Added: 1, Unchanged: 100}, 102},
		"position deletes": {
			func(p parks) { p.engine.DeleteFrom(98, table.WriteModeMergeOnRead) }, backend.Features{Removed: 3, Unchanged: 97}, 101,
		},
		"a rewritten table": {func(p parks) {
			rows, err := p.engine.Table().Scan().ToArrowTable(p.t.Context())
			must(p.t, err)
			p.engine.Change(func(tx *table.Transaction) error { return tx.OverwriteTable(p.t.Context(), rows, 100, nil) })
		}, backend.Features{Unchanged: 100}, 101},
		"an upsert": {
			func(p parks) { p.upsert("id", `{"id": 7}`, `{"id": 7}`) }, backend.Features{Changed: 1, Unchanged: 99}, 102,
		},
		"a new column":     {func(p parks) { p.alter(addRank) }, backend.Features{Unchanged: 100}, 101},
		"a renamed column": {renameColumn, backend.Features{Changed: 100}, 100},
	} {
		for kind, optimize := range map[string]bool{"plain": false, "with a covering": true} {
			t.Run(name+", "+kind, func(t *testing.T) {
				p := incremental(t, optimize)
				c.write(p)
				result := p.release()
				testenv.Equal(t, "assets", result.AssetCount, 1)
				testenv.Equal(t, "features", *result.Features, c.features)
				testenv.Equal(t, "rows", p.engine.Count(), c.features.Added+c.features.Changed+c.features.Unchanged)
				testenv.Equal(t, "stored rows", p.storedRows(), c.stored)
				p.verify(backend.VerifyOptions{})
			})
		}
	}
}

func TestAnEnginesRowsGoToTheAssetThatLostSome(t *testing.T) {
	p := incremental(t, false)
	p.publishRows("b.parquet", fixture.Table{Rows: 20, FirstID: 200}, false)
	p.upsert("id", `{"id": 205}`, `{"id": 205}`)
	result := p.release()
	testenv.Equal(t, "changes", result.Changes, []string{"b.parquet"})
	testenv.Equal(t, "rows", p.engine.Count(), 120)
}
