package publish_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func TestMetadataDoesNotGrowWithTheAssets(t *testing.T) {
	c, dir := catalogtest.New(t, nil), t.TempDir()
	opts := backend.PublishOptions{Assets: map[string]string{}}
	for i := range 150 {
		name := fmt.Sprintf("tile-%03d.txt", i)
		testenv.WriteTree(t, dir, map[string]string{name: name})
		opts.Assets[name] = filepath.Join(dir, name)
	}
	_, err := c.Publish(t.Context(), "parks", opts)
	testenv.Must(t, err)
	last := c.Put("one-more.txt", []byte("x"))
	metadata, err := os.ReadFile(strings.TrimPrefix(last.Table.Iceberg.MetadataLocation, "file://"))
	testenv.Must(t, err)
	testenv.Equal(t, "the metadata names a tile", bytes.Contains(metadata, []byte("tile-")), false)
	testenv.Equal(t, "hashes in versions.json", strings.Count(testenv.Tree(t, c.Dir+"/parks")["versions.json"], "sha256"), 151)
	versions, err := c.ListVersions(t.Context(), "parks")
	testenv.Must(t, err)
	testenv.Equal(t, "changes", len(versions[0].Changes), 150)
	testenv.Equal(t, "files pulled from the folder itself", len(c.Pulled(c.Dir, "1.0.0")), 150)
}

// manifestBytes returns the size of all the manifests that have been written.
func manifestBytes(c *catalogtest.Catalog) (total int64) {
	paths, _ := filepath.Glob(filepath.Join(c.TableDir(), "metadata/manifest-*"))
	for _, path := range paths {
		info, err := os.Stat(path)
		testenv.Must(c.T, err)
		total += info.Size()
	}
	return total
}

func TestManyAssetsThatComeAndGo(t *testing.T) {
	testenv.Slow(t)
	c, dir, random := catalogtest.New(t, nil), t.TempDir(), rand.New(rand.NewPCG(9, 9))
	rows, made := map[string]int64{}, 0
	var changes [][]string
	publish := func(added, removed []string) {
		opts := backend.PublishOptions{Assets: map[string]string{}, Removed: removed, Force: true}
		for _, name := range added {
			made++
			opts.Assets[name], rows[name] = filepath.Join(dir, name), int64(1+made%5)
			testenv.Must(t, fixture.Table{Rows: 1 + made%5, FirstID: 10 * made}.Write(opts.Assets[name]))
		}
		for _, name := range removed {
			delete(rows, name)
		}
		result, err := c.Publish(t.Context(), "parks", opts)
		testenv.Must(t, err)
		var want int64
		for _, n := range rows {
			want += n
		}
		testenv.Equal(t, "rows", result.Rows, want)
		changes = append(changes, slices.Sorted(slices.Values(added)))
	}
	var names []string
	for i := range 300 {
		names = append(names, fmt.Sprintf("%03d.parquet", i))
	}
	publish(names[:260], nil)
	first := manifestBytes(c)
	publish(names[7:8], nil)
	if again := manifestBytes(c) - first; again > first/3 {
		t.Errorf("replacing one asset wrote %d bytes of manifests, and all of them took %d", again, first)
	}
	for _, name := range names[260:] { // enough small manifests for a merge
		publish([]string{name}, nil)
	}
	for range 4 {
		present := slices.Sorted(maps.Keys(rows))
		random.Shuffle(len(present), func(i, j int) { present[i], present[j] = present[j], present[i] })
		publish(present[:20], present[20:60])
	}
	versions, err := c.ListVersions(t.Context(), "parks")
	testenv.Must(t, err)
	for i, v := range versions {
		testenv.Equal(t, "the changes of "+v.Number, v.Changes, changes[i])
	}
	for _, keep := range []int{100, 2} {
		c.MustPrune(backend.PruneOptions{Keep: keep})
		result, err := c.Verify(t.Context(), "parks", backend.VerifyOptions{})
		testenv.Must(t, err)
		testenv.Equal(t, "problems", result.Problems, []backend.Problem{})
	}
}

// The entries that such a file has lost would otherwise be missing from the next version too.
func TestAManifestOrAListThatIsCutBetweenBlocksStopsAPublish(t *testing.T) {
	for _, name := range []string{"manifest-%d-0.avro", "snap-%d.avro"} {
		c := catalogtest.New(t, nil)
		opts := catalogtest.File(t, "a.parquet", catalogtest.Parquet(t, 3))
		maps.Copy(opts.Assets, catalogtest.File(t, "b.parquet", catalogtest.Parquet(t, 4)).Assets)
		first, err := c.Publish(t.Context(), "parks", opts)
		testenv.Must(t, err)
		path := c.TableDir() + "/metadata/" + fmt.Sprintf(name, first.SnapshotID)
		data, err := os.ReadFile(path)
		testenv.Must(t, err)
		const markerBytes = 16 // The header and each block end with the same marker.
		header := bytes.Index(data, data[len(data)-markerBytes:]) + markerBytes
		testenv.Must(t, os.WriteFile(path, data[:header], 0o600))

		_, err = c.Try("a.parquet", catalogtest.Parquet(t, 5))
		testenv.Fails(t, err, backend.ErrDamaged, "cut short")
	}
}
