package repo

import (
	"context"
	"encoding/json"
	"fmt"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/retain"
	"portolan/internal/graph"
	"portolan/internal/repo/sharednote"
)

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
func DropPurged(t *tables.Table, b *sharednote.Note) error {
	purged := map[int64]bool{}
	for snapshot := range b.Issued.Purged() {
		if t.Metadata.SnapshotByID(snapshot) != nil {
			purged[snapshot] = true
		}
	}
	if len(purged) == 0 {
		return nil
	}
	return retain.Forget(t, purged)
}
