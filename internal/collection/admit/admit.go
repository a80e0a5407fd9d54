// Package admit judges the commits that clients send to the server, so that none harms a
// version or makes one that has not passed the gates.
package admit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/graph"
)

// Writer says who asks for a change to a table, and so what they may do to versions.
// It guards against mistakes, and is not a permission: any writer can reach the files.
type Writer int

// The writers.
const (
	Foreign   Writer = iota // an engine such as Spark, which may only write on top of the current version
	Colleague               // Portolan on another machine, which keeps the ledger itself
	Owner                   // a statement in the catalog's folder, which may drop a collection
)

// Admission is what an admitted change does.
type Admission struct {
	Versioned bool // the table has versions
	Released  bool // they, or what is decided about them, are not as they were
	Pruned    bool
	// Renumbered has the versions that a colleague's rebase has made again under other numbers.
	Renumbered ledger.Ledger

	was, is *state.Head
}

// Table refuses a table's next state if it would harm a version. old is nil for a new
// table, and next for a dropped one.
func Table(old, next *tables.Table, writer Writer) (a Admission, err error) {
	id := cmp.Or(old, next).ID
	if old != nil && next != nil && fence.Holds(next.Metadata) {
		// The client was shown the table with a fence, even if it is stored without one.
		shown := *old
		shown.Metadata, err = fence.Apply(old.Metadata)
		if err != nil {
			return a, err
		}
		old = &shown
	}
	if err := checkRelease(old, next); err != nil {
		return a, err
	}
	a.was, err = state.Of(id, old)
	if err != nil {
		return a, err
	}
	a.is, err = state.Of(id, next)
	if err != nil {
		return a, graph.Errorf(graph.BadRequest, "the properties named %s.* are Portolan's own: %v", tables.Name, err)
	}
	was, is := a.was, a.is
	a.Versioned = len(was.Ledger)+len(is.Ledger) > 0
	a.Pruned = slices.ContainsFunc(was.Ledger.Kept(), func(e ledger.Entry) bool { return is.Snapshots[e.Snapshot] == nil })
	a.Released = a.Pruned || len(is.Ledger) != len(was.Ledger) || len(is.Marks) != len(was.Marks) ||
		is.CurrentID() != was.CurrentID()
	if writer == Colleague {
		a.Renumbered = renumbered(was, is)
	}
	if harm := a.harm(writer); harm != "" {
		return a, graph.Errorf(graph.BadRequest,
			"%s is a collection with released versions, and an engine may not %s", id, harm)
	}
	return a, nil
}

// Claim marks the folder of a table that has versions as that of the server's database.
func (a Admission) Claim(ctx context.Context, ws *workspace.Workspace) error {
	if !a.Versioned {
		return nil
	}
	err := ws.Claim(ctx, a.was, a.is.Table)
	if errors.Is(err, backend.ErrConflict) {
		return graph.Errorf(graph.BadRequest, "%v", err)
	}
	return err
}

// harm says what the change would do that it may not, or returns "".
func (a Admission) harm(writer Writer) string {
	old, next := a.was.Table, a.is.Table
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
		return cmp.Or(harmToVersions(a.was, a.is), harmToLedger(a.was, a.is, a.Renumbered))
	}
	return cmp.Or(expiry(a.was, a.is), harmToVersions(a.was, a.is), harmByEngine(a.was, a.is))
}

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

// renumbered returns the versions that have left the ledger, and that another names as its former self.
func renumbered(h, next *state.Head) (entries ledger.Ledger) {
	before, after := h.Ledger.BySnapshot(), next.Ledger.BySnapshot()
	for _, entry := range next.Ledger {
		_, stays := after[entry.Former]
		if former, known := before[entry.Former]; known && !stays {
			entries = append(entries, former)
			delete(before, entry.Former)
		}
	}
	return entries
}

func harmToLedger(h, next *state.Head, renumbered ledger.Ledger) string {
	moved := renumbered.BySnapshot()
	staying := slices.DeleteFunc(slices.Clone(h.Ledger), func(e ledger.Entry) bool { return moved[e.Snapshot] == e })
	for i, entry := range staying {
		if i >= len(next.Ledger) || !continues(entry, next.Ledger[i]) {
			return "forget that version " + entry.Version + " was issued"
		}
	}
	for i := len(staying); i < len(next.Ledger); i++ {
		entry := next.Ledger[i]
		_, issued := next.Ledger[:i].Find(entry.Version)
		if _, err := backend.ParseNumber(entry.Version); err != nil || issued || entry.Branch != "" {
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
		if _, err := backend.ParseNumber(name); err == nil && name[0] == 'v' && !had {
			return "make the tag " + name + ", which is a version's"
		}
	}
	return ""
}

// WithFields returns a collection's metadata with the field IDs that all its refs
// have given out, so that a client's new column gets an ID of its own.
func WithFields(t *tables.Table, fields *columns.Registry, writer Writer) (table.Metadata, error) {
	if fields.Last() == 0 || (fields.Last() <= t.Metadata.LastColumnID() && writer != Colleague) {
		return t.Metadata, nil
	}
	doc, err := tables.Document(t.Metadata)
	if err != nil {
		return nil, err
	}
	doc["last-column-id"] = max(fields.Last(), t.Metadata.LastColumnID())
	if writer == Colleague {
		data, err := json.Marshal(fields)
		if err != nil {
			return nil, err
		}
		properties := iceberg.Properties{}
		maps.Copy(properties, t.Metadata.Properties())
		properties[state.FieldsProperty] = string(data)
		doc["properties"] = properties
	}
	return tables.FromDocument(doc)
}
