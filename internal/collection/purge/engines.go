package purge

import (
	"context"
	"maps"

	"portolan/backend"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// dropEngineCopies takes out, on every branch, the engines' snapshots that still have a purged
// file. Those were written on top of a version that was pruned, and so went with no purged one.
func dropEngineCopies(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	main, err := ws.Load(ctx, id)
	if err != nil {
		return err
	}
	everywhere := []*workspace.Workspace{ws}
	if ws.Ref != nil {
		branches, err := ws.Ref.Branches(ctx)
		if err != nil {
			return err
		}
		for _, branch := range branches {
			everywhere = append(everywhere, ws.OnRef(branch))
		}
	}
	files := main.Marks.PurgedFiles()
	for _, on := range everywhere {
		err := on.Attempts(ctx, id, on.Load, func(h *state.Head) error {
			tainted, err := writesWith(ctx, h, files)
			if err != nil {
				return err
			}
			if h.Incremental {
				maps.Copy(tainted, pastWrites(ws, h))
			}
			if len(tainted) == 0 {
				return nil
			}
			_, err = on.Commit(ctx, h, h.History, "Purged what engines had of "+string(id), h.Remove(tainted)...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// pastWrites returns the snapshots that engines wrote and no ref is at. In an incremental collection any of
// them may have a purged row, in a file of its own or in a piece that is about to be replaced.
func pastWrites(ws *workspace.Workspace, h *state.Head) map[int64]bool {
	past := map[int64]bool{}
	for id, s := range h.Snapshots {
		if !state.IsVersion(s) {
			past[id] = true
		}
	}
	for name, ref := range h.Table.Metadata.Refs() {
		writes := h.WritesUpTo(&ref.SnapshotID)
		if len(writes) > 0 {
			ws.Warnf("an engine's unreleased writes to %s, on its Iceberg ref %q, keep files that may have purged rows; "+
				"release them or roll back, and purge again", h.ID, name)
		}
		for _, s := range writes {
			delete(past, s.SnapshotID)
		}
	}
	return past
}

// writesWith returns the snapshots that engines wrote and that need one of some purged files.
func writesWith(ctx context.Context, h *state.Head, files map[string]string) (map[int64]bool, error) {
	tainted, listed := map[int64]bool{}, listings{}
	for id, s := range h.Snapshots {
		if state.IsVersion(s) || len(files) == 0 {
			continue
		}
		keys, err := listed.dataKeys(ctx, h, s)
		if err != nil {
			return nil, err
		}
		for key := range keys {
			if files[state.KeyHash(key)] != "" {
				tainted[id] = true
			}
		}
	}
	return tainted, nil
}
