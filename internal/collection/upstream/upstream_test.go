package upstream_test

import (
	"os"
	"testing"

	"portolan/backend"
	"portolan/internal/collection/upstream"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func TestAStaleCatalogChangesNothing(t *testing.T) {
	r := catalogtest.NewRemote(t)
	first := r.Put("a.txt", []byte("1")).Assets[0].Stored.Path
	r.Put("a.txt", []byte("2"))
	r.Put("a.txt", []byte("3"))
	colleague := r.NewClone()
	colleague.RollBackTo("1.1.0")
	_, err := r.Rollback(t.Context(), "parks", "1.0.0", backend.RollbackOptions{})
	testenv.Fails(t, err, backend.ErrConflict, "behind")
	testenv.Must(t, r.Files.Delete(t.Context(), "parks/versions.json"))
	_, err = r.TrySync(backend.SyncOptions{})
	testenv.Fails(t, err, backend.ErrConflict, "does not know")

	colleague.MustPrune(backend.PruneOptions{Keep: 1})
	testenv.Equal(t, "caught up", r.Mend().CaughtUp, true)
	testenv.Equal(t, "the pruned file", testenv.Tree(t, r.TableDir())[first], "")
	testenv.Equal(t, "contents", r.Contents("1.2.0")["a.txt"], "3")
}

func TestLookTellsWhoHasMovedOn(t *testing.T) {
	r := catalogtest.NewRemote(t)
	expect := func(when string, behind, diverged bool) {
		t.Helper()
		h, err := r.Workspace.Load(t.Context(), "parks")
		testenv.Must(t, err)
		s, err := upstream.Look(t.Context(), r.Workspace, h)
		testenv.Must(t, err)
		got := []bool{s.Behind(), s.Diverged(), s.Refusal() != nil}
		testenv.Equal(t, when, got, []bool{behind, diverged, behind || diverged})
	}
	r.Put("a.txt", []byte("1"))
	expect("in step", false, false)
	r.NewClone().Put("b.txt", []byte("theirs"))
	expect("after a colleague's version", true, false)
	r.Offline().Put("c.txt", []byte("ours"))
	expect("after a version on each side", false, true)
}
