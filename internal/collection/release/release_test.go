package release_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/twmb/avro/ocf"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/collection/state"
	"portolan/internal/config"
	"portolan/internal/test/enginetest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

var must = testenv.Must

// parks is a catalog with one collection, and an engine on its table.
type parks struct {
	*flat.Catalog
	t      *testing.T
	dir    string
	engine enginetest.Engine
}

func open(t *testing.T, dir, remote string) parks {
	settings, err := config.Load(dir, map[string]string{"remote": remote})
	must(t, err)
	ws, err := flat.Open(t.Context(), settings, backend.Options{})
	must(t, err)
	t.Cleanup(func() { _ = ws.Close() }) // A test that moves the folder has closed it already.
	return parks{flat.New(ws), t, dir, enginetest.Direct(t, ws.Tables, "parks")}
}

// published returns a catalog whose collection has a.parquet with the IDs 0 to 9, and b.parquet
// with 10 to 19.
func published(t *testing.T, remote string) parks {
	p := open(t, filepath.Join(t.TempDir(), "catalog"), remote)
	p.publish(map[string]int{"a.parquet": 0, "b.parquet": 10})
	return p
}

func (p parks) publish(firstIDs map[string]int, allow ...backend.Guard) {
	p.t.Helper()
	opts := backend.PublishOptions{Assets: map[string]string{}, Allow: allow}
	for name, first := range firstIDs {
		opts.Assets[name] = filepath.Join(p.t.TempDir(), name)
		rows := fixture.Table{Rows: 10, FirstID: first, Columns: []arrow.Field{fixture.ID, fixture.Name}}
		must(p.t, rows.Write(opts.Assets[name]))
	}
	_, err := p.Publish(p.t.Context(), "parks", opts)
	must(p.t, err)
}

func (p parks) release() backend.PublishResult {
	p.t.Helper()
	result, err := p.ReleaseWrites(p.t.Context(), "parks", backend.PublishOptions{})
	must(p.t, err)
	return result
}

func (p parks) partitionByName() {
	p.engine.Change(func(tx *table.Transaction) error { return tx.UpdateSpec(true).AddIdentity("name").Commit() })
}

// account describes the files of a snapshot: those that are live, and those that it adds and deletes.
type account struct{ live, added, deleted map[string]string }

func (p parks) accountOf(s *table.Snapshot) account {
	a := account{map[string]string{}, map[string]string{}, map[string]string{}}
	_, partitionable := p.engine.Table().Schema().FindFieldByName("name")
	list, err := s.Manifests(icebergio.LocalFS{})
	must(p.t, err)
	for _, m := range list {
		for entry, err := range m.Entries(icebergio.LocalFS{}, false) {
			must(p.t, err)
			f := entry.DataFile()
			about := fmt.Sprintln(f.Count(), f.FileSizeBytes(), entry.SequenceNum())
			if partitionable {
				about += fmt.Sprintln(f.SpecID(), f.Partition())
			} else if state.IsVersion(s) {
				testenv.Equal(p.t, "the spec in a version that lacks the column", f.SpecID(), 0)
			}
			own := m.SnapshotID() == s.SnapshotID && entry.SnapshotID() == s.SnapshotID
			if entry.Status() != iceberg.EntryStatusDELETED {
				a.live[f.FilePath()] = about
			}
			if own && entry.Status() == iceberg.EntryStatusADDED {
				a.added[f.FilePath()] = about
			}
			if own && entry.Status() == iceberg.EntryStatusDELETED {
				a.deleted[f.FilePath()] = about
			}
		}
	}
	return a
}

func without(files, others map[string]string) map[string]string {
	rest := maps.Clone(files)
	maps.DeleteFunc(rest, func(at, _ string) bool { return others[at] != "" })
	return rest
}

// expectChange checks that the current snapshot says just how it differs from its parent.
func (p parks) expectChange(operation table.Operation, added, deleted int) {
	p.t.Helper()
	t := p.engine.Table()
	s := t.CurrentSnapshot()
	was, is := p.accountOf(t.SnapshotByID(*s.ParentSnapshotID)), p.accountOf(s)
	testenv.Equal(p.t, "added", is.added, without(is.live, was.live))
	testenv.Equal(p.t, "deleted", is.deleted, without(was.live, is.live))
	testenv.Equal(p.t, "counts", []int{len(is.added), len(is.deleted)}, []int{added, deleted})
	summary := s.Summary.Properties
	testenv.Equal(p.t, "operation", s.Summary.Operation, operation)
	testenv.Equal(p.t, "summary", summary["added-data-files"]+" "+summary["deleted-data-files"], fmt.Sprint(added, deleted))
	if operation == table.OpReplace {
		testenv.Equal(p.t, "rows that left", summary["deleted-records"], summary["added-records"])
	}
}

func TestSnapshotSaysWhatLeftAndWhatCame(t *testing.T) {
	for name, c := range map[string]struct {
		write          func(parks)
		added, deleted int
		rows           int64
	}{
		"append":           {func(p parks) { p.engine.Append(`{"id": 50}`) }, 1, 1, 21},
		"rewritten asset":  {func(p parks) { p.engine.DeleteFrom(15, table.WriteModeCopyOnWrite) }, 1, 1, 15},
		"deleted asset":    {func(p parks) { p.engine.DeleteFrom(10, table.WriteModeCopyOnWrite) }, 0, 0, 10},
		"a renamed column": {renameColumn, 2, 2, 20},
		"two specs": {func(p parks) {
			p.engine.Append(`{"id": 50}`)
			p.partitionByName()
			p.engine.Append(`{"id": 51, "name": "x"}`, `{"id": 52, "name": "y"}`, `{"id": 53}`)
		}, 4, 4, 24},
	} {
		t.Run(name, func(t *testing.T) {
			p := published(t, "")
			c.write(p)
			testenv.Equal(t, "rows", p.release().Rows, c.rows)
			p.expectChange(table.OpReplace, c.added, c.deleted)
			testenv.Equal(t, "scanned", p.engine.Count(), c.rows)
			p.publish(map[string]int{"c.parquet": 100})
			p.expectChange(table.OpAppend, 1, 0)
		})
	}
}

