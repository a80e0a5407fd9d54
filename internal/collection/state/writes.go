package state

import (
	"slices"

	"github.com/apache/iceberg-go/table"
)

// This file tells what engines have written to a table from its versions.

// Unreleased reports whether an engine wrote to the table after the current version.
func (h *Head) Unreleased() bool {
	if h.Table == nil {
		return false
	}
	main := h.Table.Metadata.CurrentSnapshot()
	if main == nil {
		return false
	}
	if main.SnapshotID != h.CurrentID() {
		return true
	}
	// The Python tool's rollback leaves the schema behind, and that is no change.
	return RecordKey(main) != "" && !h.SchemaOf(main).Equals(h.Table.Metadata.CurrentSchema())
}

// nearestVersion returns the first snapshot from id backward that is a version.
// The others were written by an engine.
func (h *Head) nearestVersion(id *int64) *table.Snapshot {
	writes := h.WritesUpTo(id)
	if len(writes) > 0 {
		id = writes[0].ParentSnapshotID
	}
	if id == nil || !IsVersion(h.Snapshots[*id]) {
		return nil
	}
	return h.Snapshots[*id]
}

// WritesUpTo returns the snapshots that engines wrote after the last version, up to
// and with id, oldest first.
func (h *Head) WritesUpTo(id *int64) (writes []*table.Snapshot) {
	for id != nil && len(writes) < len(h.Snapshots) { // damaged metadata may hold a cycle
		s := h.Snapshots[*id]
		if s == nil || IsVersion(s) {
			break
		}
		writes = append(writes, s)
		id = s.ParentSnapshotID
	}
	slices.Reverse(writes)
	return writes
}

// ForeignRefs returns the Iceberg branches and tags that engines made in the table, by name.
func (h *Head) ForeignRefs() map[string]table.SnapshotRef {
	refs := map[string]table.SnapshotRef{}
	if h.Table == nil {
		return refs
	}
	entries := h.Ledger.BySnapshot()
	for name, ref := range h.Table.Metadata.Refs() {
		if name != table.MainBranch && name != Tag(entries[ref.SnapshotID].Version) {
			refs[name] = ref
		}
	}
	return refs
}

// VersionBelow returns the snapshot of the version on top of which an engine wrote a
// snapshot. It is zero if there is none, or if the snapshot is itself a version.
func (h *Head) VersionBelow(write int64) int64 { return h.below()[write] }

// versionsBelow answers VersionBelow for all snapshots. It follows each link once, because an engine
// that streams may write thousands in a row.
func (h *Head) versionsBelow() map[int64]int64 {
	below := map[int64]int64{}
	for id := range h.Snapshots {
		var writes []int64
		for h.Snapshots[id] != nil && !IsVersion(h.Snapshots[id]) {
			if known, done := below[id]; done {
				id = known
				break
			}
			below[id] = 0 // This ends the walk if damaged metadata holds a cycle.
			writes = append(writes, id)
			id = parentOf(h.Snapshots[id])
		}
		for _, write := range writes {
			below[write] = id
		}
	}
	return below
}

// parentOf returns zero for a snapshot that has no parent.
func parentOf(s *table.Snapshot) int64 {
	if s.ParentSnapshotID == nil {
		return 0
	}
	return *s.ParentSnapshotID
}
