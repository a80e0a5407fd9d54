package release_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// ids returns the IDs that a reader of the table finds, in order.
func (p parks) ids() (ids []int) {
	rows, err := p.engine.Table().Scan(table.WithSelectedFields("id")).ToArrowTable(p.t.Context())
	must(p.t, err)
	for _, chunk := range rows.Column(0).Data().Chunks() {
		for row := range chunk.Len() {
			id, err := strconv.Atoi(chunk.ValueStr(row))
			must(p.t, err)
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// upsert commits, as Flink does, an equality delete on one column together with some new rows. The
// deleted rows also have the columns that the table is partitioned by.
func (p parks) upsert(column, deleted string, added ...string) {
	t := p.engine.Table()
	field, _ := t.Schema().FindFieldByName(column)
	names := []string{column}
	if !t.Spec().IsUnpartitioned() {
		names = append(names, "name")
	}
	selected, err := t.Schema().Select(true, names...)
	must(p.t, err)
	schema, err := table.SchemaToArrowSchema(selected, nil, true, false)
	must(p.t, err)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+deleted+"]"))
	must(p.t, err)

	p.engine.Change(func(tx *table.Transaction) error {
		deletes, err := tx.WriteEqualityDeletes(p.t.Context(), []int{field.ID},
			func(yield func(arrow.RecordBatch, error) bool) { yield(batch, nil) })
		must(p.t, err)
		delta := tx.NewRowDelta(nil).AddDeletes(deletes...)
		if added == nil {
			return delta.Commit(p.t.Context())
		}
		rows := p.engine.Rows(added...)
		batches := array.IterFromReader(array.NewTableReader(rows, -1))
		for file, err := range table.WriteRecords(p.t.Context(), t, rows.Schema(), batches) {
			must(p.t, err)
			delta.AddRows(file)
		}
		return delta.Commit(p.t.Context())
	})
}

func (p parks) alter(change func(*table.UpdateSchema) *table.UpdateSchema) {
	p.engine.Change(func(tx *table.Transaction) error { return change(tx.UpdateSchema(true, false)).Commit() })
}

func addRank(u *table.UpdateSchema) *table.UpdateSchema {
	return u.AddColumn([]string{"rank"}, iceberg.PrimitiveTypes.Int32, "", false, nil)
}

func upTo(end int, more ...int) (ids []int) {
	for id := range end {
		ids = append(ids, id)
	}
	return append(ids, more...)
}

func TestRowLevelDeletesAreApplied(t *testing.T) {
	testenv.Slow(t)
	for name, c := range map[string]struct {
		write  func(parks)
		ids    []int
		spared string // These assets keep their files.
	}{
		"by position":  {func(p parks) { p.engine.DeleteFrom(15, table.WriteModeMergeOnRead) }, upTo(15), "a"},
		"a whole file": {func(p parks) { p.upsert("id", idsFrom(10, 20)) }, upTo(10), "a"},
		"every row":    {func(p parks) { p.upsert("id", idsFrom(0, 20)) }, nil, ""},
		"no row":       {func(p parks) { p.upsert("id", `{"id": 99}`) }, upTo(20), "a b"},
		"twice, in both ways": {func(p parks) {
			p.engine.DeleteFrom(18, table.WriteModeMergeOnRead)
			p.upsert("id", idsFrom(17, 19))
		}, upTo(17), "a"},
		"of the engine's own rows": {func(p parks) {
			p.engine.Append(`{"id": 50}`, `{"id": 51}`)
			p.engine.DeleteFrom(51, table.WriteModeMergeOnRead)
		}, upTo(20, 50), "a b"},
		"not of rows in the same commit, or a later one": {func(p parks) {
			p.upsert("id", idsFrom(17, 20), `{"id": 18}`)
			p.engine.Append(`{"id": 19}`)
		}, upTo(17, 18, 19), "a"},
		"only in their partition": {func(p parks) {
			p.partitionByName()
			p.engine.Append(`{"id": 50, "name": "x"}`, `{"id": 51, "name": "x"}`, `{"id": 50, "name": "y"}`, `{"id": 50}`)
			p.upsert("id", `{"id": 50, "name": "x"}, {"id": 3, "name": "x"}`)
		}, upTo(20, 50, 50, 51), "a b"},
		"in every partition if they have none": {func(p parks) {
			p.partitionByName()
			p.engine.Append(`{"id": 50, "name": "x"}`, `{"id": 51, "name": "x"}`, `{"id": 50, "name": "y"}`)
			p.engine.Change(func(tx *table.Transaction) error { return tx.UpdateSpec(true).RemoveField("name").Commit() })
			p.upsert("id", `{"id": 50}`)
		}, upTo(20, 51), "a b"},
		"on a column that is since dropped": {func(p parks) {
			p.engine.Append(`{"id": 50, "name": "x"}`, `{"id": 51, "name": "(null)"}`, `{"id": 52}`)
			p.upsert("name", `{"name": "x"}, {"name": null}`)
			p.alter(func(u *table.UpdateSchema) *table.UpdateSchema { return u.DeleteColumn([]string{"name"}) })
		}, upTo(20, 51), ""},
		"on a column that older files lack": {func(p parks) {
			p.alter(addRank)
			p.engine.Append(`{"id": 50, "rank": 1}`, `{"id": 51, "rank": 2}`)
			p.upsert("rank", `{"rank": 1}`)
		}, upTo(20, 51), "a b"},
		"of nulls, in a column that older files lack": {func(p parks) {
			p.alter(addRank)
			p.engine.Append(`{"id": 50, "rank": 1}`, `{"id": 51}`)
			p.upsert("rank", `{"rank": null}`)
		}, []int{50}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := published(t, "")
			c.write(p)
			result := p.release()
			testenv.Equal(t, "rows", result.Rows, int64(len(c.ids)))
			testenv.Equal(t, "IDs", p.ids(), c.ids)
			var spared []string
			for _, name := range []string{"a", "b"} {
				if !slices.Contains(slices.Concat(result.Changes, result.Removed), name+".parquet") {
					spared = append(spared, name)
				}
			}
			testenv.Equal(t, "spared", strings.Join(spared, " "), c.spared)
			tasks, err := p.engine.Table().Scan().PlanFiles(t.Context())
			must(t, err)
			for _, task := range tasks {
				testenv.Equal(t, "delete files", len(task.DeleteFiles)+len(task.EqualityDeleteFiles), 0)
			}
			p.verify(backend.VerifyOptions{})
		})
	}
}

