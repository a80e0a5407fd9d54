package ledger

import (
	"slices"
	"strings"
	"time"

	"portolan/backend"
)

// Action is what a Mark records.
type Action string

// The actions.
const (
	Withdraw  Action = "withdraw"
	Reinstate Action = "reinstate"
	Hold      Action = "hold"
	Release   Action = "release"
	Retire    Action = "retire"
	Unretire  Action = "unretire"
	Purge     Action = "purge"
	Redact    Action = "redact"     // Features were purged from every version.
	Erase     Action = "erase"      // The pieces of incremental assets have nothing left of the purges before it.
	SkipGates Action = "skip_gates" // The version was uploaded without passing the remote's gates.
	FailGates Action = "fail_gates" // The version was uploaded as withdrawn, and does not pass them.

	CorrectTerms Action = "correct_terms"
)

// Mark is one decision about a published version, or about the collection. Marks are only
// ever added, so two catalogs can tell which has seen more of them, and can pool them.
type Mark struct {
	Action    Action               `json:"action"`
	At        int64                `json:"at_ms"`
	Snapshot  int64                `json:"snapshot,string,omitempty"`
	Reason    string               `json:"reason,omitempty"`
	Successor backend.CollectionID `json:"successor,omitempty"`

	// Files has the starts of the hashes of what a purge deleted, with spaces between, so
	// that other catalogs can find their copies, and none publishes them again.
	Files string `json:"files,omitempty"`
	// Rows stands for the rows that a purge deleted, as package purged writes them.
	Rows string `json:"rows,omitempty"`
	// Banned says that the purge named those files as its cause.
	Banned bool `json:"banned,omitempty"`

	// Features stands for the features that were purged, as package purged writes them.
	Features string `json:"features,omitempty"`

	// Terms has, as JSON, the terms of use that a version was corrected to.
	Terms string `json:"terms,omitempty"`
}

// Marks lists marks, oldest first.
type Marks []Mark

// With returns the marks and some more, which are made now.
func (m Marks) With(more ...Mark) Marks {
	m = slices.Clone(m)
	for _, mark := range more {
		mark.At = time.Now().UnixMilli()
		if len(m) > 0 {
			mark.At = max(mark.At, m[len(m)-1].At+1)
		}
		m = append(m, mark)
	}
	return m
}

// Beyond returns those that other lacks.
func (m Marks) Beyond(other Marks) Marks {
	known := map[Mark]bool{}
	for _, mark := range other {
		known[mark] = true
	}
	return slices.DeleteFunc(slices.Clone(m), func(mark Mark) bool { return known[mark] })
}

// Retirement returns nil unless the collection is retired.
func (m Marks) Retirement() (r *backend.Retirement) {
	for _, mark := range m {
		switch mark.Action {
		case Retire:
			r = &backend.Retirement{Reason: mark.Reason, Successor: mark.Successor}
		case Unretire:
			r = nil
		}
	}
	return r
}

// Withdrawal returns the reason for which a version stands withdrawn by a mark, or "".
func (m Marks) Withdrawal(snapshot int64) (reason string) {
	for _, mark := range m {
		if mark.Snapshot == snapshot && (mark.Action == Withdraw || mark.Action == Reinstate) {
			reason = mark.Reason
		}
	}
	return reason
}

// Has reports whether there is a mark of an action on a snapshot.
func (m Marks) Has(action Action, snapshot int64) bool {
	return slices.ContainsFunc(m, func(mark Mark) bool { return mark.Action == action && mark.Snapshot == snapshot })
}

// Bans returns the marks of the purges of features.
func (m Marks) Bans() Marks { return m.of(Redact) }

// Erasures counts the times that versions were given other files after a purge.
func (m Marks) Erasures() int { return len(m.of(Erase)) }

// ErasedBeyond reports whether versions were given other files that a catalog with other marks lacks.
func (m Marks) ErasedBeyond(other Marks) bool { return m.Beyond(other).Erasures() > 0 }

// Unerased reports whether there has been a purge since versions were last given other files.
func (m Marks) Unerased() bool { return len(m.SinceErasure()) > 0 }

// SinceErasure returns the marks of those purges.
func (m Marks) SinceErasure() Marks {
	steps := m.Purges()
	for i, mark := range slices.Backward(steps) {
		if mark.Action == Erase {
			return steps[i+1:]
		}
	}
	return steps
}

// Purges returns the marks of purges of either kind, and of their erasures.
func (m Marks) Purges() Marks { return m.of(Purge, Redact, Erase) }

func (m Marks) of(actions ...Action) Marks {
	return slices.DeleteFunc(slices.Clone(m), func(mark Mark) bool { return !slices.Contains(actions, mark.Action) })
}

// PurgedFiles returns the reason for each hash of a file that was purged.
func (m Marks) PurgedFiles() map[string]string {
	reasons := map[string]string{}
	for _, mark := range m {
		for hash := range strings.FieldsSeq(mark.Files) {
			reasons[hash] = mark.Reason
		}
	}
	return reasons
}

// Purged returns the reason for each purged snapshot.
func (m Marks) Purged() map[int64]string {
	purged := map[int64]string{}
	for _, mark := range m {
		if mark.Action == Purge {
			purged[mark.Snapshot] = mark.Reason
		}
	}
	return purged
}

// Marked returns the ledger as the marks leave it. The current version is never withdrawn.
func (l Ledger) Marked(marks Marks, current int64) Ledger {
	withdrawn, held := map[int64]string{}, map[int64]bool{}
	for _, mark := range marks {
		switch mark.Action {
		case Withdraw, Reinstate:
			withdrawn[mark.Snapshot] = mark.Reason
		case Hold, Release:
			held[mark.Snapshot] = mark.Action == Hold
		}
	}
	marked := l.Purging(marks.Purged())
	for i, e := range marked {
		marked[i].Held = held[e.Snapshot] && e.Kept()
		if withdrawn[e.Snapshot] != "" && e.Kept() && e.Snapshot != current {
			marked[i].State, marked[i].Reason = Withdrawn, withdrawn[e.Snapshot]
		}
	}
	return marked
}

// Purging returns the ledger after the versions with those snapshots were purged.
func (l Ledger) Purging(reasons map[int64]string) Ledger {
	purged := slices.Clone(l)
	for i, e := range purged {
		if reason := reasons[e.Snapshot]; reason != "" {
			purged[i].State, purged[i].Reason = Purged, reason
		}
	}
	return purged
}

// Purged returns the reason for each purged snapshot.
func (l Ledger) Purged() map[int64]string {
	purged := map[int64]string{}
	for _, e := range l {
		if e.State == Purged {
			purged[e.Snapshot] = e.Reason
		}
	}
	return purged
}
