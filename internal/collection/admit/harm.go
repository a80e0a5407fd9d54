package admit

import (
	"fmt"
	"maps"
	"slices"

	"portolan/internal/base/naming"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
)

// This file says what each kind of writer may not do to a collection.

// harm says what the change would do that it may not, or returns "".
func (a Admission) harm(writer Writer) string {
	old, next := a.was.Table, a.is.Table
	checks := []check{expiry, harmToVersions, harmByEngine}
	switch {
	case !a.Versioned && writer != Colleague && len(a.is.Marks)+len(a.is.Rollbacks) > 0:
		return "record decisions about versions"
	case !a.Versioned:
		return ""
	case next == nil:
		return "drop or rename it; 'portolan sql' in the catalog's folder can drop it"
	case old != nil && !sameTable(old, next):
		return "put another table or another location in its place"
	case next.Metadata.Version() > 2:
		return "upgrade its format, which not every reader could follow"
	case old != nil && next.Metadata.LastColumnID() < old.Metadata.LastColumnID():
		return "give out a field ID a second time"
	case writer == Colleague:
		checks = []check{harmToVersions, a.harmToLedger}
	}
	for _, harmOf := range checks {
		if harm := harmOf(a.was, a.is); harm != "" {
			return harm
		}
	}
	return ""
}

// check says what harm there is in going from one head to the next, or returns "".
type check func(h, next *state.Head) string

func sameTable(a, b *tables.Table) bool {
	if fence.Holds(a.Metadata) && a.Metadata.Location() != b.Metadata.Location() {
		return false
	}
	return a.Metadata.TableUUID() == b.Metadata.TableUUID() && a.Files.Location("") == b.Files.Location("")
}

func expiry(h, next *state.Head) string {
	for _, entry := range h.Ledger.Kept() {
		if next.Snapshots[entry.Snapshot] == nil {
			return fmt.Sprintf("expire version %s; 'portolan prune' does that", entry.Version)
		}
	}
	return ""
}

// harmToVersions looks at the versions that stay.
func harmToVersions(h, next *state.Head) string {
	if h.Table == nil {
		return ""
	}
	tags, nextTags := maps.Collect(h.Table.Metadata.Refs()), maps.Collect(next.Table.Metadata.Refs())
	for _, entry := range h.Ledger.Kept() {
		was, is := h.Snapshots[entry.Snapshot], next.Snapshots[entry.Snapshot]
		if is == nil {
			continue
		}
		same := was.ManifestList == is.ManifestList && was.TimestampMs == is.TimestampMs &&
			maps.Equal(state.Summary(was), state.Summary(is)) && h.SchemaOf(was).Equals(next.SchemaOf(is))
		if !same {
			return "change version " + entry.Version
		}
		name := state.Tag(entry.Version)
		if tag, tagged := tags[name]; tagged && !tag.Equals(nextTags[name]) {
			return "move, change or remove the tag " + name
		}
	}
	return ""
}

func (a Admission) harmToLedger(h, next *state.Head) string {
	moved := a.Renumbered.BySnapshot()
	staying := slices.DeleteFunc(slices.Clone(h.Ledger), func(e ledger.Entry) bool { return moved[e.Snapshot] == e })
	for i, entry := range staying {
		if i >= len(next.Ledger) || !continues(entry, next.Ledger[i]) {
			return "forget that version " + entry.Version + " was issued"
		}
	}
	for i := len(staying); i < len(next.Ledger); i++ {
		entry := next.Ledger[i]
		_, issued := next.Ledger[:i].Find(entry.Version)
		_, err := naming.ParseNumber(entry.Version)
		if err != nil || issued || entry.Branch != "" {
			return fmt.Sprintf("issue the number %.100q", entry.Version)
		}
	}
	// A decision about a renumbered version is made again on its successor.
	lost := slices.DeleteFunc(h.Marks.Beyond(next.Marks), func(m ledger.Mark) bool {
		return moved[m.Snapshot].Version != "" && m.Action != ledger.Purge
	})
	if len(lost) > 0 {
		return fmt.Sprintf("forget a decision to %s", lost[0].Action)
	}
	return ""
}

// continues reports whether an entry can have become another.
func continues(was, is ledger.Entry) bool {
	return was.Version == is.Version && was.Snapshot == is.Snapshot && (was.Kept() || !is.Kept())
}

func harmByEngine(h, next *state.Head) string {
	if len(next.Ledger) != len(h.Ledger) {
		return "make a version; write the rows, and then run 'portolan release'"
	}
	before, after := h.Table.Metadata, next.Table.Metadata
	for _, key := range state.ChangedKeys(before.Properties(), after.Properties()) {
		if state.OwnsProperty(key) && (key != state.GCProperty || after.Properties()[key] != "false") {
			return "change the property " + key
		}
	}
	if next.CurrentID() != h.CurrentID() || (before.CurrentSnapshot() != nil && after.CurrentSnapshot() == nil) {
		return "make another version the current one; 'portolan rollback' does that"
	}
	tags := maps.Collect(before.Refs())
	for name := range after.Refs() {
		_, had := tags[name]
		_, err := naming.ParseNumber(name)
		if err == nil && name[0] == 'v' && !had {
			return "make the tag " + name + ", which is a version's"
		}
	}
	return ""
}
