// Package admit judges the commits that clients send to the server, so that none harms a
// version or makes one that has not passed the gates.
package admit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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
	harm := a.harm(writer)
	if harm != "" {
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
