package retain_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func TestPruneFreesOnlyWhatNoKeptVersionNeeds(t *testing.T) {
	c := catalogtest.New(t, nil)
	shared := c.Put("shared.parquet", catalogtest.Parquet(t, 50))
	c.Put("scan.tif", bytes.Repeat([]byte("1"), 100_000))
	last := c.Put("scan.tif", []byte("2"))
	before := testenv.Tree(t, c.Dir)
	planned := c.MustPrune(backend.PruneOptions{Keep: 1, DryRun: true})
	testenv.Equal(t, "files after a dry run", testenv.Tree(t, c.Dir), before)
	testenv.Equal(t, "result", c.MustPrune(backend.PruneOptions{Keep: 1}), planned)

	after, freed := testenv.Tree(t, c.Dir), 0
	for path, content := range before {
		if _, kept := after[path]; !kept && strings.HasPrefix(path, ".portolan/warehouse") {
			freed += len(content)
		}
	}
	testenv.Equal(t, "bytes freed", planned.BytesFreed, int64(freed))
	testenv.Equal(t, "data files", slices.Sorted(maps.Keys(testenv.Tree(t, c.TableDir()+"/data"))),
		[]string{filepath.Base(last.Assets[0].Stored.Path), filepath.Base(shared.Assets[0].Stored.Path)})
	testenv.Equal(t, "version documents", slices.Sorted(maps.Keys(testenv.Tree(t, c.Dir+"/parks/versions"))),
		[]string{"1.0.0.html", "1.1.0.html", "1.2.0.html", "1.2.0.json", "maps/collection.css", "maps/collection.js",
			"maps/current.js", "maps/version.css", "maps/version.js",
			"metadata/1.2.0.metadata.json"})
}

// Without a kept version's manifest list, a purge cannot tell which files are needed.
func TestAPurgeThatCannotReadAKeptVersionDeletesNoData(t *testing.T) {
	c := catalogtest.New(t, nil)
	rows := catalogtest.Parquet(t, 3)
	kept := c.Put("rows.parquet", rows)
	c.Put("rows.parquet", catalogtest.Parquet(t, 4))
	c.Put("rows.parquet", catalogtest.Parquet(t, 5))
	purge := func() error {
		opts := backend.PurgeOptions{Versions: []string{"1.1.0"}, Reason: "private"}
		_, err := catalogtest.Open(t, c.Dir, nil).Purge(t.Context(), "parks", opts)
		return err
	}
	stored := func() []string { return slices.Sorted(maps.Keys(testenv.Tree(t, c.TableDir()+"/data"))) }
	before := stored()

	list := fmt.Sprintf("%s/metadata/snap-%d.avro", c.TableDir(), kept.SnapshotID)
	aside := t.TempDir() + "/aside"
	testenv.Must(t, os.Rename(list, aside))
	testenv.Must(t, os.Mkdir(list, 0o700))
	testenv.Equal(t, "the purge fails", purge() != nil, true)
	testenv.Equal(t, "stored files", stored(), before)

	testenv.Must(t, os.Remove(list))
	testenv.Must(t, os.Rename(aside, list))
	testenv.Must(t, purge())
	testenv.Equal(t, "stored files after a second purge", len(stored()), len(before)-1)
	testenv.Equal(t, "1.0.0", c.Contents("1.0.0"), map[string]string{"rows.parquet": string(rows)})
}
