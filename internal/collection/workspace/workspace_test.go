package workspace_test

import (
	"os"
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

func TestAHistoryThatTheDatabaseLacksIsNotOverwritten(t *testing.T) {
	c := catalogtest.New(t, nil)
	testenv.WriteTree(t, c.Dir, map[string]string{"parks/versions.json": "{}"})
	_, err := c.Try("a.parquet", catalogtest.Parquet(t, 1))
	testenv.Fails(t, err, backend.ErrConflict, "versions.json")
}

func TestNewerFormatsAreRefused(t *testing.T) {
	for _, edit := range [][2]string{{`"portolake.format":"3"`, `"portolake.format":"5"`}, {`{"format":2,"changes"`, `{"format":4,"changes"`}} {
		c := catalogtest.New(t, nil)
		c.Put("a.parquet", catalogtest.Parquet(t, 1))
		files := testenv.Tree(t, c.TableDir())
		for path, content := range files {
			files[path] = strings.Replace(content, edit[0], edit[1], 1)
		}
		testenv.WriteTree(t, c.TableDir(), files)
		_, err := c.Try("b.parquet", catalogtest.Parquet(t, 1))
		testenv.Fails(t, err, backend.ErrNewerFormat, "upgrade portolan")
	}
}

func TestAnOlderDatabaseIssuesNoNumberAgain(t *testing.T) {
	c := catalogtest.New(t, nil)
	c.Put("a.txt", []byte("1"))
	backup := testenv.Tree(t, c.Dir)[".portolan/iceberg.db"]
	c.Put("a.txt", []byte("2"))
	testenv.WriteTree(t, c.Dir, map[string]string{".portolan/iceberg.db": backup})
	_, err := catalogtest.Open(t, c.Dir, nil).Try("a.txt", []byte("3"))
	testenv.Fails(t, err, backend.ErrConflict, "lists version 1.1.0")
}

func TestACopyThatLinksToTheWarehouseLeavesItAlone(t *testing.T) {
	c, copied := catalogtest.New(t, nil), t.TempDir()
	c.Put("a.txt", []byte("1"))
	c.Put("a.txt", []byte("2"))
	before := testenv.Tree(t, c.Dir)
	testenv.WriteTree(t, copied, map[string]string{".portolan/iceberg.db": before[".portolan/iceberg.db"]})
	testenv.Must(t, os.Symlink(c.Dir+"/.portolan/warehouse", copied+"/.portolan/warehouse"))
	if _, err := catalogtest.Open(t, copied, nil).Prune(t.Context(), "parks", backend.PruneOptions{Keep: 1}); err == nil || !strings.Contains(err.Error(), "through a link") {
		t.Errorf("got %v, want a refusal", err)
	}
	testenv.Equal(t, "the original", testenv.Tree(t, c.Dir), before)
}
