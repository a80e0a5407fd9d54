package release_test

import (
	"testing"

	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestAMetadataOnlyCatalogFetchesWhatAReleaseReads(t *testing.T) {
	remote := catalogtest.NewRemote(t)
	first := catalogtest.New(t, catalogtest.Settings{"remote": remote.Address})
	first.Put("a.parquet", catalogtest.Parquet(t, 10))
	office := open(t, t.TempDir(), remote.Address)
	office.publish(map[string]int{"b.parquet": 5000}) // That makes it a catalog with only a.parquet's metadata.

	office.engine.Append(`{"id": 50}`)
	testenv.Equal(t, "rows after an append", office.release().Rows, 21)
	renameColumn(office)
	testenv.Equal(t, "rows after a rename", office.release().Rows, 21)
}
