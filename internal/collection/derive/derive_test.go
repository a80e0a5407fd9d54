package derive_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func TestAnUnchangedPublishRepairsDerivedFiles(t *testing.T) {
	c, data := catalogtest.New(t, nil), catalogtest.Parquet(t, 3)
	c.Put("a.parquet", catalogtest.Parquet(t, 2))
	c.Put("a.parquet", data)
	_, err := c.Publish(t.Context(), "transport/roads", catalogtest.File(t, "b.txt", data))
	testenv.Must(t, err)
	before := testenv.Tree(t, c.Dir+"/parks")
	testenv.Must(t, os.RemoveAll(c.Dir+"/parks"))
	testenv.WriteTree(t, c.Dir, map[string]string{"catalog.json": `{"title": "my edit",`})

	testenv.Equal(t, "published", c.Put("a.parquet", data).Published, false)
	testenv.Equal(t, "files", testenv.Tree(t, c.Dir+"/parks"), before)
	after := testenv.Tree(t, c.Dir)
	testenv.Equal(t, "the other collection is linked", strings.Contains(after["catalog.json"], "./transport/catalog.json"), true)
	testenv.Equal(t, "the broken edit is kept", slices.Contains(slices.Collect(maps.Values(after)), `{"title": "my edit",`), true)
}

func TestLostPagesAreWrittenAgain(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	for _, root := range []string{r.Dir, strings.TrimPrefix(r.Address, "file://")} {
		for _, name := range []string{"index.html", "parks/index.html", "parks/CHANGELOG.md"} {
			before := testenv.Tree(t, root)[name]
			testenv.Must(t, os.Remove(filepath.Join(root, name)))
			r.Put("a.txt", []byte("1"))
			testenv.Equal(t, name, testenv.Tree(t, root)[name], before)
		}
	}
	r.ExpectDrift(backend.DriftNone)
}

func TestAPublishersOwnPagesAreKeptAndShared(t *testing.T) {
	r := catalogtest.NewRemote(t)
	own := map[string]string{"index.html": "<p>Home", "parks/index.html": "<p>Parks", "parks/CHANGELOG.md": "# Mine\n"}
	testenv.WriteTree(t, r.Dir, own)
	r.Put("a.txt", []byte("1"))
	colleague := r.NewClone()
	colleague.Put("a.txt", []byte("2"))
	r.Mend()
	r.ExpectDrift(backend.DriftNone)
	for name, content := range own {
		testenv.Equal(t, name, []string{testenv.Tree(t, r.Dir)[name], testenv.Tree(t, colleague.Dir)[name], r.Tree()[name]}, []string{content, content, content})
	}
}

func TestAWebSitesOwnPagesAreLeftAlone(t *testing.T) {
	r := catalogtest.NewRemote(t)
	theirs := map[string]string{"index.html": "<p>Home", "parks/CHANGELOG.md": "# Theirs\n", "parks/index.html/a.txt": "in a folder"}
	testenv.WriteTree(t, strings.TrimPrefix(r.Address, "file://"), theirs)
	r.Put("a.txt", []byte("1"))
	r.NewClone().Put("a.txt", []byte("2"))
	r.Mend()
	r.ExpectDrift(backend.DriftNone)
	for name, content := range theirs {
		testenv.Equal(t, name, r.Tree()[name], content)
	}
}

func TestAnEditedLandingPageLinksToTheRemotesFiles(t *testing.T) {
	r := catalogtest.NewRemote(t)
	stored := r.Put("a.parquet", catalogtest.Parquet(t, 1)).Assets[0].Stored.Path
	testenv.WriteTree(t, r.Dir, map[string]string{"parks/index.html": testenv.Tree(t, r.Dir)["parks/index.html"] + "A remark."})
	r.Mend()
	page := r.Tree()["parks/index.html"]
	if strings.Contains(page, ".portolan/") || !strings.Contains(page, `href="./iceberg/`+stored) || !strings.HasSuffix(page, "A remark.") {
		t.Errorf("got the page %s", page)
	}
}

func TestAnEditedPageNamesTheRemotesFiles(t *testing.T) {
	r := catalogtest.NewRemote(t)
	stored := r.Put("a.parquet", catalogtest.Parquet(t, 1)).Assets[0].Stored.Path
	testenv.WriteTree(t, r.Dir, map[string]string{"parks/README.md": testenv.Tree(t, r.Dir)["parks/README.md"] + "A remark.\n"})
	r.Mend()
	page := r.Tree()["parks/README.md"]
	if strings.Contains(page, r.Dir) || !strings.Contains(page, r.Address+"/parks/iceberg/"+stored) || !strings.HasSuffix(page, "A remark.\n") {
		t.Errorf("got the page %s", page)
	}
}

func TestEachVersionHasMetadataOfItsOwn(t *testing.T) {
	r := catalogtest.NewRemote(t)
	first := r.Put("a.parquet", catalogtest.Parquet(t, 3))
	narrow, err := fixture.Table{Rows: 2, Columns: []arrow.Field{fixture.ID, fixture.Geometry}}.Bytes()
	testenv.Must(t, err)
	r.Put("a.parquet", narrow)

	const key = "parks/versions/metadata/1.0.0.metadata.json"
	for _, files := range []map[string]string{r.Folder(), r.Tree(), r.NewClone().Folder()} {
		metadata, err := table.ParseMetadataString(files[key])
		testenv.Must(t, err)
		testenv.Equal(t, "snapshot", metadata.CurrentSnapshot().SnapshotID, first.SnapshotID)
		testenv.Equal(t, "columns", metadata.CurrentSchema().NumFields(), 3)
		testenv.Equal(t, "linked", strings.Contains(files["parks/versions/1.0.0.json"], `"./metadata/1.0.0.`), true)
	}
	r.MustPrune(backend.PruneOptions{Keep: 1})
	testenv.Equal(t, "after a prune", r.Folder()[key]+r.Tree()[key], "")
}
