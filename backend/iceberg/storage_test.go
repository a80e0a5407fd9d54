package iceberg_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/test/fixture"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func TestBadFilesLeaveTheCatalogAsItWas(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("a.parquet", parquet(t, 10))
	before, good := testenv.Tree(t, c.dir), parquet(t, 5000)
	zeroed := slices.Clone(good)
	clear(zeroed[len(good)/2:][:200])
	badGeometry, err := fixture.Table{Rows: 9, Geometry: func(row int) []byte { return fixture.Point(1, 2)[:21-row/8] }}.Bytes()
	must(t, err)
	for text, content := range map[string][]byte{
		"the file is empty":     nil,
		"is truncated":          good[:len(good)-100],
		"is not a Parquet file": []byte("id,name\n1,a\n"),
		"is damaged":            zeroed,
		`"geometry", row 9`:     badGeometry,
	} {
		opts := file(t, "a.parquet", content)
		maps.Copy(opts.Assets, file(t, "good.parquet", good).Assets)
		_, err := c.Publish(t.Context(), "parks", opts)
		fails(t, err, backend.ErrInvalid, text)
		fails(t, err, backend.ErrInvalid, opts.Assets["a.parquet"])
		equal(t, "files after: "+text, testenv.Tree(t, c.dir), before)
	}
}

func TestSourceThatChangesOrIsInterruptedLeavesNothing(t *testing.T) {
	for _, interrupt := range []bool{false, true} {
		dir, opts := t.TempDir(), file(t, "scan.tif", bytes.Repeat([]byte("x"), 1<<20))
		ctx, cancel := context.WithCancel(t.Context())
		b, err := backend.Open(ctx, "iceberg", backend.Options{Dir: dir, Progress: func(backend.Progress) {
			if interrupt {
				cancel()
			} else {
				must(t, os.Truncate(opts.Assets["scan.tif"], 1<<19))
			}
		}})
		must(t, err)
		if _, err = b.Publish(ctx, "scans", opts); interrupt {
			fails(t, err, context.Canceled, "")
		} else {
			fails(t, err, backend.ErrConflict, "changed while it was being read")
		}
		cancel()
		equal(t, "files", len(testenv.Tree(t, dir)), 0)
	}
}

func TestPruneFreesOnlyWhatNoKeptVersionNeeds(t *testing.T) {
	c := newCatalog(t, nil)
	shared := c.publish("shared.parquet", parquet(t, 50))
	c.publish("scan.tif", bytes.Repeat([]byte("1"), 100_000))
	last := c.publish("scan.tif", []byte("2"))
	before := testenv.Tree(t, c.dir)
	planned := c.prune(backend.PruneOptions{Keep: 1, DryRun: true})
	equal(t, "files after a dry run", testenv.Tree(t, c.dir), before)
	equal(t, "result", c.prune(backend.PruneOptions{Keep: 1}), planned)

	after, freed := testenv.Tree(t, c.dir), 0
	for path, content := range before {
		if _, kept := after[path]; !kept && strings.HasPrefix(path, ".portolan/warehouse") {
			freed += len(content)
		}
	}
	equal(t, "bytes freed", planned.BytesFreed, int64(freed))
	equal(t, "data files", slices.Sorted(maps.Keys(testenv.Tree(t, c.tableDir()+"/data"))),
		[]string{filepath.Base(last.Assets[0].Stored.Path), filepath.Base(shared.Assets[0].Stored.Path)})
	equal(t, "version documents", slices.Sorted(maps.Keys(testenv.Tree(t, c.dir+"/parks/versions"))),
		[]string{"1.2.0.json", "metadata/1.2.0.metadata.json"})
}

func TestALostStoredFileIsStoredAgain(t *testing.T) {
	c, data := newCatalog(t, nil), parquet(t, 3)
	must(t, os.Remove(filepath.Join(c.tableDir(), c.publish("a.parquet", data).Assets[0].Stored.Path)))
	equal(t, "contents", c.contents(c.publish("a.parquet", data).Number)["a.parquet"], string(data))
}

