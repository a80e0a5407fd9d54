package sharednote_test

import (
	"maps"
	"slices"
	"testing"

	"portolan/internal/catalog/ledger"
	"portolan/internal/format/columns"
	"portolan/internal/repo/sharednote"
	"portolan/internal/test/testenv"
)

var (
	release = ledger.Entry{Version: "1.0.0", Snapshot: 1, State: ledger.Live}
	draft   = ledger.Entry{Version: "1.1.0-dev.1", Snapshot: 2, State: ledger.Live, Branch: "dev"}
	next    = ledger.Entry{Version: "1.1.0", Snapshot: 3, State: ledger.Live}
)

// branched returns the note after a version on each of two refs, neither of which has the other's.
func branched() *sharednote.Note {
	n := &sharednote.Note{Fields: new(columns.Registry)}
	n = n.After(ledger.Ledger{release, draft}, n.Fields, nil, "dev.json")
	return n.After(ledger.Ledger{release, next}, n.Fields, nil, "main.json")
}

func TestTheNoteHasTheNumbersOfEveryRef(t *testing.T) {
	n := branched()
	testenv.Equal(t, "issued", n.Issued, ledger.Ledger{release, draft, next})
	testenv.Equal(t, "origins", n.Origins, map[int64]string{2: "dev.json"})
}

func TestARefThatStillListsAPrunedVersionDoesNotBringItBack(t *testing.T) {
	before := branched()
	n := before.Without(map[int64]bool{1: true})
	n = n.After(ledger.Ledger{release, draft}, n.Fields, nil, "dev-2.json")
	testenv.Equal(t, "gone", slices.Collect(maps.Keys(n.Gone())), []int64{1})
	testenv.Equal(t, "gone from the earlier note", len(before.Gone()), 0)
}

func TestAPurgeReachesAnotherRefsPreRelease(t *testing.T) {
	n := branched()
	n = n.After(ledger.Ledger{release, next}, n.Fields, map[int64]string{2: "private"}, "main-2.json")
	testenv.Equal(t, "state", n.Gone()[2].State, ledger.Purged)
	testenv.Equal(t, "origins", len(n.Origins), 0)
}
