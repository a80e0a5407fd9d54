package server_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/collection/garbage"
	"portolan/internal/config"
	"portolan/internal/repo/gc"
	"portolan/internal/test/testenv"
)

// ownEngine keeps tables of its own in the namespace lake, on one ref. Each has one column, id.
type ownEngine struct {
	site
	rest *rest.Catalog
}

func (s site) lake(ref string) ownEngine {
	s.t.Helper()
	c, err := rest.NewCatalog(s.t.Context(), "c", s.url+"/iceberg/"+ref)
	must(s.t, err)
	return ownEngine{s, c}
}

func (e ownEngine) create(name string, opts ...catalog.CreateTableOpt) *table.Table {
	e.t.Helper()
	_ = e.rest.CreateNamespace(e.t.Context(), []string{"lake"}, nil) // It may be there.
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	t, err := e.rest.CreateTable(e.t.Context(), []string{"lake", name}, schema, opts...)
	must(e.t, err)
	return t
}

func (e ownEngine) load(name string) *table.Table {
	e.t.Helper()
	t, err := e.rest.LoadTable(e.t.Context(), []string{"lake", name})
	must(e.t, err)
	return t
}

func (e ownEngine) table(name string, ids ...int) arrow.Table {
	e.t.Helper()
	schema, err := table.SchemaToArrowSchema(e.load(name).Schema(), nil, false, false)
	must(e.t, err)
	var rows []string
	for _, id := range ids {
		rows = append(rows, fmt.Sprintf(`{"id": %d}`, id))
	}
	data, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{"[" + strings.Join(rows, ",") + "]"})
	must(e.t, err)
	return data
}

// stage writes a row in place of all the others, and does not commit it.
func (e ownEngine) stage(name string, id int) *table.Transaction {
	e.t.Helper()
	tx := e.load(name).NewTransaction()
	must(e.t, tx.OverwriteTable(e.t.Context(), e.table(name, id), 1, nil))
	return tx
}

// put overwrites a table with each row in turn, and returns the last snapshot.
func (e ownEngine) put(name string, ids ...int) (snapshot int64) {
	e.t.Helper()
	for _, id := range ids {
		t, err := e.stage(name, id).Commit(e.t.Context())
		must(e.t, err)
		snapshot = t.CurrentSnapshot().SnapshotID
	}
	return snapshot
}

func (e ownEngine) drop(name string) {
	e.t.Helper()
	must(e.t, e.rest.DropTable(e.t.Context(), []string{"lake", name}))
}

func (e ownEngine) update(name, updates string, args ...any) answer {
	e.t.Helper()
	return e.call("POST /iceberg/v1/main/namespaces/lake/tables/"+name, `{"requirements": [], "updates": [`+updates+`]}`, args...)
}

func (e ownEngine) scan(t *table.Table, opts ...table.ScanOption) string {
	e.t.Helper()
	rows, err := t.Scan(opts...).ToArrowTable(e.t.Context())
	must(e.t, err)
	var ids []int64
	for _, chunk := range rows.Column(0).Data().Chunks() {
		ids = append(ids, chunk.(*array.Int64).Int64Values()...)
	}
	slices.Sort(ids)
	return strings.Trim(fmt.Sprint(ids), "[]")
}

func (e ownEngine) rows(name string) string { e.t.Helper(); return e.scan(e.load(name)) }

// history reads every snapshot that a table lists.
func (e ownEngine) history(name string) string {
	e.t.Helper()
	t := e.load(name)
	var all []string
	for _, s := range t.Metadata().Snapshots() {
		all = append(all, e.scan(t, table.WithSnapshotID(s.SnapshotID)))
	}
	return strings.Join(all, ",")
}

// tryCollect runs gc with no grace, under a policy.
func (s site) tryCollect(policy string, dryRun bool) (backend.CollectResult, error) {
	must(s.t, s.Main.Config.Ensure(s.Main.Backend))
	must(s.t, s.Main.Config.Set(config.Retention, policy))
	opts := backend.CollectOptions{OlderThan: new(time.Duration), DryRun: dryRun}
	if s.Repo != nil {
		return gc.Run(s.t.Context(), s.Repo, opts)
	}
	return garbage.Collect(s.t.Context(), s.Main, opts)
}

func (s site) collect(policy string) backend.CollectResult {
	s.t.Helper()
	result, err := s.tryCollect(policy, false)
	must(s.t, err)
	return result
}

func (s site) warehouseDir() string { return filepath.Join(s.dir, ".portolan", "warehouse") }

// warehoused returns the paths in the warehouse that have some text in them.
func (s site) warehoused(text string) []string {
	paths := slices.Sorted(maps.Keys(testenv.Tree(s.t, s.warehouseDir())))
	return slices.DeleteFunc(paths, func(path string) bool { return !strings.Contains(path, text) })
}