func TestAnUnchangedPublishRepairsDerivedFiles(t *testing.T) {
	c, data := newCatalog(t, nil), parquet(t, 3)
	c.publish("a.parquet", parquet(t, 2))
	c.publish("a.parquet", data)
	_, err := c.Publish(t.Context(), "transport/roads", file(t, "b.txt", data))
	must(t, err)
	before := testenv.Tree(t, c.dir+"/parks")
	must(t, os.RemoveAll(c.dir+"/parks"))
	testenv.WriteTree(t, c.dir, map[string]string{"catalog.json": `{"title": "my edit",`})

	equal(t, "published", c.publish("a.parquet", data).Published, false)
	equal(t, "files", testenv.Tree(t, c.dir+"/parks"), before)
	after := testenv.Tree(t, c.dir)
	equal(t, "the other collection is linked", strings.Contains(after["catalog.json"], "./transport/catalog.json"), true)
	equal(t, "the broken edit is kept", slices.Contains(slices.Collect(maps.Values(after)), `{"title": "my edit",`), true)
}

func TestAHistoryThatTheDatabaseLacksIsNotOverwritten(t *testing.T) {
	c := newCatalog(t, nil)
	testenv.WriteTree(t, c.dir, map[string]string{"parks/versions.json": "{}"})
	_, err := c.try("a.parquet", parquet(t, 1))
	fails(t, err, backend.ErrConflict, "versions.json")
}

func TestNewerFormatsAreRefused(t *testing.T) {
	for _, edit := range [][2]string{{`"portolake.format":"3"`, `"portolake.format":"4"`}, {`{"format":2,"changes"`, `{"format":3,"changes"`}} {
		c := newCatalog(t, nil)
		c.publish("a.parquet", parquet(t, 1))
		files := testenv.Tree(t, c.tableDir())
		for path, content := range files {
			files[path] = strings.Replace(content, edit[0], edit[1], 1)
		}
		testenv.WriteTree(t, c.tableDir(), files)
		_, err := c.try("b.parquet", parquet(t, 1))
		fails(t, err, backend.ErrNewerFormat, "upgrade portolan")
	}
}

func TestMetadataDoesNotGrowWithTheAssets(t *testing.T) {
	c, dir := newCatalog(t, nil), t.TempDir()
	opts := backend.PublishOptions{Assets: map[string]string{}}
	for i := range 150 {
		name := fmt.Sprintf("tile-%03d.txt", i)
		testenv.WriteTree(t, dir, map[string]string{name: name})
		opts.Assets[name] = filepath.Join(dir, name)
	}
	_, err := c.Publish(t.Context(), "parks", opts)
	must(t, err)
	last := c.publish("one-more.txt", []byte("x"))
	metadata, err := os.ReadFile(strings.TrimPrefix(last.Table.Iceberg.MetadataLocation, "file://"))
	must(t, err)
	equal(t, "the metadata names a tile", bytes.Contains(metadata, []byte("tile-")), false)
	equal(t, "hashes in versions.json", strings.Count(testenv.Tree(t, c.dir+"/parks")["versions.json"], "sha256"), 151)
	versions, err := c.ListVersions(t.Context(), "parks")
	must(t, err)
	equal(t, "changes", len(versions[0].Changes), 150)
	equal(t, "files pulled from the folder itself", len(c.pull(c.dir, "1.0.0")), 150)
}

