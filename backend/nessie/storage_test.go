package nessie_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"portolan/backend"
	"portolan/backend/backendtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

var databases = map[string]func(*testing.T) settings{
	"sqlite": func(*testing.T) settings { return settings{} },
	"postgres": func(t *testing.T) settings {
		return settings{"iceberg.uri": services.NewPostgres(t), "iceberg.warehouse": services.NewStore(t, "s3")}
	},
}

func TestConformance(t *testing.T) {
	for kind, newSettings := range databases {
		t.Run(kind, func(t *testing.T) {
			backendtest.Run(t, func(t *testing.T) backend.VersioningBackend { return newCatalog(t, newSettings(t)).able })
		})
	}
}

func TestPruneSparesWhatRefsHold(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("parks", files{"a": "first"})
	first := c.head()
	c.publish("parks", files{"a": "tagged"})
	_, err := c.CreateReference(t.Context(), backend.Tag, "t", "")
	must(t, err)
	c.publish("parks", files{"a": "base", "b": "shared"})
	dev := c.branch("dev")
	dev.publish("parks", files{"a": "draft 1"})
	dev.publish("parks", files{"a": "draft 2"})
	c.publish("parks", files{"c": "passing"})
	c.publish("parks", files{"b": "last", "c": ""})
	c.prune("parks")
	c.expect("main", c.history("parks"), "1.1.0 1.2.0 1.4.0*")
	c.expect("dev", dev.history("parks"), "1.1.0 1.2.0 1.3.0-dev.1 1.3.0-dev.2*")
	c.expect("tag", c.at("t").contents("parks", ""), files{"a": "tagged"})

	_, err = c.at(first).CurrentVersion(t.Context(), "parks")
	fails(t, err, backend.ErrNotFound, "1.0.0 in commit "+first[:12]+", and that version was pruned")
	_, err = c.CreateReference(t.Context(), backend.Branch, "late", first)
	fails(t, err, backend.ErrNotFound, "pruned")
	_, err = c.ResetReference(t.Context(), backend.Branch, "main", first)
	fails(t, err, backend.ErrNotFound, "pruned")

	dev.prune("parks")
	c.expect("dev prunes only its own", dev.history("parks"), "1.1.0 1.2.0 1.3.0-dev.2*")
	c.expect("stored", c.stored(), []string{"base", "draft 2", "last", "shared", "tagged"})
	c.expect("merge", c.merge("dev"), "parks@1.5.0")
	c.remove(backend.Branch, "dev")
	c.remove(backend.Tag, "t")
	c.prune("parks")
	c.collect()
	c.expect("stored", c.stored(), []string{"draft 2", "last"})
	c.expect("contents", c.contents("parks", ""), files{"a": "draft 2", "b": "last"})
}

func TestCollectFreesADeletedBranch(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("parks", files{"p.parquet": rows(t, fixture.Table{Rows: 1})})
	before := c.lasting()
	dev := c.branch("dev")
	dev.publish("parks", files{"q.parquet": rows(t, fixture.Table{Rows: 2, FirstID: 5})})
	dev.publish("roads", files{"r": "1"})
	hash := dev.head()
	c.expect("while it exists", c.collect().Files, 0)
	c.remove(backend.Branch, "dev")
	testenv.WriteTree(t, c.dir, files{".portolan/warehouse/portolake/killed/data/x": "left by a first publish"})

	all := c.lasting()
	planned, err := c.CollectGarbage(t.Context(), backend.CollectOptions{OlderThan: new(time.Duration), DryRun: true})
	must(t, err)
	young, err := c.CollectGarbage(t.Context(), backend.CollectOptions{})
	must(t, err)
	c.expect("files so far", c.lasting(), all)
	c.expect("spared", young, backend.CollectResult{Spared: planned.Files})
	c.expect("freed", c.collect(), planned)
	c.expect("files", c.lasting(), before)
	_, err = c.CreateReference(t.Context(), backend.Branch, "late", hash)
	fails(t, err, backend.ErrNotFound, "was not found")
}

