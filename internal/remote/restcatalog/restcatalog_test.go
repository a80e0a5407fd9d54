package restcatalog

import (
	"testing"

	"portolan/backend"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

const listKey = tablesKey + "/index.html"

func offer(t *testing.T, c Catalog, ids ...backend.CollectionID) {
	t.Helper()
	for _, id := range ids {
		testenv.Must(t, c.Put(t.Context(), id, "at", []byte(`{"a": 1}`)))
	}
}

func listed(t *testing.T, dir string) []string { return namesIn([]byte(testenv.Tree(t, dir)[listKey])) }

func TestTablesAreOfferedAndTakenOut(t *testing.T) {
	dir := t.TempDir()
	c := Catalog{Store: store.Folder(dir)}
	offer(t, c, "roads", "green/parks", "roads")
	testenv.Equal(t, "tables", listed(t, dir), []string{"green.parks", "roads"})
	testenv.Equal(t, "reply", testenv.Tree(t, dir)[tablesKey+"/green.parks"],
		`{"config":{},"metadata":{"a":1},"metadata-location":"at"}`)

	testenv.Must(t, c.Put(t.Context(), "roads", "", nil))
	testenv.Equal(t, "tables", listed(t, dir), []string{"green.parks"})
	testenv.Equal(t, "reply", testenv.Tree(t, dir)[tablesKey+"/roads"], "")
}

func TestARepairListsEveryTableThatIsThere(t *testing.T) {
	dir := t.TempDir()
	offer(t, Catalog{Store: store.Folder(dir)}, "a", "b")
	whole := testenv.Tree(t, dir)
	testenv.WriteTree(t, dir, map[string]string{listKey: `{"identifiers":[`, configKey: config[:9]})
	offer(t, Catalog{Store: store.Folder(dir), Repair: true}, "a")
	testenv.Equal(t, "files", testenv.Tree(t, dir), whole)
}

func TestSomebodyElsesFileKeepsTheCatalogOut(t *testing.T) {
	for _, key := range []string{configKey, configKey + "/a.txt", Dir} {
		dir, theirs := t.TempDir(), map[string]string{key: "theirs"}
		testenv.WriteTree(t, dir, theirs)
		offer(t, Catalog{Store: store.Folder(dir)}, "a")
		testenv.Equal(t, "files", testenv.Tree(t, dir), theirs)
	}
}

func TestNoTableTakesThePlaceOfTheList(t *testing.T) {
	dir := t.TempDir()
	offer(t, Catalog{Store: store.Folder(dir)}, "a", "index/html")
	testenv.Equal(t, "tables", listed(t, dir), []string{"a"})
}
