// Package garbage works out which files of a catalog are still needed, and has a sweep delete the others.
//
// It does all of that for a catalog without branches. Package repo/gc adds what the other refs of a commit
// graph need.
package garbage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/expire"
	"portolan/internal/collection/state"
	"portolan/internal/collection/sweep"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
)

// Collect deletes the files that nothing needs, in a catalog that has no branches.
func Collect(ctx context.Context, ws *workspace.Workspace, opts backend.CollectOptions,
) (none backend.CollectResult, err error) {
	s, err := NewSweep(ws, opts)
	if err != nil {
		return none, err
	}
	engines, err := newOwnTables(ws, s, opts.DryRun)
	if err != nil {
		return none, err
	}
	if err := engines.list(ctx); err != nil {
		return none, err
	}
	listed, err := listCollections(ctx, ws, s)
	if err != nil {
		return none, err
	}
	if err := keepCollections(ctx, ws, s, listed); err != nil {
		return none, err
	}
	if err := engines.expire(ctx); err != nil {
		return none, err
	}
	return engines.finish(ctx)
}

// folders are the stores of collections' tables.
type folders map[backend.CollectionID]store.Store

// listCollections offers a sweep the files of every collection, and ends its listing.
func listCollections(ctx context.Context, ws *workspace.Workspace, s *sweep.Sweep) (folders, error) {
	ids, err := ws.Tables.List(ctx)
	if err != nil {
		return nil, err
	}
	listed := folders{}
	for _, id := range ids {
		t, _ := ws.Tables.Load(ctx, id) // A failure is for keepCollections to report.
		if t != nil {
			listed[id] = t.Files
			s.List(ctx, t.Files)
		}
	}
	return listed, s.Listed(ctx)
}

// keepCollections tells a sweep what each collection needs, and has it skip the folders for which that is not known.
func keepCollections(ctx context.Context, ws *workspace.Workspace, s *sweep.Sweep, listed folders) error {
	ids, err := ws.Tables.List(ctx) // A first publish may have ended since the listing.
	if err != nil {
		return err
	}
	for _, id := range ids {
		t, err := ws.Tables.Load(ctx, id)
		switch {
		case err != nil:
			files := listed[id]
			if files == nil {
				files, _ = ws.Tables.Files(ctx, id) // If it cannot be opened, it was not listed.
			}
			s.Skip(files, err)
		case t == nil:
			continue
		case ws.ServedWithBranches(t):
			return BranchesUnseen("gc")
		default:
			if err := keepWithOldMetadata(ctx, ws, s, t); err != nil {
				s.Skip(t.Files, err)
			}
		}
		delete(listed, id)
	}
	for id, files := range listed {
		s.Skip(files, fmt.Errorf("the table of %s was dropped or renamed just now", id))
	}
	return nil
}

// keepWithOldMetadata also spares the table's earlier metadata files, back to the last prune. Those
// before it list versions that cannot be read, and are most of what is left of them.
func keepWithOldMetadata(ctx context.Context, ws *workspace.Workspace, s *sweep.Sweep, t *tables.Table) error {
	h, err := state.Of(t.ID, t)
	if err != nil {
		return err
	}
	outdated, anyGone, versions := false, len(h.Ledger.Kept()) < len(h.Ledger), h.Ledger.BySnapshot()
	for _, old := range slices.Backward(slices.Collect(t.Metadata.PreviousFiles())) {
		if anyGone && !outdated {
			data, _ := tables.OpenStore(ws.OpenStore).Read(ctx, old.MetadataFile) // One that cannot be read is kept.
			outdated = listsGoneVersion(data, versions)
		}
		if outdated {
			s.Discard(old.MetadataFile)
		} else {
			s.Keep(old.MetadataFile)
		}
	}
	if err := ws.EachNeedElsewhere(ctx, t, s.Keep); err != nil {
		return err
	}
	return KeepCurrent(ctx, ws, s, t)
}

func listsGoneVersion(metadata []byte, versions map[int64]ledger.Entry) bool {
	d, err := expire.Parse(metadata)
	if err != nil {
		return false
	}
	for _, s := range d.Snapshots {
		if version, issued := versions[s.ID]; issued && !version.Kept() {
			return true
		}
	}
	return false
}

// NewSweep starts a collection of garbage in the catalog's warehouse.
func NewSweep(ws *workspace.Workspace, opts backend.CollectOptions) (*sweep.Sweep, error) {
	if !opts.DryRun {
		ws.Wrote.Store(true)
	}
	kind, uri := ws.Tables.Describe()
	return sweep.New(ws.Config.Root, opts, uri != "" || kind == "glue")
}

// KeepCurrent spares all the files of a table that STAC describes. It fails if there
// is a doubt about which those are.
func KeepCurrent(ctx context.Context, ws *workspace.Workspace, s *sweep.Sweep, t *tables.Table) error {
	h, err := state.NewHead(t.ID, t, t.Shared)
	if err != nil {
		return err
	}
	if t.Frozen != nil {
		return t.Frozen
	}
	// A race means that a version has come since, whose files are too young to be at risk.
	err = ws.CheckNotOlder(ctx, h)
	if err != nil && !errors.Is(err, tables.ErrRace) {
		return err
	}
	if err := ws.CheckSole(ctx, t); err != nil {
		return err
	}
	s.Issued(t.Files, h.Ledger)
	s.Keep(t.MetadataLocation)
	return state.EachNeed(ctx, t, state.All, s.Keep)
}

// BranchesUnseen returns the error for a command that deletes files, in a client of a server that has branches.
func BranchesUnseen(command string) error {
	return fault.Errorf(backend.ErrUnsupported,
		"the server has branches, whose files cannot be seen from here; run %s in the server's catalog folder", command)
}