func TestRacersThatAddDifferentColumnsKeepThemApart(t *testing.T) {
	c := newCatalog(t, nil)
	var group sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d"} {
		data, err := fixture.Table{Rows: 1, Columns: []arrow.Field{fixture.Column(name, arrow.BinaryTypes.String)}}.Bytes()
		must(t, err)
		opts := file(t, name+".parquet", data)
		group.Go(func() {
			if _, err := c.Publish(t.Context(), "parks", opts); err != nil {
				t.Error(err)
			}
			if _, err := c.Prune(t.Context(), "parks", backend.PruneOptions{Keep: 1}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	rows := c.scan()
	for i := range int(rows.NumCols()) {
		var values []string
		for _, chunk := range rows.Column(i).Data().Chunks() {
			if chunk.IsValid(0) {
				values = append(values, chunk.ValueStr(0))
			}
		}
		equal(t, "values", values, []string{rows.Column(i).Name() + " 0"})
	}
	equal(t, "columns", rows.NumCols(), 4)
}

// Random histories, beside a model that only remembers what was published.
func TestEveryKeptVersionHoldsWhatWasPublished(t *testing.T) {
	testenv.Slow(t)
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := newCatalog(t, settings{"remote": services.NewStore(t, "folder")})
		model, rowsOf, issued := map[string]map[string]string{"": {}}, map[string]int64{}, map[string]bool{}
		current := ""
		for step := range 25 {
			next, name := maps.Clone(model[current]), fmt.Sprintf("%c.parquet", 'a'+random.IntN(3))
			switch kept := slices.Sorted(maps.Keys(model))[1:]; {
			case step > 2 && random.IntN(5) == 0:
				current = kept[random.IntN(len(kept))]
				c.rollback(current)
			case step > 2 && random.IntN(5) == 0:
				for _, v := range c.prune(backend.PruneOptions{Keep: 1 + random.IntN(4)}).Pruned {
					delete(model, v.Number)
				}
			default:
				opts := backend.PublishOptions{Removed: []string{name}}
				if delete(next, name); len(next) == len(model[current]) || random.IntN(2) == 0 {
					next[name] = string(parquet(t, step+1))
					opts, rowsOf[next[name]] = file(t, name, []byte(next[name])), int64(step+1)
				}
				opts.Force = len(opts.Removed) > 0 // what is left may be a withdrawn version's
				result, err := c.Publish(t.Context(), "parks", opts)
				must(t, err)
				equal(t, "number was issued before", issued[result.Number], false)
				current, model[result.Number], issued[result.Number] = result.Number, next, true
			}
			var rows int64
			for _, content := range model[current] {
				rows += rowsOf[content]
			}
			equal(t, "rows in the table", c.scan().NumRows(), rows)
		}
		for _, number := range slices.Sorted(maps.Keys(model))[1:] {
			equal(t, "contents of "+number, c.contents(number), model[number])
		}
		c.expectDrift(backend.DriftNone)
	}
}

func TestAnOlderDatabaseIssuesNoNumberAgain(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("a.txt", []byte("1"))
	backup := testenv.Tree(t, c.dir)[".portolan/iceberg.db"]
	c.publish("a.txt", []byte("2"))
	testenv.WriteTree(t, c.dir, map[string]string{".portolan/iceberg.db": backup})
	_, err := openCatalog(t, c.dir, nil).try("a.txt", []byte("3"))
	fails(t, err, backend.ErrConflict, "lists version 1.1.0")
}

func TestACopyThatLinksToTheWarehouseLeavesItAlone(t *testing.T) {
	c, copied := newCatalog(t, nil), t.TempDir()
	c.publish("a.txt", []byte("1"))
	c.publish("a.txt", []byte("2"))
	before := testenv.Tree(t, c.dir)
	testenv.WriteTree(t, copied, map[string]string{".portolan/iceberg.db": before[".portolan/iceberg.db"]})
	must(t, os.Symlink(c.dir+"/.portolan/warehouse", copied+"/.portolan/warehouse"))
	if _, err := openCatalog(t, copied, nil).Prune(t.Context(), "parks", backend.PruneOptions{Keep: 1}); err == nil || !strings.Contains(err.Error(), "through a link") {
		t.Errorf("got %v, want a refusal", err)
	}
	equal(t, "the original", testenv.Tree(t, c.dir), before)
}

func TestDamageIsMendedByForceAndNotRolledBackTo(t *testing.T) {
	c, opts := newCatalog(t, nil), file(t, "a.txt", []byte("good"))
	stored := c.publish("a.txt", []byte("good")).Assets[0].Stored.Path
	testenv.WriteTree(t, c.tableDir(), map[string]string{stored: "evil"})
	opts.Force = true
	_, err := c.Publish(t.Context(), "parks", opts)
	must(t, err)
	equal(t, "contents", c.contents("1.1.0")["a.txt"], "good")
	must(t, os.Remove(filepath.Join(c.tableDir(), stored)))
	_, err = c.Rollback(t.Context(), "parks", "1.0.0", backend.RollbackOptions{})
	fails(t, err, backend.ErrDamaged, stored)
}
