package admit_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/base/location"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/test/enginetest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

var must = testenv.Must

// parks is a catalog with one collection, and an engine that writes to it unchecked.
type parks struct {
	t      *testing.T
	ws     *workspace.Workspace
	engine enginetest.Engine
}

func published(t *testing.T, assets int) parks {
	settings, err := config.Load(t.TempDir(), nil)
	must(t, err)
	ws, err := flat.Open(t.Context(), settings, backend.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, ws.Close()) })
	p := parks{t, ws, enginetest.Direct(t, ws.Tables, "parks")}
	p.publish(0, assets)
	return p
}

// publish adds assets of one row each.
func (p parks) publish(first, count int) {
	opts := backend.PublishOptions{Assets: map[string]string{}}
	for id := first; id < first+count; id++ {
		name := fmt.Sprint(id, ".parquet")
		opts.Assets[name] = filepath.Join(p.t.TempDir(), name)
		must(p.t, fixture.Table{Rows: 1, FirstID: id, Columns: []arrow.Field{fixture.ID}}.Write(opts.Assets[name]))
	}
	_, err := flat.New(p.ws).Publish(p.t.Context(), "parks", opts)
	must(p.t, err)
}

func (p parks) table() *tables.Table {
	t, err := p.ws.Tables.Load(p.t.Context(), "parks")
	must(p.t, err)
	return t
}

func (p parks) storage() admit.Storage {
	return admit.Storage{Open: p.ws.OpenStore, Warehouse: p.ws.Tables.(tables.Directory).Warehouse()}
}

// newest returns the locations of the current snapshot's list, its own manifest and its added file.
func (p parks) newest() map[string]string {
	s := p.table().Metadata.CurrentSnapshot()
	found := map[string]string{"list": s.ManifestList}
	list, err := s.Manifests(icebergio.LocalFS{})
	must(p.t, err)
	for _, m := range list {
		for entry, err := range m.Entries(icebergio.LocalFS{}, true) {
			must(p.t, err)
			if entry.SnapshotID() == s.SnapshotID {
				found["manifest"], found["data"] = m.FilePath(), entry.DataFile().FilePath()
			}
		}
	}
	return found
}

func TestCommitNeedsItsFiles(t *testing.T) {
	p := published(t, 1)
	old := p.table()
	p.engine.Append(`{"id": 50}`)
	next := p.table().Metadata
	for _, at := range p.newest() {
		path, _ := location.Path(at)
		whole, err := os.ReadFile(path)
		must(t, err)
		for _, damaged := range [][]byte{nil, whole[:len(whole)-30], make([]byte, len(whole)), {}} {
			must(t, os.Remove(path))
			if damaged != nil {
				must(t, os.WriteFile(path, damaged, 0o666))
			}
			for _, before := range []*tables.Table{old, nil} {
				testenv.Fails(t, p.storage().CheckFiles(t.Context(), before, next), backend.ErrInvalid, filepath.Base(path))
			}
			must(t, os.WriteFile(path, whole, 0o666))
		}
	}
	must(t, p.storage().CheckFiles(t.Context(), old, next))
}

func TestFileOutsideTheWarehouseIsRefused(t *testing.T) {
	p := published(t, 1)
	old := p.table()
	p.engine.Change(func(tx *table.Transaction) error {
		return tx.SetProperties(iceberg.Properties{"write.data.path": t.TempDir()})
	})
	p.engine.Append(`{"id": 50}`)
	testenv.Fails(t, p.storage().CheckFiles(t.Context(), old, p.table().Metadata), backend.ErrInvalid, "outside the warehouse")
}

// counted counts the requests to a store.
type counted struct {
	store.Store
	requests *atomic.Int64
}

func (c counted) Stat(ctx context.Context, key string) (store.Info, error) {
	c.requests.Add(1)
	return c.Store.Stat(ctx, key)
}

func (c counted) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	c.requests.Add(1)
	return c.Store.Open(ctx, key, offset, length)
}

func TestCostFollowsTheChange(t *testing.T) {
	p := published(t, 20)
	for _, c := range []struct {
		what  string
		write func()
		want  int64
	}{
		{"two lists, a manifest, and a file's size and end", func() { p.engine.Append(`{"id": -1}`) }, 5},
		{"two lists and two manifests", func() {
			_, err := flat.New(p.ws).Publish(t.Context(), "parks", backend.PublishOptions{
				Removed: []string{"3.parquet"}, Allow: []backend.Guard{backend.GuardUnreleased},
			})
			must(t, err)
		}, 4},
		{"nothing", func() {
			p.engine.Change(func(tx *table.Transaction) error { return tx.SetProperties(iceberg.Properties{"k": "v"}) })
		}, 0},
	} {
		old, storage, requests := p.table(), p.storage(), new(atomic.Int64)
		c.write()
		storage.Open = func(ctx context.Context, at string) (store.Store, error) {
			files, err := p.ws.OpenStore(ctx, at)
			return counted{files, requests}, err
		}
		must(t, storage.CheckFiles(t.Context(), old, p.table().Metadata))
		testenv.Equal(t, c.what, requests.Load(), c.want)
	}
}

func TestVersionNeedsItsRecord(t *testing.T) {
	p := published(t, 1)
	old := p.table()
	p.publish(1, 1)
	next := p.table()
	admission, err := admit.Table(old, next, admit.Colleague)
	must(t, err)
	must(t, admission.PassGates(t.Context(), p.ws))
	must(t, next.Files.Delete(t.Context(), state.RecordKey(next.Metadata.CurrentSnapshot())))
	testenv.Fails(t, admission.PassGates(t.Context(), p.ws), backend.ErrInvalid, "the record of 1.1.0")
}

func TestWhoMayDoWhat(t *testing.T) {
	p := published(t, 1)
	first := p.table()
	p.publish(1, 1)
	second := p.table()
	updated := func(update table.Update) *tables.Table {
		next := *second
		metadata, err := table.UpdateTableMetadata(second.Metadata, []table.Update{update}, "")
		must(t, err)
		next.Metadata = metadata
		return &next
	}
	for _, c := range []struct {
		old, next *tables.Table
		writer    admit.Writer
		refusal   string
	}{
		{first, second, admit.Foreign, "make a version"},
		{second, first, admit.Foreign, "expire version 1.1.0"},
		{second, first, admit.Colleague, "forget that version 1.1.0"},
		{second, nil, admit.Colleague, "drop or rename"},
		{second, updated(table.NewRemoveSnapshotRefUpdate("v1.0.0")), admit.Colleague, "the tag v1.0.0"},
		{second, updated(state.SetMain(first.Metadata.CurrentSnapshot().SnapshotID)), admit.Foreign, "the current one"},
		{second, updated(table.NewSetPropertiesUpdate(iceberg.Properties{"gc.enabled": "true"})), admit.Foreign, "gc.enabled"},
	} {
		_, err := admit.Table(c.old, c.next, c.writer)
		testenv.Fails(t, err, backend.ErrInvalid, c.refusal)
	}
}
