// Package ledger records every version number that a collection has issued.
package ledger

import "slices"

// State says what has become of a version.
type State string

// The states. A version is kept while it is live or withdrawn.
const (
	Live      State = "live"
	Withdrawn State = "withdrawn"
	Pruned    State = "pruned"
)

// Entry is one issued number. Entries are never removed.
type Entry struct {
	Version  string `json:"version"`
	Snapshot int64  `json:"snapshot,string"`
	Parent   int64  `json:"parent,string,omitempty"` // the snapshot of the version that it followed
	Created  int64  `json:"created_ms"`
	State    State  `json:"state"`
	Reason   string `json:"reason,omitempty"` // why it was withdrawn
}

// Kept reports whether the version can still be read.
func (e Entry) Kept() bool { return e.State == Live || e.State == Withdrawn }

// Rollback is one move of the current version. A list of them tells which of two
// catalogs that share a history has seen the later move.
type Rollback struct {
	Version string `json:"version"`
	At      int64  `json:"at_ms"`
}

// Ledger lists the entries in the order in which they were issued.
type Ledger []Entry

// Numbers returns every number, whatever its state.
func (l Ledger) Numbers() []string {
	numbers := make([]string, len(l))
	for i, e := range l {
		numbers[i] = e.Version
	}
	return numbers
}

// Find returns the entry of a number. The Python tool reused numbers; the newer
// entry is the one meant.
func (l Ledger) Find(version string) (Entry, bool) {
	for _, e := range slices.Backward(l) {
		if e.Version == version {
			return e, true
		}
	}
	return Entry{}, false
}

// BySnapshot indexes the entries.
func (l Ledger) BySnapshot() map[int64]Entry {
	entries := make(map[int64]Entry, len(l))
	for _, e := range l {
		entries[e.Snapshot] = e
	}
	return entries
}

// MovedTo returns the ledger after the version with that snapshot became the
// current one: it and its ancestors are live, and the other kept versions are
// withdrawn. Those that were live get the reason.
func (l Ledger) MovedTo(snapshot int64, reason string) Ledger {
	entries, line := l.BySnapshot(), map[int64]bool{}
	for at := snapshot; at != 0 && !line[at]; at = entries[at].Parent {
		line[at] = true
	}
	moved := slices.Clone(l)
	for i, e := range moved {
		switch {
		case e.State == Withdrawn && line[e.Snapshot]:
			moved[i].State, moved[i].Reason = Live, ""
		case e.State == Live && !line[e.Snapshot]:
			moved[i].State, moved[i].Reason = Withdrawn, reason
		}
	}
	return moved
}

// Without returns the ledger after the versions with those snapshots were pruned.
func (l Ledger) Without(snapshots map[int64]bool) Ledger {
	pruned := slices.Clone(l)
	for i, e := range pruned {
		if snapshots[e.Snapshot] {
			pruned[i].State = Pruned
		}
	}
	return pruned
}
