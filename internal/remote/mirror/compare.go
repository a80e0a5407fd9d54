package mirror

import (
	"cmp"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/site/versionsfile"
)

// History is what one side knows of a collection.
type History struct {
	Ledger    ledger.Ledger
	Rollbacks []ledger.Rollback
	Current   string
	Marks     ledger.Marks

	Hollow bool // The data is on the other side, so this one cannot undo its prunes.
}

// HistoryOf reads a remote's history from its versions.json, which may be nil.
func HistoryOf(doc *versionsfile.Document) (h History) {
	if doc == nil {
		return h
	}
	for _, v := range doc.Versions {
		h.Ledger = append(h.Ledger, ledger.Entry{Version: v.Version, Snapshot: v.SnapshotID, State: ledger.Live})
	}
	for _, v := range doc.Removed {
		h.Ledger = append(h.Ledger, ledger.Entry{Version: v.Version, Snapshot: v.SnapshotID, State: ledger.Pruned})
	}
	h.Rollbacks = doc.Rollbacks
	h.Current = doc.CurrentVersion
	h.Marks = doc.Marks
	return h
}

// lead is what one side has done that the other does not know of.
type lead struct {
	versions   []string
	pruned     []string
	rolledBack bool
	issued     bool // Some of the versions have snapshots, which those of the Python tool lack.
	marks      ledger.Marks
}

// moved is false for prunes alone, which can be overridden without losing anything.
func (l lead) moved() bool { return len(l.versions) > 0 || l.rolledBack || len(l.marks) > 0 }

func (h History) leadOver(other History) (l lead) {
	type identity struct { // A number alone is not enough: two catalogs can each publish a 1.1.0.
		number   string
		snapshot int64
	}
	kept := map[identity]bool{}
	for _, e := range other.Ledger {
		kept[identity{e.Version, e.Snapshot}] = e.Kept()
	}
	for _, e := range h.Ledger {
		keptThere, known := kept[identity{e.Version, e.Snapshot}]
		if !known {
			l.versions = append(l.versions, e.Version)
			l.issued = l.issued || e.Snapshot != 0
		} else if keptThere && !e.Kept() {
			l.pruned = append(l.pruned, e.Version)
		}
	}
	l.marks = h.Marks.Beyond(other.Marks)
	l.rolledBack = slices.ContainsFunc(h.Rollbacks, func(r ledger.Rollback) bool {
		return !slices.Contains(other.Rollbacks, r)
	})
	return l
}

func (l lead) describe(current string) string {
	switch {
	case len(l.versions) > 0:
		return "has " + words.Few(l.versions)
	case len(l.marks) > 0:
		return fmt.Sprintf("has a decision to %s", l.marks[len(l.marks)-1].Action)
	case l.rolledBack || len(l.pruned) == 0:
		return "was rolled back to " + cmp.Or(current, "before its first version")
	}
	return "has pruned " + words.Few(l.pruned)
}

// Comparison is how the histories of a catalog and its remote differ.
type Comparison struct {
	backend.Drift
	// RemoteLeads is true if uploading would undo something that the remote has.
	RemoteLeads bool

	prunedThere  []string
	purgedThere  bool // The remote has a purge that the catalog lacks.
	purgedHere   bool
	erasedHere   bool // The catalog has replaced files of versions that the remote has.
	decidedThere bool // The remote has numbers or decisions that the catalog lacks.
}

// Compare compares histories. It does not look at files.
func Compare(local, remote History) Comparison {
	ours, theirs := local.leadOver(remote), remote.leadOver(local)
	c := Comparison{
		Drift: backend.Drift{
			State: backend.DriftNone, LocalVersion: local.Current, RemoteVersion: remote.Current, Message: "in step",
		},
	}
	c.prunedThere = theirs.pruned
	c.purgedThere, c.purgedHere = len(theirs.marks.Purges()) > 0, len(ours.marks.Purges()) > 0
	c.erasedHere = ours.marks.Erasures() > 0
	c.decidedThere = theirs.issued || theirs.rolledBack || len(theirs.marks) > 0
	switch {
	case ours.moved() && (theirs.moved() || (local.Hollow && len(theirs.pruned) > 0)):
		c.State, c.RemoteLeads = backend.DriftDiverged, true
		c.Message = fmt.Sprintf("diverged: the remote %s from another catalog, and this catalog %s; "+
			"'portolan sync --rebase' puts this catalog's changes after the remote's, and 'portolan sync --force' replaces "+
			"the remote's history",
			theirs.describe(remote.Current), ours.describe(local.Current))
	case theirs.moved() || (!ours.moved() && len(theirs.pruned) > 0):
		c.State, c.RemoteLeads = stateOf(theirs, backend.DriftBehind), true
		c.Message = fmt.Sprintf("behind: the remote %s, which this catalog does not know; 'portolan sync' takes that in",
			theirs.describe(remote.Current))
	case ours.moved() || len(ours.pruned) > 0 || local.Current != remote.Current:
		c.State = stateOf(ours, backend.DriftAhead)
		c.Message = fmt.Sprintf("ahead: this catalog %s, which the remote does not know; run 'portolan sync'",
			ours.describe(local.Current))
	}
	return c
}

func stateOf(l lead, otherwise backend.DriftState) backend.DriftState {
	if len(l.versions)+len(l.marks) == 0 && (l.rolledBack || len(l.pruned) == 0) {
		return backend.DriftRolledBack
	}
	return otherwise
}
