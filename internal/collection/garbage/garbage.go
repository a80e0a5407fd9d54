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
	ids, err := ws.Tables.List(ctx)
	if err != nil {
		return none, err
	}
	listed := map[backend.CollectionID]store.Store{}
	for _, id := range ids {
		if t, _ := ws.Tables.Load(ctx, id); t != nil { // a failure is reported below
			listed[id] = t.Files
			s.List(ctx, t.Files)
		}
	}
	if err := s.Listed(ctx); err != nil {
		return none, err
	}

	ids, err = ws.Tables.List(ctx) // a first publish may have ended since
	if err != nil {
		return none, err
	}
	for _, id := range ids {
		t, err := ws.Tables.Load(ctx, id)
		if t == nil && err == nil {
			continue
		}
		if err == nil && ws.ServedWithBranches(t) {
			return none, BranchesUnseen("gc")
		}
		files := listed[id]
		delete(listed, id)
		if err == nil {
			files, err = t.Files, keepWithOldMetadata(ctx, ws, s, t)
		}
		if err != nil && files == nil {
			files, _ = ws.Tables.Files(ctx, id) // if it cannot be opened, it was not listed
		}
		if err != nil {
			s.Skip(files, err)
		}
	}
	for id, files := range listed {
		s.Skip(files, fmt.Errorf("the table of %s was dropped or renamed just now", id))
	}
	if err := engines.expire(ctx); err != nil {
		return none, err
	}
	return engines.finish(ctx)
}

// keepWithOldMetadata also spares the table's earlier metadata files, back to the last prune. Those
// before it list versions that cannot be read, and are most of what is left of them.
func keepWithOldMetadata(ctx context.Context, ws *workspace.Workspace, s *sweep.Sweep, t *tables.Table) error {
	h, err := state.Of(t.ID, t)
	if err != nil {
		return err
	}
	outdated := false
	for _, old := range slices.Backward(slices.Collect(t.Metadata.PreviousFiles())) {
		if !outdated && len(h.Ledger.Kept()) < len(h.Ledger) {
			data, _ := tables.OpenStore(ws.OpenStore).Read(ctx, old.MetadataFile) // One that cannot be read is kept.
			outdated = listsGoneVersion(data, h.Ledger.BySnapshot())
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
	if err := ws.CheckNotOlder(ctx, h); err != nil && !errors.Is(err, tables.ErrRace) {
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
