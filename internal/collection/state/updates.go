package state

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/ledger"
)

// Tag returns the name of a version's Iceberg tag.
func Tag(number string) string { return "v" + number }

// NewSnapshotID returns a random ID, which is never zero.
func NewSnapshotID() int64 { return 1 + rand.Int64N(math.MaxInt64-1) }

// NextTimestamp returns the time for a new snapshot. Iceberg needs times in order, even if
// another writer's clock is ahead.
func (h *Head) NextTimestamp() int64 {
	return max(time.Now().UnixMilli(), h.Table.Metadata.LastUpdatedMillis()+1)
}

// SetMain returns the update that points the table's main branch at a snapshot.
func SetMain(snapshot int64) table.Update {
	return table.NewSetSnapshotRefUpdate(table.MainBranch, snapshot, table.BranchRef, 0, 0, 0)
}

// tagUpdates gives a tag to every kept version that lacks one.
func (h *Head) tagUpdates(entries ledger.Ledger) (updates []table.Update) {
	refs := maps.Collect(h.Table.Metadata.Refs())
	newest := map[string]int64{} // the Python tool reused numbers
	for _, entry := range entries {
		newest[entry.Version] = entry.Snapshot
	}
	for _, entry := range entries {
		tag := Tag(entry.Version)
		if entry.Kept() && newest[entry.Version] == entry.Snapshot && refs[tag].SnapshotID != entry.Snapshot {
			updates = append(updates, table.NewSetSnapshotRefUpdate(tag, entry.Snapshot, table.TagRef, 0, 0, 0))
		}
	}
	return updates
}

// MoveMain returns the updates that make a snapshot and its schema current, or leave none
// current if s is nil. iceberg-go's own rollback goes only to ancestors, and leaves the schema.
func (h *Head) MoveMain(s *table.Snapshot) []table.Update {
	if s == nil && h.Table.Metadata.CurrentSnapshot() == nil {
		return nil
	}
	if s == nil {
		return []table.Update{table.NewRemoveSnapshotRefUpdate(table.MainBranch)}
	}
	schema := h.SchemaOf(s)
	updates := []table.Update{table.NewSetCurrentSchemaUpdate(schema.ID)}
	updates = append(updates, h.UnsortUnlessFits(schema)...)
	if !h.SpecFits(schema) {
		unpartitioned := table.NewAddPartitionSpecUpdate(new(*iceberg.UnpartitionedSpec), false)
		updates = append(updates, unpartitioned, table.NewSetDefaultSpecUpdate(-1))
	}
	return append(updates, SetMain(s.SnapshotID))
}

// Survivor returns the version that is current once those snapshots are gone: the nearest
// live one that the current one descends from. It is nil if there is none.
func (h *Head) Survivor(gone map[int64]bool) *table.Snapshot {
	for _, entry := range h.Ledger.Line(h.CurrentID()) {
		if entry.State == ledger.Live && !gone[entry.Snapshot] {
			return h.Snapshots[entry.Snapshot]
		}
	}
	return nil
}

// Without returns the updates that take versions out of the table, with what engines wrote
// on top of them or on the way to them.
func (h *Head) Without(versions map[int64]bool) (updates []table.Update) {
	gone := map[int64]bool{}
	for id, s := range h.Snapshots {
		if versions[id] {
			gone[id] = true
			for _, write := range h.WritesUpTo(s.ParentSnapshotID) {
				gone[write.SnapshotID] = true
			}
		} else if versions[h.VersionBelow(id)] {
			gone[id] = true
		}
	}
	main := h.Table.Metadata.CurrentSnapshot()
	if main != nil && gone[main.SnapshotID] {
		updates = h.MoveMain(h.Survivor(gone))
	}
	return append(updates, h.Remove(gone)...)
}

// Remove returns the updates that remove snapshots, and the refs other than main that point at them.
func (h *Head) Remove(snapshots map[int64]bool) (updates []table.Update) {
	if len(snapshots) == 0 {
		return nil
	}
	for name, ref := range h.Table.Metadata.Refs() {
		if snapshots[ref.SnapshotID] && name != table.MainBranch {
			updates = append(updates, table.NewRemoveSnapshotRefUpdate(name))
		}
	}
	return append(updates, table.NewRemoveSnapshotsUpdate(slices.Sorted(maps.Keys(snapshots)), false))
}

// ReleasedMetadata returns the table's metadata, fenced, and without what engines have written.
func (h *Head) ReleasedMetadata() ([]byte, error) {
	versions := h.Ledger.BySnapshot()
	others := map[int64]bool{}
	for id := range h.Snapshots {
		if !versions[id].Kept() {
			others[id] = true
		}
	}
	fenced := fence.Updates(h.Table.Metadata)
	updates := slices.Concat(fenced, h.tagUpdates(h.Ledger), h.MoveMain(h.Current), h.Remove(others))
	metadata, err := table.UpdateTableMetadata(h.Table.Metadata, updates, "")
	if err != nil {
		return nil, err
	}
	return json.Marshal(metadata)
}
