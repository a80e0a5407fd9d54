package repo

import (
	"context"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
)

// This file stages changes to collections on a piece of work.

// PointAt stages a content as it is, without reading its table.
func (s *Staged) PointAt(c *graph.Content) {
	s.Content, s.Table = c, nil
	s.Changed = true
}

// Draft implements tables.Transaction.
func (w *Work) Draft(ctx context.Context, id backend.CollectionID, schema *iceberg.Schema) (*tables.Table, error) {
	files, err := w.Files(ctx, id)
	if err != nil {
		return nil, err
	}
	t := &tables.Table{ID: id, Files: files}
	t.Metadata, err = table.NewMetadata(schema, iceberg.UnpartitionedSpec,
		table.UnsortedSortOrder, w.Folder(id, w.States[id].Note), nil)
	if err != nil {
		return nil, err
	}
	// iceberg-go numbers a new table's columns from 1, but another branch may have
	// used those IDs.
	t.Metadata, err = tables.WithOnlySchema(t.Metadata, schema)
	return t, err
}

// Commit implements tables.Transaction.
func (w *Work) Commit(
	ctx context.Context, base *tables.Table, note string, updates []table.Update,
) (*tables.Table, error) {
	metadata, err := table.UpdateTableMetadata(base.Metadata, updates, base.MetadataLocation)
	if err != nil {
		return nil, notCommitted(fmt.Errorf("update the metadata of %s: %w", base.ID, err))
	}
	data, err := tables.Encode(metadata)
	if err != nil {
		return nil, notCommitted(err)
	}
	next := &tables.Table{ID: base.ID, Metadata: metadata, MetadataLocation: base.MetadataLocation, Files: base.Files}
	if err := w.Write(ctx, next, data); err != nil {
		return nil, notCommitted(err)
	}
	w.notes = append(w.notes, note)
	return w.Load(ctx, base.ID)
}

// Import implements tables.Transaction.
func (w *Work) Import(ctx context.Context, base *tables.Table, files store.Store, metadata []byte) error {
	w.notes = append(w.notes, "Took in the remote's history of "+string(base.ID))
	return w.ImportTable(ctx, base.ID, files, metadata)
}

// ImportTable stages a whole metadata document, whose files are in place, as a collection's table.
func (w *Work) ImportTable(ctx context.Context, id backend.CollectionID, files store.Store, data []byte) (err error) {
	t := &tables.Table{ID: id, Files: files}
	t.Metadata, err = table.ParseMetadataBytes(data)
	if err != nil {
		return err
	}
	if err := w.Write(ctx, t, data); err != nil {
		return err
	}
	// A release that the new history lacks has been renumbered, and is gone from every ref.
	s, replaced := w.States[id], map[int64]bool{}
	for _, e := range s.Note.Issued {
		if e.Branch == "" && t.Metadata.SnapshotByID(e.Snapshot) == nil {
			replaced[e.Snapshot] = true
		}
	}
	s.Note = s.Note.Without(replaced)

	// A version that was pruned here is back if another catalog held it.
	for i, e := range s.Note.Issued {
		if e.State == ledger.Pruned && t.Metadata.SnapshotByID(e.Snapshot) != nil {
			s.Note.Issued[i].State, s.Note.Issued[i].Shunned = ledger.Live, false
		}
	}
	return nil
}

// Write stores the metadata that follows the file at t.MetadataLocation, and stages it.
func (w *Work) Write(ctx context.Context, t *tables.Table, data []byte) error {
	key, err := tables.WriteMetadata(ctx, t.Files, t.MetadataLocation, data)
	if err != nil {
		return err
	}
	w.written = append(w.written, func(ctx context.Context) { store.DeleteAll(ctx, t.Files, []string{key}) })
	t.MetadataLocation = t.Files.Location(key)
	return w.Stage(ctx, t)
}

// Stage makes a stored table the collection's.
func (w *Work) Stage(ctx context.Context, t *tables.Table) error {
	s, err := w.Peek(ctx, t.ID)
	if err != nil {
		return err
	}
	standing, err := state.NewHead(t.ID, t, t.Shared)
	if err != nil {
		return err
	}
	folder := t.Files.Location("")
	if len(standing.Ledger) > 0 && len(s.Note.Issued.Kept()) > 0 && w.Relative(folder) != s.Note.Folder {
		return graph.Invalidf("the versions of %s are in %s, so a table in %s cannot have any; "+
			"drop it, and write its rows to the collection's own table",
			t.ID, w.Absolute(s.Note.Folder), folder)
	}
	t.Shared = nil
	content := tables.ContentOf(t.Metadata, w.Relative(t.MetadataLocation))
	content.Release, content.ID = standing.CurrentID(), uuid.NewString()
	if s.Content != nil {
		content.ID = s.Content.ID
	}
	s.Table = t
	s.Content = content
	s.purges = standing.Marks.Purges()
	s.Note = s.Note.After(standing.Ledger, standing.Fields, standing.Marks.Purged(), content.Metadata)
	s.Changed = true
	if len(standing.Ledger) == 0 {
		return nil
	}
	s.Note.Folder = w.Relative(folder)
	if w.IsDefault() {
		s.Note.Trunk = content.Metadata
	}
	if t.Metadata.CurrentSnapshot() == nil { // All its versions are withdrawn.
		s.Content = nil
		if !w.IsDefault() {
			s.Table = nil
		}
	}
	return nil
}
