package migrate_test

import (
	"os"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/repo/migrate"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func TestFailedMigrationClosesNoTable(t *testing.T) {
	old := catalogtest.New(t, nil)
	old.Put("a", []byte("1"))
	last, err := old.Publish(t.Context(), "roads", catalogtest.File(t, "a", []byte("1")))
	testenv.Must(t, err)
	testenv.Must(t, os.Remove(strings.TrimPrefix(last.Table.Iceberg.MetadataLocation, "file://")))
	_, err = migrate.Run(t.Context(), old.Workspace.Config, backend.Options{Dir: old.Dir})
	testenv.Fails(t, err, backend.ErrDamaged, "roads")
	old.Put("a", []byte("2"))
}

func TestADryRunNamesTheCollectionsAndMovesNone(t *testing.T) {
	old := catalogtest.New(t, nil)
	old.Put("a", []byte("1"))
	before := old.Folder()
	ids, err := migrate.Run(t.Context(), old.Workspace.Config, backend.Options{Dir: old.Dir, DryRun: true})
	testenv.Must(t, err)
	testenv.Equal(t, "collections", ids, []backend.CollectionID{"parks"})
	testenv.Equal(t, "files", old.Folder(), before)
}
