package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
)

// This file looks after the other refs of an outside Nessie server, which share a table's files.

func (w *Workspace) elsewhere(ctx context.Context, t *tables.Table) (map[string]*tables.Table, error) {
	server, branching := w.Tables.(tables.Branching)
	if !branching {
		return nil, nil
	}
	return server.Elsewhere(ctx, t)
}

// SharesFiles reports whether other refs may use a table's files.
func (w *Workspace) SharesFiles(t *tables.Table) bool {
	_, branching := w.Tables.(tables.Branching)
	return branching || w.Ref != nil || w.ServedWithBranches(t)
}

// ServedWithBranches reports whether a table comes from a REST server that has other refs, which
// cannot be seen from here.
func (w *Workspace) ServedWithBranches(t *tables.Table) bool {
	kind, _ := w.Tables.Describe()
	return kind == "rest" && t.Metadata.Properties()[tables.CommitProperty] != ""
}

// EachNeedElsewhere calls need with the location of each file that the refs of Nessie use in a table's folder.
func (w *Workspace) EachNeedElsewhere(ctx context.Context, t *tables.Table, need func(location string)) error {
	others, err := w.elsewhere(ctx, t)
	if err != nil {
		return err
	}
	seen := map[int64]bool{}
	for ref, other := range others {
		need(other.MetadataLocation)
		err := state.EachNeed(ctx, other, func(snapshot int64) bool { return !seen[snapshot] }, need)
		if err != nil {
			return fmt.Errorf("the Nessie ref %s must be mended or deleted: %w", ref, err)
		}
		for _, s := range other.Metadata.Snapshots() {
			seen[s.SnapshotID] = true
		}
	}
	return nil
}

// CheckErasable refuses to erase from a table's folder what others may need: another database, or a
// ref with a snapshot that the head lacks. A purge could neither judge that snapshot nor keep it whole.
func (w *Workspace) CheckErasable(ctx context.Context, h *state.Head) error {
	if err := w.CheckSole(ctx, h.Table); err != nil {
		return err
	}
	others, err := w.elsewhere(ctx, h.Table)
	if err != nil {
		return err
	}
	maps.DeleteFunc(others, func(_ string, other *tables.Table) bool { return hasAllSnapshots(h, other) })
	if len(others) == 0 {
		return nil
	}
	return fault.Errorf(backend.ErrConflict, "other refs of the Nessie server have snapshots of %s that this one lacks, "+
		"and a purge cannot reach them: %s; delete or reset those refs, or drop the table on them",
		h.ID, words.Few(slices.Sorted(maps.Keys(others))))
}

func hasAllSnapshots(h *state.Head, t *tables.Table) bool {
	for _, s := range t.Metadata.Snapshots() {
		if h.Snapshots[s.SnapshotID] == nil {
			return false
		}
	}
	return true
}
