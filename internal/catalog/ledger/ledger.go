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
	Purged    State = "purged"
)

// Entry is one issued number. Entries are never removed.
type Entry struct {
	Version  string `json:"version"`
	Snapshot int64  `json:"snapshot,string"`
	Parent   int64  `json:"parent,string,omitempty"` // This is the snapshot of the version that it followed.
	Created  int64  `json:"created_ms"`
	State    State  `json:"state"`
	Reason   string `json:"reason,omitempty"` // This says why it was withdrawn or purged.

	Content string `json:"content,omitempty"`       // This is a digest of its assets' data.
	Shunned bool   `json:"shunned,omitempty"`       // It was withdrawn when it was pruned.
	Former  int64  `json:"former,string,omitempty"` // This was its snapshot before it was renumbered.
	Held    bool   `json:"-"`                       // This is filled in from the marks.

	Origin string `json:"origin,omitempty"` // This stands for the catalog folder that made it.
	Gates  string `json:"gates,omitempty"`  // This stands for the gates that it passed.
	// Files is filled in when the version is pruned, so that it can still be purged or rebased.
	// A pre-release has it from the start, because it can also go with its branch.
	Files Traces `json:"files,omitempty"`

	Branch string `json:"branch,omitempty"`      // A pre-release was published on this branch.
	Asked  Asked  `json:"asked,omitzero"`        // Only a pre-release has this.
	From   int64  `json:"from,string,omitempty"` // This snapshot was merged to make it.
}

// Asked is what the publisher of a pre-release said of the number that it should get.
type Asked struct {
	Breaking bool   `json:"breaking,omitempty"`
	Bump     string `json:"bump,omitempty"`
	Version  string `json:"version,omitempty"`
}

// Kept reports whether the version can still be read.
func (e Entry) Kept() bool { return e.State == Live || e.State == Withdrawn }

// Rejected reports whether the version's publisher has taken it back.
func (e Entry) Rejected() bool { return e.State == Withdrawn || e.State == Purged || e.Shunned }

// Rollback is one move of the current version. A list of them tells which of two
// catalogs that share a history has seen the later move.
type Rollback struct {
	Version string `json:"version"`
	At      int64  `json:"at_ms"`
	Origin  string `json:"origin,omitempty"` // It is as in Entry.
	Author  string `json:"author,omitempty"`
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

// Line returns the entry of a snapshot and those that it descends from, newest first.
func (l Ledger) Line(snapshot int64) (line Ledger) {
	entries := l.BySnapshot()
	for entries[snapshot].Version != "" {
		entry := entries[snapshot]
		line = append(line, entry)
		delete(entries, snapshot) // A damaged ledger may hold a cycle.
		snapshot = entry.Parent
	}
	return line
}

// Kept returns the entries of the versions that can still be read.
func (l Ledger) Kept() Ledger {
	return slices.DeleteFunc(slices.Clone(l), func(e Entry) bool { return !e.Kept() })
}

// MovedTo returns the ledger after the version with that snapshot became the
// current one: it and its ancestors are live, and the other kept versions are
// withdrawn. Those that were live get the reason.
func (l Ledger) MovedTo(snapshot int64, reason string) Ledger {
	line, moved := l.Line(snapshot).BySnapshot(), slices.Clone(l)
	for i, e := range moved {
		switch _, inLine := line[e.Snapshot]; {
		case e.State == Withdrawn && inLine:
			moved[i].State, moved[i].Reason = Live, ""
		case e.State == Live && !inLine:
			moved[i].State, moved[i].Reason = Withdrawn, reason
		}
	}
	return moved
}

// Without returns the ledger after the versions with those snapshots were pruned.
func (l Ledger) Without(snapshots map[int64]bool) Ledger {
	pruned := slices.Clone(l)
	for i, e := range pruned {
		if snapshots[e.Snapshot] && e.Kept() {
			pruned[i].State, pruned[i].Shunned = Pruned, e.State == Withdrawn
		}
	}
	return pruned
}

// Property is the table property that holds the ledger.
const Property = "portolake.ledger"
