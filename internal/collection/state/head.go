// Package state reads a collection from its Iceberg table: its versions, their records and
// the files that they need. It also works out updates to the table, but it writes nothing.
package state

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/location"
	"portolan/internal/base/words"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/format/columns"
)

// Head is a collection's state, read at one moment. It is not changed afterwards.
type Head struct {
	ID        backend.CollectionID
	Table     *tables.Table // nil if the collection has none
	Snapshots map[int64]*table.Snapshot
	Current   *table.Snapshot // of the current version; nil if there is none
	Shared    *tables.Shared  // nil unless the catalog has branches
	History

	touched *sync.Map // what Touches has read, by snapshot, since it is asked about many assets in turn
}

// Of reads a table apart from what other refs share with it. t may be nil.
func Of(id backend.CollectionID, t *tables.Table) (*Head, error) { return NewHead(id, t, nil) }

// NewHead reads a table. Either t or shared may be nil.
func NewHead(id backend.CollectionID, t *tables.Table, shared *tables.Shared) (*Head, error) {
	h := &Head{ID: id, Table: t, Shared: shared, Snapshots: map[int64]*table.Snapshot{}, History: emptyHistory()}
	h.touched = new(sync.Map)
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
	h.Fields.Adopt(columns.FromIceberg(t.Metadata.CurrentSchema().Fields()))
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
		if s := h.Snapshots[entry.Snapshot]; s != nil && entry.State == ledger.Live {
			return s
		}
	}
	return nil
}

// nearestVersion returns the first snapshot from id backward that is a version.
// The others were written by an engine.
func (h *Head) nearestVersion(id *int64) *table.Snapshot {
	if writes := h.WritesUpTo(id); len(writes) > 0 {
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

// reconcile brings the ledger in step with what other tools did to the table: the
// Python tool keeps no ledger, and an engine can expire a snapshot or roll back.
func (h *Head) reconcile(snapshots []table.Snapshot) {
	known := h.Ledger.BySnapshot()
	for _, s := range snapshots {
		if _, listed := known[s.SnapshotID]; listed || !IsVersion(&s) {
			continue
		}
		entry := ledger.Entry{Version: NumberOf(&s), Snapshot: s.SnapshotID, Created: s.TimestampMs, State: ledger.Live}
		if parent := h.nearestVersion(s.ParentSnapshotID); parent != nil {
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

// Latest returns the current version's snapshot, or if all are withdrawn the newest one's.
func (h *Head) Latest() *table.Snapshot {
	if h.Current != nil {
		return h.Current
	}
	if kept := h.Ledger.Kept(); len(kept) > 0 {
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

// findOnDay returns the version that was current at the end of a day, if it is kept.
func (h *Head) findOnDay(date string) (ledger.Entry, error) {
	entry, err := h.Timeline().On(h.ID, date)
	if err != nil || entry.Kept() {
		return entry, err
	}
	return entry, fmt.Errorf("%s was current on %s, but %w", entry.Version, date, h.notKept(entry.Version, entry))
}

// Find returns the entry of a kept version, or of the current one if number is empty. A date may
// stand for a number.
func (h *Head) Find(number string) (ledger.Entry, error) {
	if ledger.IsDate(number) {
		return h.findOnDay(number)
	}
	if number == "" && h.Current == nil {
		return ledger.Entry{}, fault.Errorf(backend.ErrNotFound,
			"%s has no current version, because all are withdrawn; name one, as in %[1]s@%s", h.ID, NumberOf(h.Latest()))
	}
	if number == "" {
		return h.EntryOf(h.Current), nil
	}
	if canonical, err := backend.ParseNumber(number); err == nil {
		number = canonical
	}
	entry, _ := h.Ledger.Find(number)
	if !entry.Kept() {
		return entry, h.notKept(number, entry)
	}
	return entry, nil
}

// notKept says what became of a number. Its entry is zero if it was never issued.
func (h *Head) notKept(number string, entry ledger.Entry) error {
	kept := h.Ledger.Kept().Numbers()
	slices.Reverse(kept)
	nearest := cmp.Or(words.Nearest(number, kept), "none")
	fate := "was not found; the nearest that exist"
	switch entry.State {
	case ledger.Purged:
		fate = fmt.Sprintf("was purged (%s); the nearest that are kept", entry.Reason)
	case ledger.Pruned:
		fate = "was pruned; the nearest that are kept"
	}
	return fault.Errorf(backend.ErrNotFound, "version %s of %s %s: %s", number, h.ID, fate, nearest)
}

// Key returns the key in the table's store of a location in its metadata. It is
// false for a file outside the table's folder.
func (h *Head) Key(at string) (string, bool) {
	return location.Within(at, fence.Folder(h.Table.Metadata))
}

// Locate is the reverse of Key.
func (h *Head) Locate(key string) string { return fence.Folder(h.Table.Metadata) + "/" + key }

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
