package upstream_test

import (
	"os"
	"testing"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/upstream"
	"portolan/internal/remote/mirror"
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

func TestHistoriesAreComparedBySnapshotAndNotByNumber(t *testing.T) {
	first := ledger.Entry{Version: "1.0.0", Snapshot: 1, State: ledger.Live}
	pruned := ledger.Entry{Version: "1.0.0", Snapshot: 1, State: ledger.Pruned}
	second := ledger.Entry{Version: "1.1.0", Snapshot: 2, State: ledger.Live}
	rival := ledger.Entry{Version: "1.1.0", Snapshot: 3, State: ledger.Live}
	of := func(entries ...ledger.Entry) mirror.History {
		return mirror.History{Ledger: entries, Current: entries[len(entries)-1].Version}
	}
	hollow := of(first, second)
	hollow.Hollow = true
	rolledBack := of(first, second)
	rolledBack.Current, rolledBack.Rollbacks = "1.0.0", []ledger.Rollback{{Version: "1.0.0", At: 1}}
	for name, c := range map[string]struct {
		local, remote mirror.History
		state         backend.DriftState
		remoteLeads   bool
	}{
		"the same":                     {of(first), of(first), backend.DriftNone, false},
		"a version here":               {of(first, second), of(first), backend.DriftAhead, false},
		"a version there":              {of(first), of(first, second), backend.DriftBehind, true},
		"one number for two versions":  {of(first, second), of(first, rival), backend.DriftDiverged, true},
		"a rollback there":             {of(first, second), rolledBack, backend.DriftRolledBack, true},
		"a prune there":                {of(first, second), of(pruned, second), backend.DriftBehind, true},
		"a prune that can be undone":   {of(first, second), of(pruned), backend.DriftAhead, false},
		"a prune of data that is gone": {hollow, of(pruned), backend.DriftDiverged, true},
	} {
		got := mirror.Compare(c.local, c.remote)
		testenv.Equal(t, name, []any{got.State, got.RemoteLeads}, []any{c.state, c.remoteLeads})
	}
}
