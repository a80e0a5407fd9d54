package tables_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func open(t *testing.T, root string) (tables.Catalog, []backend.CollectionID) {
	c, moved, err := tables.Open(t.Context(), root, nil, false, new(store.Opener).OpenLocation)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, c.Close()) })
	return c, moved
}

func set(t *testing.T, c tables.Catalog, base *tables.Table, value string) (*tables.Table, error) {
	return c.Commit(t.Context(), base, "", []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"key": value})})
}

func draft(t *testing.T, c tables.Catalog) *tables.Table {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	drafted, err := c.Draft(t.Context(), "city/parks", schema)
	testenv.Must(t, err)
	return drafted
}

func TestOfTwoCommitsOnOneStateTheSecondLosesAndLeavesNothing(t *testing.T) {
	root := t.TempDir()
	c, _ := open(t, root)
	base := draft(t, c)
	for round := range 2 {
		won, err := set(t, c, base, "first")
		testenv.Must(t, err)
		_, err = set(t, c, base, "second")
		testenv.Fails(t, err, tables.ErrRace, "")
		base, err = c.Load(t.Context(), "city/parks")
		testenv.Must(t, err)
		testenv.Equal(t, "metadata", base.MetadataLocation, won.MetadataLocation)
		testenv.Equal(t, "files", len(testenv.Tree(t, filepath.Join(root, layout.Warehouse))), round+1)
	}
}

func TestACopiedFolderGetsTablesOfItsOwn(t *testing.T) {
	root, copied := t.TempDir(), t.TempDir()
	c, _ := open(t, root)
	_, err := set(t, c, draft(t, c), "first")
	testenv.Must(t, err)
	before := testenv.Tree(t, root)
	testenv.WriteTree(t, copied, before)

	c, moved := open(t, copied)
	testenv.Equal(t, "moved", moved, []backend.CollectionID{"city/parks"})
	base, err := c.Load(t.Context(), "city/parks")
	testenv.Must(t, err)
	_, err = set(t, c, base, "second")
	testenv.Must(t, err)
	testenv.Equal(t, "the original", testenv.Tree(t, root), before)
}
