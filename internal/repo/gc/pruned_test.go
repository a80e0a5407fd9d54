package gc_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/test/branchtest"
	"portolan/internal/test/testenv"
)

func metadataFiles(c branchtest.Catalog) map[string]string {
	files := testenv.Tree(c.T, filepath.Join(c.Dir, ".portolan/warehouse"))
	maps.DeleteFunc(files, func(path, _ string) bool { return !strings.HasSuffix(path, ".metadata.json") })
	return files
}

func TestPrunedVersionsLeaveLittleMetadata(t *testing.T) {
	c := branchtest.New(t, nil)
	var heads []string
	for i := range 14 {
		c.Put("parks", branchtest.Files{"a": fmt.Sprint(i)})
		heads = append(heads, c.Head())
		if i == 1 {
			c.Branch("early").Put("parks", branchtest.Files{"b": "early"})
		}
	}
	_, err := c.Prune(t.Context(), "parks", backend.PruneOptions{Keep: 2})
	testenv.Must(t, err)
	_, err = c.CollectGarbage(t.Context(), backend.CollectOptions{})
	testenv.Must(t, err)

	// Those of 1.1.0, 1.12.0, 1.13.0 and their neighbours stay, with the branch's and the prune's.
	files := metadataFiles(c)
	c.Expect("metadata files", len(files), 8)
	for path, text := range files {
		if strings.Contains(path, "/00012-") {
			c.Expect("a kept commit's file names a pruned version", strings.Contains(text, "1.5.0"), false)
		}
	}
	c.Expect("a second time", c.Collect(), backend.CollectResult{})
	c.Expect("the files then", metadataFiles(c), files)

	_, err = c.At(heads[5]).ListVersions(t.Context(), "parks")
	testenv.Fails(t, err, backend.ErrNotFound, "was pruned")
	old := c.At(heads[12])
	c.Expect("at a kept commit", old.Contents("parks", ""), branchtest.Files{"a": "12"})
	c.Expect("its versions", old.History("parks"), "1.1.0 1.12.0*")
	_, err = old.Release(t.Context(), "parks", "1.5.0")
	testenv.Fails(t, err, backend.ErrNotFound, "pruned")

	late := old.Branch("late")
	c.Expect("a pre-release", late.Put("parks", branchtest.Files{"c": "late"}), "1.14.0-late.1")
	c.Expect("merges", []string{c.MergeFrom("late"), c.MergeFrom("early")}, []string{"parks@1.14.0", "parks@1.15.0"})
	c.Expect("merged", c.Contents("parks", ""), branchtest.Files{"a": "13", "b": "early", "c": "late"})
	c.Reset("main", heads[12])
	c.Expect("after a reset", c.Contents("parks", ""), branchtest.Files{"a": "12"})
}

// The archive has imported commits, an engine's table that has expired, and abridged ledgers.
func TestGraphFormatTwoOpens(t *testing.T) {
	dir := filepath.Join(testenv.Unpack(t, testenv.Sample("graph-2.tar.gz")), "catalog")
	c := branchtest.Catalog{T: t, Dir: dir}.At("main")
	c.Expect("garbage", c.Collect().Files, 0)
	c.Expect("before the prune", c.At("main~1").Contents("parks", ""), branchtest.Files{"a.txt": "11"})
	_, err := c.At("main~1").Release(t.Context(), "parks", "1.5.0")
	testenv.Fails(t, err, backend.ErrNotFound, "pruned")

	at, err := c.Repo.Graph.Resolve(t.Context(), "main")
	testenv.Must(t, err)
	key := graph.KeyOf("lake", "t")
	content, err := c.Repo.Graph.Get(t.Context(), at.Hash, key)
	testenv.Must(t, err)
	table, err := c.Repo.Table(t.Context(), at, key, content)
	testenv.Must(t, err)
	c.Expect("snapshots", len(table.Metadata.Snapshots()), 1)
	_, err = c.CreateReference(t.Context(), backend.Tag, "expired", "main~14")
	testenv.Fails(t, err, backend.ErrNotFound, "has expired")

	imported, err := c.Repo.Graph.Get(t.Context(), at.Hash, graph.KeyOf("lake", "imported"))
	testenv.Must(t, err)
	testenv.Must(t, c.Repo.Confine(t.Context(), imported.Metadata, c.Repo.Warehouse()))
}
