package repo

import (
	"context"
	"strings"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/upgrade"
	"portolan/internal/repo/sharednote"
)

// This file keeps versions out of the reach of engines. Commits never change, so one that an
// earlier release made still names metadata without a fence, and engines get a fenced twin of it.

// fenced is ReadTable for a table that an engine will see.
func (r *Repo) fenced(
	ctx context.Context, id backend.CollectionID, stored string, note *sharednote.Note,
) (*tables.Table, error) {
	t, err := r.ReadTable(ctx, id, stored, note)
	if err != nil || r.frozen != nil {
		return t, err
	}
	if len(note.Issued) == 0 {
		// A table without versions may still lie in a collection's folder, under another name.
		folderID, inCollections := strings.CutPrefix(r.Relative(t.Files.Location("")), tables.Name+"/")
		if !inCollections {
			return t, nil
		}
		there, err := sharednote.Read(ctx, &r.Graph.View, backend.CollectionID(folderID))
		if err != nil || len(there.Issued) == 0 {
			return t, err
		}
	}
	return t, r.openStore().Fence(ctx, t)
}

// fileOf returns the location of a table's metadata file for a client that reads it, and so must
// find the fence in it.
func (r *Repo) fileOf(ctx context.Context, t *tables.Table) (string, error) {
	if !fence.Holds(t.Metadata) {
		return t.MetadataLocation, nil
	}
	stored, err := r.openStore().Metadata(ctx, t.MetadataLocation)
	if err != nil || fence.Holds(stored) {
		return t.MetadataLocation, err
	}
	return r.openStore().FencedTwin(ctx, t.MetadataLocation)
}

// fenceTables fences the default branch's tables. Only the note changes, and no commit is made,
// because a merge would take one for a change to every collection.
func (r *Repo) fenceTables(ctx context.Context) {
	upgrade.Tables(ctx, r.Main, func(ctx context.Context, t *tables.Table, updates []table.Update) error {
		w, err := r.OnMain().Start(ctx, false)
		if err != nil {
			return err
		}
		now, err := w.Load(ctx, t.ID)
		if err != nil {
			return err
		}
		if now == nil || now.MetadataLocation != t.MetadataLocation {
			return tables.ErrRace
		}
		w.RecordNoCommit()
		_, err = w.Commit(ctx, now, "", updates)
		return conclude(ctx, w, err)
	})
}
