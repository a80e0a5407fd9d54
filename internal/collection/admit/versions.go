package admit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/graph"
	"portolan/internal/review/gates"
)

// PassGates judges the versions that the change adds by what only the server may know: its own
// gates, and its remote's gates and history. The client has judged them by the table's marks.
func (a Admission) PassGates(ctx context.Context, ws *workspace.Workspace) error {
	staying := len(a.was.Ledger) - len(a.Renumbered)
	if !a.Released || len(a.is.Ledger) <= staying {
		return nil
	}
	standing, err := upstream.Look(ctx, ws, a.was)
	if err != nil {
		return err
	}
	// The remote may have retired the collection, purged these rows or issued this number. The
	// status is not that of a conflict, because a client would try again.
	if err := standing.Refusal(); err != nil {
		return graph.Errorf(graph.BadRequest, "in the server's catalog, %v", err)
	}
	if slices.ContainsFunc(a.Renumbered, standing.Knows) {
		return graph.Errorf(graph.BadRequest,
			"a version of %s that the server has uploaded cannot get another number", a.is.ID)
	}
	rules, err := standing.Rules(ctx, ws, false)
	if err != nil {
		return graph.Errorf(graph.BadRequest, "the server cannot tell its gates: %v", err)
	}
	for _, entry := range a.is.Ledger[staying:] {
		if err := a.checkAssets(ctx, entry); err != nil {
			return err
		}
		err := publish.PassStored(ctx, ws, a.is, entry, rules)
		if errors.Is(err, gates.ErrFailed) {
			return fmt.Errorf("the server's gates refuse it: %w", err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkAssets refuses a version whose record is missing, or a file that it adds. Manifests do
// not name originals, or assets without rows.
func (a Admission) checkAssets(ctx context.Context, entry ledger.Entry) error {
	s := a.is.Snapshots[entry.Snapshot]
	if s == nil || state.RecordKey(s) == "" {
		return nil
	}
	files := a.is.Table.Files
	record, err := a.is.Record(ctx, s)
	if errors.Is(err, backend.ErrDamaged) {
		return refuseFile(files.Location(state.RecordKey(s)), "cannot be read as the record of %s", entry.Version)
	}
	if err != nil {
		return err
	}
	var added []addedFile
	for _, name := range record.Changes {
		asset, _ := record.Assets.Find(name)
		for _, f := range asset.Files() {
			added = append(added, addedFile{files: files, key: f.Key, size: f.Size})
		}
	}
	return checkAdded(ctx, added)
}
