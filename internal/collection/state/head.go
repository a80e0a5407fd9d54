// Package state reads a collection from its Iceberg table: its versions, their records and
// the files that they need. It also works out updates to the table, but it writes nothing.
package state

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/location"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/format/icebergschema"
)

// Head is a collection's state, read at one moment. It is not changed afterwards.
type Head struct {
	ID        backend.CollectionID
	Table     *tables.Table // nil if the collection has none
	Snapshots map[int64]*table.Snapshot
	Current   *table.Snapshot // of the current version; nil if there is none
	Shared    *tables.Shared  // nil unless the catalog has branches
	History

	touched *sync.Map              // what Touches has read, by snapshot, since it is asked about many assets in turn
	below   func() map[int64]int64 // versionsBelow, once
}

// Of reads a table apart from what other refs share with it. t may be nil.
func Of(id backend.CollectionID, t *tables.Table) (*Head, error) { return NewHead(id, t, nil) }

// NewHead reads a table. Either t or shared may be nil.
func NewHead(id backend.CollectionID, t *tables.Table, shared *tables.Shared) (*Head, error) {
	h := &Head{ID: id, Table: t, Shared: shared, Snapshots: map[int64]*table.Snapshot{}, History: emptyHistory()}
	h.touched = new(sync.Map)
	h.below = sync.OnceValue(h.versionsBelow)
	if t != nil {
		if err := h.readProperties(); err != nil {
			return nil, err
		}
	}
	if shared != nil { // the table's own copy lacks what other refs have added
		h.Fields = shared.Fields.Clone()
	}
	if t == nil {
		return h, nil
	}

	snapshots := t.Metadata.Snapshots()
	slices.SortStableFunc(snapshots, func(a, b table.Snapshot) int {
		return cmp.Compare(a.SequenceNumber, b.SequenceNumber)
	})
	for i := range snapshots {
		h.Snapshots[snapshots[i].SnapshotID] = &snapshots[i]
	}
	h.Current = h.findCurrent()
	h.reconcile(snapshots)
	h.Fields.Reserve(t.Metadata.LastColumnID())
	h.Fields.Adopt(icebergschema.Fields(t.Metadata.CurrentSchema().Fields()))
	return h, nil
}

func (h *Head) findCurrent() *table.Snapshot {
	main := h.Table.Metadata.CurrentSnapshot()
	if main == nil {
		return nil
	}
	if s := h.nearestVersion(&main.SnapshotID); s != nil {
		return s
	}
	// An engine that replaces the table, or expires its own snapshots, cuts the link.
	for _, entry := range slices.Backward(h.Ledger) {
		s := h.Snapshots[entry.Snapshot]
		if s != nil && entry.State == ledger.Live {
			return s
		}
	}
	return nil
}

// reconcile brings the ledger in step with what other tools did to the table: the
// Python tool keeps no ledger, and an engine can expire a snapshot or roll back.
func (h *Head) reconcile(snapshots []table.Snapshot) {
	known := h.Ledger.BySnapshot()
	for _, s := range snapshots {
		if _, listed := known[s.SnapshotID]; listed || !IsVersion(&s) {
			continue
		}
		entry := ledger.Entry{Version: NumberOf(&s), Snapshot: s.SnapshotID, Created: s.TimestampMs, State: ledger.Live}
		parent := h.nearestVersion(s.ParentSnapshotID)
		if parent != nil {
			entry.Parent = parent.SnapshotID
		} else if n := len(h.Ledger); n > 0 { // expiring a snapshot cuts its child's link
			entry.Parent = h.Ledger[n-1].Snapshot
		}
		h.Ledger = append(h.Ledger, entry)
	}

	expired := map[int64]bool{}
	for _, entry := range h.Ledger {
		expired[entry.Snapshot] = entry.Kept() && h.Snapshots[entry.Snapshot] == nil
	}
	h.Ledger = h.Ledger.Without(expired)
	if h.Current != nil {
		h.Ledger = h.Ledger.MovedTo(h.Current.SnapshotID, "")
	}
	h.Ledger = h.Ledger.Marked(h.Marks, h.CurrentID())
	if h.Shared != nil { // a branch has no marks of the purges that came after it
		h.Ledger = h.Ledger.Purging(h.Shared.Issued.Purged())
	}
}

// At returns the head as if another of its versions were current, for reading that one.
func (h *Head) At(snapshot int64) *Head {
	moved := *h
	moved.Current = h.Snapshots[snapshot]
	return &moved
}

// Latest returns the current version's snapshot, or if all are withdrawn the newest one's.
func (h *Head) Latest() *table.Snapshot {
	if h.Current != nil {
		return h.Current
	}
	kept := h.Ledger.Kept()
	if len(kept) > 0 {
		return h.Snapshots[kept[len(kept)-1].Snapshot]
	}
	return nil
}

// EntryOf returns the ledger's entry for a version's snapshot.
func (h *Head) EntryOf(s *table.Snapshot) ledger.Entry {
	for _, entry := range slices.Backward(h.Ledger) {
		if entry.Snapshot == s.SnapshotID {
			return entry
		}
	}
	return ledger.Entry{}
}

// CurrentID returns the current version's snapshot, or zero.
func (h *Head) CurrentID() int64 {
	if h.Current == nil {
		return 0
	}
	return h.Current.SnapshotID
}

// Number returns the current version's number, or "".
func (h *Head) Number() string { return NumberOf(h.Current) }

// Branch returns the branch whose pre-releases the head gets, or "" if it gets releases.
func (h *Head) Branch() string {
	if h.Shared == nil {
		return ""
	}
	return h.Shared.Branch
}

// Frozen returns why the head cannot be changed, if that is known.
func (h *Head) Frozen() error {
	switch {
	case h.Shared != nil:
		return h.Shared.Frozen
	case h.Table != nil:
		return h.Table.Frozen
	}
	return nil
}

// Timeline returns the moves of the current version.
func (h *Head) Timeline() ledger.Timeline { return h.Ledger.Timeline(h.Rollbacks, h.CurrentID()) }

// Key returns the key in the table's store of a location in its metadata. It is
// false for a file outside the table's folder.
func (h *Head) Key(at string) (string, bool) {
	return location.Within(at, fence.Folder(h.Table.Metadata))
}

// Locate is the reverse of Key.
func (h *Head) Locate(key string) string { return fence.Folder(h.Table.Metadata) + "/" + key }

// KeptOnAny yields each version that some heads of one collection keep, once, with the first head that has
// it. Each head's versions come oldest first.
func KeptOnAny(heads []*Head) iter.Seq2[*Head, ledger.Entry] {
	return func(yield func(*Head, ledger.Entry) bool) {
		seen := map[int64]bool{}
		for _, h := range heads {
			for _, entry := range h.Ledger.Kept() {
				if !seen[entry.Snapshot] && !yield(h, entry) {
					return
				}
				seen[entry.Snapshot] = true
			}
		}
	}
}
