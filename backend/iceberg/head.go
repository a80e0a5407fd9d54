package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/columns"
	"portolan/internal/fault"
	"portolan/internal/ledger"
	"portolan/internal/location"
	"portolan/internal/suggest"
	"portolan/internal/tables"
)

// The table's properties. They change in the same commit as its snapshots, which
// is the one transaction that every kind of catalog has.
const (
	formatProperty    = "portolake.format"
	ledgerProperty    = "portolake.ledger"
	fieldsProperty    = "portolake.fields"
	rollbacksProperty = "portolake.rollbacks"

	// format is the version of the properties, the summaries and the records.
	format = 1
)

// head is a collection's state, read at one moment. It is not changed afterwards.
type head struct {
	id        backend.CollectionID
	table     *tables.Table // nil if the collection has none
	snapshots map[int64]*table.Snapshot
	current   *table.Snapshot // of the current version; nil if there is none
	books
}

// books are what a collection remembers beyond its snapshots.
type books struct {
	ledger    ledger.Ledger
	rollbacks []ledger.Rollback
	registry  *columns.Registry
}

func (b *books) properties() map[string]any {
	return map[string]any{ledgerProperty: &b.ledger, rollbacksProperty: &b.rollbacks, fieldsProperty: b.registry}
}

func (e *engine) load(ctx context.Context, id backend.CollectionID) (*head, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	t, err := e.catalog.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	return newHead(id, t)
}

// loadExisting is load for a collection that must have a version.
func (e *engine) loadExisting(ctx context.Context, id backend.CollectionID) (*head, error) {
	h, err := e.load(ctx, id)
	if err != nil || h.current != nil {
		return h, err
	}
	known, err := e.Collections(ctx)
	if err != nil {
		return nil, err
	}
	return nil, fault.Errorf(backend.ErrNotFound, "%s", suggest.UnknownCollection(id, known))
}

func newHead(id backend.CollectionID, t *tables.Table) (*head, error) {
	h := &head{id: id, table: t, snapshots: map[int64]*table.Snapshot{}, books: books{rollbacks: []ledger.Rollback{}, registry: new(columns.Registry)}}
	if t == nil {
		return h, nil
	}
	if err := h.readProperties(t.Metadata.Properties()); err != nil {
		return nil, err
	}
	snapshots := t.Metadata.Snapshots()
	slices.SortStableFunc(snapshots, func(a, b table.Snapshot) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) })
	for i := range snapshots {
		h.snapshots[snapshots[i].SnapshotID] = &snapshots[i]
	}
	if main := t.Metadata.CurrentSnapshot(); main != nil {
		h.current = h.nearestVersion(&main.SnapshotID)
	}
	h.reconcile(snapshots)

	h.registry.Reserve(t.Metadata.LastColumnID())
	h.registry.Adopt(columns.FromIceberg(t.Metadata.CurrentSchema().Fields()))
	return h, nil
}

func (h *head) readProperties(properties iceberggo.Properties) error {
	if version, err := strconv.Atoi(properties.Get(formatProperty, "0")); err != nil || version > format {
		return fault.Errorf(backend.ErrNewerFormat, "%s is stored in format %s, and this release reads up to %d; upgrade portolan",
			h.id, properties[formatProperty], format)
	}
	for key, into := range h.properties() {
		if err := json.Unmarshal([]byte(properties.Get(key, "[]")), into); err != nil {
			return fault.Errorf(backend.ErrDamaged, "the property %s in %s cannot be read (%w); restore that file from a backup",
				key, h.table.MetadataLocation, err)
		}
	}
	return nil
}

// nearestVersion returns the first snapshot from id backward that is a version.
// The others were written by an engine.
func (h *head) nearestVersion(id *int64) *table.Snapshot {
	for steps := 0; id != nil && h.snapshots[*id] != nil && steps <= len(h.snapshots); steps++ {
		s := h.snapshots[*id]
		if summaryOf(s)[versionKey] != "" {
			return s
		}
		id = s.ParentSnapshotID
	}
	return nil
}

// reconcile brings the ledger in step with what other tools did to the table: the
// Python tool keeps no ledger, and an engine can expire a snapshot or roll back.
func (h *head) reconcile(snapshots []table.Snapshot) {
	known, expired := h.ledger.BySnapshot(), map[int64]bool{}
	for _, s := range snapshots {
		if _, listed := known[s.SnapshotID]; listed || summaryOf(&s)[versionKey] == "" {
			continue
		}
		entry := ledger.Entry{Version: summaryOf(&s)[versionKey], Snapshot: s.SnapshotID, Created: s.TimestampMs, State: ledger.Live}
		if parent := h.nearestVersion(s.ParentSnapshotID); parent != nil {
			entry.Parent = parent.SnapshotID
		} else if n := len(h.ledger); n > 0 { // expiring a snapshot cuts its child's link
			entry.Parent = h.ledger[n-1].Snapshot
		}
		h.ledger = append(h.ledger, entry)
	}
	for _, entry := range h.ledger {
		expired[entry.Snapshot] = entry.Kept() && h.snapshots[entry.Snapshot] == nil
	}
	h.ledger = h.ledger.Without(expired)
	if h.current != nil {
		h.ledger = h.ledger.MovedTo(h.current.SnapshotID, "")
	}
}

// unreleased reports whether an engine wrote to the table after the current version.
func (h *head) unreleased() bool {
	if h.table == nil {
		return false
	}
	main := h.table.Metadata.CurrentSnapshot()
	return main != nil && (h.current == nil || main.SnapshotID != h.current.SnapshotID)
}

// find returns the entry of a kept version, or of the current one if number is empty.
func (h *head) find(number string) (ledger.Entry, error) {
	if number == "" {
		return h.ledger.BySnapshot()[h.current.SnapshotID], nil
	}
	if canonical, err := backend.ParseNumber(number); err == nil {
		number = canonical
	}
	entry, issued := h.ledger.Find(number)
	if issued && entry.Kept() {
		return entry, nil
	}
	kept := slices.DeleteFunc(slices.Clone(h.ledger), func(e ledger.Entry) bool { return !e.Kept() }).Numbers()
	slices.Reverse(kept)
	if issued {
		return entry, fault.Errorf(backend.ErrNotFound, "version %s of %s was %s; the nearest that are kept: %s",
			number, h.id, entry.State, suggest.Nearest(number, kept))
	}
	return entry, fault.Errorf(backend.ErrNotFound, "version %s of %s was not found; the nearest that exist: %s",
		number, h.id, suggest.Nearest(number, kept))
}

// key returns the key in the table's store of a location in its metadata. It is
// false for a file outside the table's folder.
func (h *head) key(at string) (string, bool) {
	return location.Within(at, h.table.Metadata.Location())
}

func (h *head) locate(key string) string { return h.table.Metadata.Location() + "/" + key }

// schemaOf returns the schema with which a snapshot was written.
func (h *head) schemaOf(s *table.Snapshot) *iceberggo.Schema {
	for _, schema := range h.table.Metadata.Schemas() {
		if s.SchemaID != nil && schema.ID == *s.SchemaID {
			return schema
		}
	}
	return h.table.Metadata.CurrentSchema()
}