func renameColumn(p parks) {
	p.engine.Change(func(tx *table.Transaction) error {
		return tx.UpdateSchema(true, false).RenameColumn([]string{"name"}, "title").Commit()
	})
}

// An engine whose snapshot is no longer an ancestor of the table's cannot validate its commit.
func TestDiscardedWritesAreNoAncestors(t *testing.T) {
	p := published(t, "")
	version := p.engine.Table().CurrentSnapshot().SnapshotID
	p.engine.Append(`{"id": 50}`)
	p.publish(map[string]int{"a.parquet": 100}, backend.GuardUnreleased)
	testenv.Equal(t, "parent", *p.engine.Table().CurrentSnapshot().ParentSnapshotID, version)
	p.expectChange(table.OpOverwrite, 1, 1)
}

// The remote's table has neither the engine's snapshot nor the list of what left it.
func TestCatchingUpCutsTheLinkToTheEnginesSnapshot(t *testing.T) {
	remote := t.TempDir()
	p := published(t, remote)
	p.engine.Append(`{"id": 50}`)
	released := p.release().SnapshotID
	office := open(t, t.TempDir(), remote)
	_, err := office.Clone(t.Context(), remote)
	must(t, err)
	office.publish(map[string]int{"c.parquet": 100})

	p.publish(map[string]int{"d.parquet": 200})
	testenv.Equal(t, "parent", p.engine.Table().SnapshotByID(released).ParentSnapshotID, nil)
	testenv.Equal(t, "rows", p.engine.Count(), 41)
	p.verify(backend.VerifyOptions{})
}

// holders returns the files below a folder whose name or decoded content has a text.
func holders(t *testing.T, dir, text string) (found []string) {
	for name, content := range testenv.Tree(t, dir) {
		if strings.HasSuffix(name, ".avro") {
			content += decoded(t, content)
		}
		if strings.Contains(name+content, text) {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return found
}

func decoded(t *testing.T, avro string) string {
	in, err := ocf.NewReader(strings.NewReader(avro))
	must(t, err)
	var text bytes.Buffer
	for {
		var record any
		err := in.Decode(&record)
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		must(t, err)
		fmt.Fprintf(&text, "%s", record)
	}
}

func (p parks) verify(opts backend.VerifyOptions) {
	p.t.Helper()
	result, err := p.Verify(p.t.Context(), "parks", opts)
	must(p.t, err)
	testenv.Equal(p.t, "problems", fmt.Sprint(result.Problems), "[]")
}

func TestWhatLeftStaysPrivate(t *testing.T) {
	testenv.Slow(t)
	const secret = "Mrs-Marker"
	remote := t.TempDir()
	p := published(t, remote)
	p.partitionByName()
	p.engine.Append(`{"id": 50, "name": "` + secret + `"}`)
	p.engine.Change(func(tx *table.Transaction) error { return tx.UpdateSpec(true).RemoveField("name").Commit() })
	p.engine.Change(func(tx *table.Transaction) error {
		return tx.UpdateSchema(true, false).DeleteColumn([]string{"name"}).Commit()
	})
	p.release()
	p.expectChange(table.OpReplace, 3, 3)
	testenv.Equal(t, "on the remote", holders(t, remote, secret), nil)
	p.verify(backend.VerifyOptions{})
	p.verify(backend.VerifyOptions{Remote: true})

	clone := open(t, t.TempDir(), "")
	_, err := clone.Clone(t.Context(), remote)
	must(t, err)
	clone.verify(backend.VerifyOptions{})
	testenv.Equal(t, "cloned rows", clone.engine.Count(), 21)

	must(t, p.Close())
	moved := filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(p.dir, moved))
	p = open(t, moved, remote)
	p.expectChange(table.OpReplace, 3, 3)

	_, err = p.Purge(t.Context(), "parks", backend.PurgeOptions{Versions: []string{"1.0.0"}, Reason: "Names"})
	must(t, err)
	_, err = p.CollectGarbage(t.Context(), backend.CollectOptions{OlderThan: new(time.Duration)})
	must(t, err)
	testenv.Equal(t, "after a purge", holders(t, moved, secret), nil)
	p.verify(backend.VerifyOptions{})
	p.verify(backend.VerifyOptions{Remote: true})
	testenv.Equal(t, "rows", p.engine.Count(), 21)
}

func TestPruneAndGCKeepTheListOfWhatLeftAsLongAsItsVersion(t *testing.T) {
	p := published(t, "")
	p.engine.Append(`{"id": 50}`)
	p.release()
	for _, want := range []int{1, 0} {
		_, err := p.Prune(t.Context(), "parks", backend.PruneOptions{Keep: 1})
		must(t, err)
		_, err = p.CollectGarbage(t.Context(), backend.CollectOptions{OlderThan: new(time.Duration)})
		must(t, err)
		p.verify(backend.VerifyOptions{})
		files := slices.Collect(maps.Keys(testenv.Tree(t, p.dir)))
		testenv.Equal(t, "lists", strings.Count(strings.Join(files, " "), "-left.avro"), want)
		p.publish(map[string]int{"a.parquet": 100 + 100*want})
	}
}
