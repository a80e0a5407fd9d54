package resilience

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"portolan/internal/base/durable"
	"portolan/internal/test/testenv"
)

// crashAt ends a command just before the first write of a kind whose path has some text.
func (w world) crashAt(t *testing.T, c command, op durable.Op, text string) {
	t.Helper()
	restore := w.save(t)
	i := slices.IndexFunc(w.fail(t, c, crash, 0).writes, func(w write) bool { return w.op == op && strings.Contains(w.path, text) })
	if i < 0 {
		t.Fatalf("there is no %s of %s", op, text)
	}
	restore()
	w.fail(t, c, crash, i+1)
}

func temporaryFiles(dir string) (paths []string) {
	for path := range imageOf(dir) {
		if durable.IsTemporary(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func TestCollectDeletesAbandonedTemporaryFiles(t *testing.T) {
	testenv.Slow(t)
	for _, name := range backends {
		w := newWorld(t, name).withoutRemote()
		one(t, w)
		for i, target := range []string{"parks/README.md", "parks/versions/", "derived/parks/"} {
			w.crashAt(t, publish(parks, 2+i), durable.OpRename, target)
		}
		left := temporaryFiles(w.dir())
		if len(left) == 0 {
			t.Fatal("the crashes left nothing")
		}
		w.do(t, collect)
		testenv.Equal(t, "young files, whose writer may be running", temporaryFiles(w.dir()), left)
		for _, path := range left {
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
		}
		w.do(t, collect)
		testenv.Equal(t, "old files", temporaryFiles(w.dir()), nil)
	}
}

func TestPurgeDeletesWhatAKilledUploadLeft(t *testing.T) {
	testenv.Slow(t)
	for _, name := range backends {
		w := newWorld(t, name)
		one(t, w)
		w.withoutRemote().do(t, publish(parks, 2))
		testenv.WriteTree(t, w.remote, map[string]string{"parks/iceberg/data/.portolan-killed.tmp": notesOf(2)})
		testenv.WriteTree(t, w.dir(), map[string]string{"parks/versions/maps/.portolan-killed.tmp": notesOf(2)})
		w.do(t, purge("1.1.0"), settled)
		must(t, w.checkErased(t.Context(), 2))
		testenv.Equal(t, "temporary files", temporaryFiles(w.dir()), nil)
	}
}
