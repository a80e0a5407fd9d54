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
	"portolan/internal/test/branchtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

var databases = map[string]func(*testing.T) branchtest.Settings{
	"sqlite": func(*testing.T) branchtest.Settings { return branchtest.Settings{} },
	"postgres": func(t *testing.T) branchtest.Settings {
		return branchtest.Settings{"iceberg.uri": services.NewPostgres(t), "iceberg.warehouse": services.NewStore(t, "s3")}
	},
}

func TestConformance(t *testing.T) {
	for kind, newSettings := range graphStores() {
		t.Run(kind, func(t *testing.T) {
			backendtest.Run(t, func(t *testing.T) backend.VersioningBackend {
				b, err := backend.Open(t.Context(), "nessie", backend.Options{Dir: filepath.Join(t.TempDir(), "catalog"), Settings: newSettings(t)})
				testenv.Must(t, err)
				t.Cleanup(func() { testenv.Must(t, backend.Close(b)) })
				return b
			})
		})
	}
}

func TestCollectSparesARunningPublish(t *testing.T) {
	for _, name := range backend.Names() {
		dir, signals := filepath.Join(t.TempDir(), "catalog"), t.TempDir()
		hook := fmt.Sprintf("cd '%s'; touch waiting; while [ ! -e go ]; do sleep 0.01; done; rm go", signals)
		b, err := backend.Open(t.Context(), name, backend.Options{Dir: dir, Settings: branchtest.Settings{"hooks.pre-publish": hook}})
		testenv.Must(t, err)
		for _, content := range []string{"first", "second"} {
			done := make(chan error)
			opts := branchtest.Options(t, branchtest.Files{"a": content})
			go func() { _, err := b.Publish(t.Context(), "parks", opts); done <- err }()
			for os.Remove(filepath.Join(signals, "waiting")) != nil {
				time.Sleep(time.Millisecond)
			}
			result, err := b.(backend.Collector).CollectGarbage(t.Context(), backend.CollectOptions{OlderThan: new(time.Duration)})
			testenv.Must(t, err)
			testenv.Equal(t, name, result, backend.CollectResult{Spared: 1})
			testenv.WriteTree(t, signals, branchtest.Files{"go": ""})
			testenv.Must(t, <-done)
		}
		testenv.Equal(t, name, branchtest.Catalog{T: t, Dir: dir}.Stored(), []string{"first", "second"})
		testenv.Must(t, backend.Close(b))
	}
}

func TestWritersOnManyBranchesLoseNothing(t *testing.T) {
	testenv.Slow(t)
	for kind, newSettings := range graphStores() {
		t.Run(kind, func(t *testing.T) {
			c := branchtest.New(t, newSettings(t))
			want := branchtest.Files{"start": "0"}
			c.Put("parks", want)
			var writers, cleaner sync.WaitGroup
			for i := range 4 {
				name := fmt.Sprint("w", i)
				want[name] = "2"
				main, own := c.At("main"), c.Branch(name)
				writers.Go(func() {
					for round := range 3 {
						own.Put("parks", branchtest.Files{name: fmt.Sprint(round)})
						if got := main.MergeFrom(name); !strings.HasPrefix(got, "parks@1.") {
							t.Error(got)
						}
					}
					main.Remove(backend.Branch, name)
				})
			}
			stop := make(chan bool)
			cleaner.Go(func() {
				for running := true; running; {
					select {
					case running = <-stop:
					case <-time.After(20 * time.Millisecond):
					}
					c.MustPrune("parks")
					c.Collect()
				}
			})
			writers.Wait()
			close(stop)
			cleaner.Wait()
			c.Expect("history", c.History("parks"), "1.12.0*")
			c.Expect("contents", c.Contents("parks", ""), want)
		})
	}
}

func TestMigrateKeepsEveryVersion(t *testing.T) {
	for kind, newSettings := range databases {
		t.Run(kind, func(t *testing.T) {
			c := branchtest.Catalog{T: t, Dir: filepath.Join(t.TempDir(), "catalog"), Settings: newSettings(t)}
			c.Settings["remote"] = services.NewStore(t, "folder")
			opts := backend.Options{Dir: c.Dir, Settings: c.Settings}
			old, err := backend.Open(t.Context(), "iceberg", opts)
			testenv.Must(t, err)
			for n := range 4 {
				_, err := old.Publish(t.Context(), "city/parks", branchtest.Options(t, branchtest.Files{"p.parquet": branchtest.Rows(t, fixture.Table{Rows: n + 1})}))
				testenv.Must(t, err)
			}
			_, err = old.Prune(t.Context(), "city/parks", backend.PruneOptions{Keep: 3})
			testenv.Must(t, err)
			_, err = old.Rollback(t.Context(), "city/parks", "1.2.0", backend.RollbackOptions{})
			testenv.Must(t, err)
			stored, remote := c.Stored(), testenv.Tree(t, c.Settings["remote"])
			for range 2 {
				_, err = toNessie(t, opts)
				testenv.Must(t, err)
			}
			c = c.At("main")
			c.Collect()
			_, err = old.ListVersions(t.Context(), "city/parks")
			testenv.Fails(t, err, backend.ErrNewerFormat, "moved to the nessie backend")
			testenv.Must(t, backend.Close(old))

			c.Expect("history", c.History("city/parks"), "1.1.0 1.2.0* 1.3.0-")
			c.Expect("contents", c.Contents("city/parks", "1.3.0"), branchtest.Files{"p.parquet": branchtest.Rows(t, fixture.Table{Rows: 4})})
			c.Expect("data files", c.Stored(), stored)
			c.Expect("remote", testenv.Tree(t, c.Settings["remote"]), remote)
			c.Branch("dev").Put("city/parks", branchtest.Files{"n": "1"})
			c.Expect("merge", c.MergeFrom("dev"), "city/parks@1.4.0")
		})
	}
}

// The archive holds a catalog as format 1 of the commit graph has it. It is never
// written again: a new format gets an archive of its own.
func TestFormatOneOpensWhole(t *testing.T) {
	c := branchtest.Catalog{T: t, Dir: testenv.Unpack(t, "../../testdata/graph-1.tar.gz") + "/catalog"}.At("main")
	c.Expect("garbage", c.Collect().Files, 0)
	c.Expect("main", c.History("parks")+", "+c.History("roads"), "1.0.0* 1.1.0-, 1.0.0-")
	c.Expect("withdrawn", c.Contents("roads", "1.0.0"), branchtest.Files{"roads.txt": "roads\n"})
	c.Expect("tag", c.At("year-end").Contents("parks", "")["notes.txt"], "one\n")
	dev := c.At("dev")
	c.Expect("dev", dev.History("parks"), "1.0.0 1.1.0-dev.1 2.0.0-dev.2*")
	c.Expect("next on dev", dev.Put("parks", branchtest.Files{"notes.txt": "four"}), "2.0.0-dev.3")
	c.Expect("merge", c.MergeFrom("dev"), "parks@2.0.0, roads@1.1.0")
	c.Expect("assets", len(c.Contents("parks", "")), 2)
}