func idsFrom(first, end int) string {
	var rows []string
	for id := first; id < end; id++ {
		rows = append(rows, `{"id": `+strconv.Itoa(id)+`}`)
	}
	return strings.Join(rows, ",")
}

func TestEqualityDeleteFindsRowsOfANarrowerType(t *testing.T) {
	p := open(t, t.TempDir(), "")
	path := t.TempDir() + "/a.parquet"
	must(t, fixture.Table{Rows: 3, Columns: []arrow.Field{fixture.Column("id", arrow.PrimitiveTypes.Int32)}}.Write(path))
	_, err := p.Publish(t.Context(), "parks", backend.PublishOptions{Assets: map[string]string{"a.parquet": path}})
	must(t, err)
	p.alter(func(u *table.UpdateSchema) *table.UpdateSchema {
		long := iceberg.Optional[iceberg.Type]{Val: iceberg.PrimitiveTypes.Int64, Valid: true}
		return u.UpdateColumn([]string{"id"}, table.ColumnUpdate{FieldType: long})
	})
	p.upsert("id", `{"id": 1}`)
	p.release()
	testenv.Equal(t, "IDs", p.ids(), []int{0, 2})
}

func TestUnreleasedDeletesSurviveUpkeepAndStayOffTheRemote(t *testing.T) {
	remote := t.TempDir()
	p := published(t, remote)
	p.engine.DeleteFrom(15, table.WriteModeMergeOnRead)
	p.upsert("id", `{"id": 14}`)
	upkeep := func() {
		_, err := p.Sync(t.Context(), "parks", backend.SyncOptions{})
		must(t, err)
		_, err = p.CollectGarbage(t.Context(), backend.CollectOptions{OlderThan: new(time.Duration)})
		must(t, err)
		p.verify(backend.VerifyOptions{})
		p.verify(backend.VerifyOptions{Remote: true})
		testenv.Equal(t, "IDs", p.ids(), upTo(14))
	}
	upkeep()
	p.release()
	upkeep()

	office := open(t, t.TempDir(), remote)
	_, err := office.Clone(t.Context(), remote)
	must(t, err)
	testenv.Equal(t, "cloned IDs", office.ids(), upTo(14))
	office.publish(map[string]int{"c.parquet": 100})
	p.publish(map[string]int{"d.parquet": 200})
	testenv.Equal(t, "rows after catching up", p.engine.Count(), 34)
}

func TestMissingDeleteFileStopsARelease(t *testing.T) {
	p := published(t, "")
	p.engine.DeleteFrom(15, table.WriteModeMergeOnRead)
	tasks, err := p.engine.Table().Scan().PlanFiles(t.Context())
	must(t, err)
	for _, task := range tasks {
		for _, f := range task.DeleteFiles {
			must(t, os.RemoveAll(strings.TrimPrefix(f.FilePath(), "file://")))
		}
	}
	_, err = p.ReleaseWrites(t.Context(), "parks", backend.PublishOptions{})
	testenv.Fails(t, err, backend.ErrDamaged, "is missing")
}
