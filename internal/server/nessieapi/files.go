package nessieapi

import (
	"errors"
	"io/fs"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/graph"
)

// This file keeps a client from pointing a table at files that are not there.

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
		key, renamed := keys[op.Content.ID]
		if !renamed {
			key = op.Key
		}
		if err := r.checkTable(seen, key, op.Content); err != nil {
			return err
		}
	}
	return nil
}

// checkTable checks a content that is to follow what a key holds at a commit. Nessie's API lets a
// content name any file, so one that is not metadata is refused only in place of one that is.
func (r *request) checkTable(at graph.Ref, key graph.Key, c *graph.Content) error {
	if !c.Is(graph.Table) {
		return nil
	}
	was, err := r.Previous(r.ctx, at, key)
	if err != nil && !errors.Is(err, tables.ErrPruned) {
		return err
	}
	old, err := r.readTable(was)
	if err != nil {
		return err
	}
	next, err := r.readTable(c)
	switch {
	case err != nil:
		return err
	case next != nil:
		storage := admit.Storage{Open: r.Main.OpenStore, Warehouse: r.Warehouse(), Borrowed: r.BorrowedFolder}
		return storage.CheckFiles(r.ctx, old, next.Metadata)
	case old != nil:
		return badRequest("%s must name a table's metadata file, and %.500q is none", key, r.Absolute(c.Metadata))
	}
	return nil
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