func TestCollectSparesARunningPublish(t *testing.T) {
	for _, name := range backend.Names() {
		dir, signals := filepath.Join(t.TempDir(), "catalog"), t.TempDir()
		hook := fmt.Sprintf("cd '%s'; touch waiting; while [ ! -e go ]; do sleep 0.01; done; rm go", signals)
		b, err := backend.Open(t.Context(), name, backend.Options{Dir: dir, Settings: settings{"hooks.pre-publish": hook}})
		must(t, err)
		for _, content := range []string{"first", "second"} {
			done := make(chan error)
			opts := options(t, files{"a": content})
			go func() { _, err := b.Publish(t.Context(), "parks", opts); done <- err }()
			for os.Remove(filepath.Join(signals, "waiting")) != nil {
				time.Sleep(time.Millisecond)
			}
			result, err := b.(backend.Collector).CollectGarbage(t.Context(), backend.CollectOptions{OlderThan: new(time.Duration)})
			must(t, err)
			testenv.Equal(t, name, result, backend.CollectResult{Spared: 1})
			testenv.WriteTree(t, signals, files{"go": ""})
			must(t, <-done)
		}
		testenv.Equal(t, name, catalog{t: t, dir: dir}.stored(), []string{"first", "second"})
		must(t, backend.Close(b))
	}
}

func TestWritersOnManyBranchesLoseNothing(t *testing.T) {
	testenv.Slow(t)
	for kind, newSettings := range databases {
		t.Run(kind, func(t *testing.T) {
			c := newCatalog(t, newSettings(t))
			want := files{"start": "0"}
			c.publish("parks", want)
			var writers, cleaner sync.WaitGroup
			for i := range 4 {
				name := fmt.Sprint("w", i)
				want[name] = "2"
				main, own := c.at("main"), c.branch(name)
				writers.Go(func() {
					for round := range 3 {
						own.publish("parks", files{name: fmt.Sprint(round)})
						if got := main.merge(name); !strings.HasPrefix(got, "parks@1.") {
							t.Error(got)
						}
					}
					main.remove(backend.Branch, name)
				})
			}
			stop := make(chan bool)
			cleaner.Go(func() {
				for running := true; running; {
					select {
					case running = <-stop:
					case <-time.After(20 * time.Millisecond):
					}
					c.prune("parks")
					c.collect()
				}
			})
			writers.Wait()
			close(stop)
			cleaner.Wait()
			c.expect("history", c.history("parks"), "1.12.0*")
			c.expect("contents", c.contents("parks", ""), want)
		})
	}
}

func TestMovedCatalogWorksOnEveryRef(t *testing.T) {
	c := newCatalog(t, nil)
	part := func(n int) string { return rows(t, fixture.Table{Rows: n, FirstID: n * n}) }
	c.publish("parks", files{"a.parquet": part(1)})
	c.publish("parks", files{"a.parquet": part(2)})
	c.branch("dev").publish("parks", files{"b.parquet": part(3)})
	for _, next := range []int{4, 5} {
		old := c
		c.dir = filepath.Join(t.TempDir(), "moved")
		must(t, os.CopyFS(c.dir, os.DirFS(old.dir)))
		must(t, os.RemoveAll(filepath.Join(old.dir, ".portolan/warehouse")))
		c = c.at("main")
		c.expect("STAC names the old folder", strings.Contains(c.lasting()["parks/README.md"], old.dir), false)
		c.collect()
		c.expect("first commit", c.at("main*9999-01-01~"+fmt.Sprint(next-3)).contents("parks", ""), files{"a.parquet": part(1)})
		c.at("dev").publish("parks", files{"c.parquet": part(next)})
		c.merge("dev")
		c.expect("merged", c.contents("parks", ""), files{"a.parquet": part(2), "b.parquet": part(3), "c.parquet": part(next)})
		c.expect("written in the old folder", len(old.stored()), 0)
	}
}

