package repo

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/purge"
	"portolan/internal/graph"
	"portolan/internal/repo/sharednote"
)

// This file deals with versions that older commits still list, although they have been pruned or purged.

// Branches returns every branch but the default one.
func (c *OnRef) Branches(ctx context.Context) (branches []tables.Ref, err error) {
	refs, err := c.Graph.Refs(ctx)
	for _, ref := range refs {
		if ref.Type == backend.Branch && !ref.IsDefault() {
			branches = append(branches, &OnRef{c.Repo, graph.Spec{Name: ref.Name}})
		}
	}
	return branches, err
}

// LeavePurged lets a branch still be read, changed and merged after a purge.
func (c *OnRef) LeavePurged(ctx context.Context, id backend.CollectionID) error {
	return tables.Retry(ctx, c.spec.Name, func() error {
		w, err := c.Start(ctx, false)
		if err != nil {
			return err
		}
		s, err := w.Peek(ctx, id)
		if err != nil || s.Note.Gone()[ReleaseOf(s.Content)].State != ledger.Purged {
			return err
		}
		t, err := w.ReadTable(ctx, id, s.Content.Metadata, s.Note)
		if err != nil {
			return err
		}
		data, err := json.Marshal(t.Metadata)
		if err != nil {
			return err
		}
		w.notes = append(w.notes, fmt.Sprintf("Left the purged version of %s", id))
		return conclude(ctx, w, w.Write(ctx, t, data))
	})
}

// DropPurged takes the purged versions out of a table in memory.
func DropPurged(t *tables.Table, note *sharednote.Note) error {
	purged := map[int64]bool{}
	for snapshot := range note.Issued.Purged() {
		if t.Metadata.SnapshotByID(snapshot) != nil {
			purged[snapshot] = true
		}
	}
	if len(purged) == 0 {
		return nil
	}
	return purge.Forget(t, purged)
}

// dropGone takes the pruned and the purged versions out of a table in memory.
func dropGone(t *tables.Table, note *sharednote.Note) (err error) {
	if err := DropPurged(t, note); err != nil {
		return err
	}
	gone := note.Gone()
	maps.DeleteFunc(gone, func(snapshot int64, _ ledger.Entry) bool { return t.Metadata.SnapshotByID(snapshot) == nil })
	if len(gone) == 0 {
		return nil
	}
	var updates []table.Update
	main := t.Metadata.CurrentSnapshot()
	if main != nil && gone[main.SnapshotID].Version != "" {
		updates = append(updates, table.NewRemoveSnapshotRefUpdate(table.MainBranch))
	}
	updates = append(updates, table.NewRemoveSnapshotsUpdate(slices.Sorted(maps.Keys(gone)), false))
	t.Metadata, err = table.UpdateTableMetadata(t.Metadata, updates, "")
	return err
}

// CheckKept refuses a collection at a commit whose version is no longer kept.
func CheckKept(note *sharednote.Note, id backend.CollectionID, c *graph.Content, at graph.Hash) error {
	if entry, gone := note.Gone()[c.Release]; gone {
		return fault.Errorf(tables.ErrPruned, "%w", graph.Errorf(graph.ContentNotFound,
			"%s was at %s in commit %s, and that version was %s; choose a later commit",
			id, entry.Version, at.Short(), entry.State))
	}
	return nil
}
