package nessieapi

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
)

// This file keeps a client from pointing a table at files that are not there, or are a collection's.

// checkPuts checks the tables that operations put, against the commit that the client has seen.
func (r *request) checkPuts(seen graph.Ref, operations []graph.Operation) error {
	// A table that is renamed keeps its ID, and is found under the key that is deleted.
	keys := map[string]graph.Key{}
	for _, op := range operations {
		if op.Action != graph.Delete {
			continue
		}
		old, err := r.Graph.Get(r.ctx, seen.Hash, op.Key)
		if err != nil {
			return err
		}
		if old != nil {
			keys[old.ID] = op.Key
		}
	}
	for _, op := range operations {
		if !op.Content.Is(graph.Table) {
			continue
		}
		if err := r.checkTable(seen, cmp.Or(keys[op.Content.ID], op.Key), op.Key, op.Content); err != nil {
			return err
		}
	}
	return nil
}

// checkTable checks a content that is to be put at key, and to follow what from holds at a commit. Nessie's
// API lets a content name any file, so one that is not metadata is refused only in place of one that is.
func (r *request) checkTable(at graph.Ref, from, key graph.Key, c *graph.Content) error {
	if !c.Is(graph.Table) {
		return nil
	}
	was, err := r.Previous(r.ctx, at, from)
	if err != nil && !errors.Is(err, tables.ErrPruned) {
		return err
	}
	old, err := r.readTable(was)
	if err != nil {
		return err
	}
	next, err := r.readTable(c)
	_, isCollection := tables.CollectionAt(key)
	switch {
	case err != nil || (next == nil && old == nil):
		return err
	case next == nil:
		return graph.Invalidf("%s must name a table's metadata file, and %.500q is none", from, r.Absolute(c.Metadata))
	case !isCollection && hasVersions(next) && (from != key || !hasVersions(old)):
		// Nothing guards a table under another key, so an engine could expire the versions there.
		return graph.Invalidf("a collection with released versions cannot be renamed to %s, or registered as that; "+
			"copy its rows to a new table", key)
	}
	storage := admit.Storage{Open: r.Main.OpenStore, Warehouse: r.Warehouse(), Borrowed: r.BorrowedFolder}
	return storage.CheckFiles(r.ctx, old, next.Metadata)
}

// hasVersions reports whether a table, which may be nil, lists a released version.
func hasVersions(t *tables.Table) bool {
	isVersion := func(s table.Snapshot) bool { return state.IsVersion(&s) }
	return t != nil && slices.ContainsFunc(t.Metadata.Snapshots(), isVersion)
}

// readTable returns nil unless a content names a table's metadata.
func (r *request) readTable(c *graph.Content) (*tables.Table, error) {
	if !c.Is(graph.Table) {
		return nil, nil
	}
	at := r.Absolute(c.Metadata)
	metadata, err := tables.OpenStore(r.Main.OpenStore).Metadata(r.ctx, at)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, backend.ErrDamaged) || durable.IsFolder(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &tables.Table{Metadata: metadata, MetadataLocation: at}, nil
}