func TestMigrateKeepsEveryVersion(t *testing.T) {
	for kind, newSettings := range databases {
		t.Run(kind, func(t *testing.T) {
			c := catalog{t: t, dir: filepath.Join(t.TempDir(), "catalog"), settings: newSettings(t)}
			c.settings["remote"] = services.NewStore(t, "folder")
			opts := backend.Options{Dir: c.dir, Settings: c.settings}
			old, err := backend.Open(t.Context(), "iceberg", opts)
			must(t, err)
			for n := range 4 {
				_, err := old.Publish(t.Context(), "city/parks", options(t, files{"p.parquet": rows(t, fixture.Table{Rows: n + 1})}))
				must(t, err)
			}
			_, err = old.Prune(t.Context(), "city/parks", backend.PruneOptions{Keep: 3})
			must(t, err)
			_, err = old.Rollback(t.Context(), "city/parks", "1.2.0", backend.RollbackOptions{})
			must(t, err)
			stored, remote := c.stored(), testenv.Tree(t, c.settings["remote"])
			for range 2 {
				_, err = migrate(t, opts)
				must(t, err)
			}
			c = c.at("main")
			c.collect()
			_, err = old.ListVersions(t.Context(), "city/parks")
			fails(t, err, backend.ErrNewerFormat, "moved to the nessie backend")
			must(t, backend.Close(old))

			c.expect("history", c.history("city/parks"), "1.1.0 1.2.0* 1.3.0-")
			c.expect("contents", c.contents("city/parks", "1.3.0"), files{"p.parquet": rows(t, fixture.Table{Rows: 4})})
			c.expect("data files", c.stored(), stored)
			c.expect("remote", testenv.Tree(t, c.settings["remote"]), remote)
			c.branch("dev").publish("city/parks", files{"n": "1"})
			c.expect("merge", c.merge("dev"), "city/parks@1.4.0")
		})
	}
}

// The archive holds a catalog as format 1 of the commit graph has it. It is never
// written again: a new format gets an archive of its own.
func TestFormatOneOpensWhole(t *testing.T) {
	c := catalog{t: t, dir: testenv.Unpack(t, "../../testdata/graph-1.tar.gz") + "/catalog"}.at("main")
	c.expect("garbage", c.collect().Files, 0)
	c.expect("main", c.history("parks")+", "+c.history("roads"), "1.0.0* 1.1.0-, 1.0.0-")
	c.expect("withdrawn", c.contents("roads", "1.0.0"), files{"roads.txt": "roads\n"})
	c.expect("tag", c.at("year-end").contents("parks", "")["notes.txt"], "one\n")
	dev := c.at("dev")
	c.expect("dev", dev.history("parks"), "1.0.0 1.1.0-dev.1 2.0.0-dev.2*")
	c.expect("next on dev", dev.publish("parks", files{"notes.txt": "four"}), "2.0.0-dev.3")
	c.expect("merge", c.merge("dev"), "parks@2.0.0, roads@1.1.0")
	c.expect("assets", len(c.contents("parks", "")), 2)
}

func TestFailedMigrationClosesNoTable(t *testing.T) {
	opts := backend.Options{Dir: t.TempDir()}
	old, err := backend.Open(t.Context(), "iceberg", opts)
	must(t, err)
	defer func() { must(t, backend.Close(old)) }()
	var last backend.PublishResult
	for _, id := range collections {
		last, err = old.Publish(t.Context(), id, options(t, files{"a": "1"}))
		must(t, err)
	}
	must(t, os.Remove(strings.TrimPrefix(last.Table.Iceberg.MetadataLocation, "file://")))
	_, err = migrate(t, opts)
	fails(t, err, backend.ErrDamaged, "roads")
	_, err = old.Publish(t.Context(), "parks", options(t, files{"a": "2"}))
	must(t, err)
}
