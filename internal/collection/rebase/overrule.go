package rebase

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/draft"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/retain"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/target"
)

// Overrule prepares a catalog to replace the remote's history with its own. The numbers that
// only the remote has issued enter the ledger as pruned, so that none ever means other data,
// and versions here that have one of them are made again under new ones.
func (r *Rebase) Overrule(ctx context.Context, ws *workspace.Workspace, remote *target.Remote, id backend.CollectionID,
) error {
	done, err := ws.Writing(ctx)
	if err != nil {
		return err
	}
	defer done()
	err = ws.Attempts(ctx, id, ws.LoadIssued, func(ours *state.Head) error {
		r.reset()
		doc, err := remote.Index(ctx, id)
		if err != nil {
			return err
		}
		theirs := mirror.HistoryOf(doc)
		foreign, err := foreignVersions(ours, theirs)
		if err != nil {
			return err
		}
		if err := describeForeign(ctx, remote, id, foreign); err != nil {
			return err
		}
		by, err := ws.Sign(ctx)
		if err != nil {
			return err
		}

		// With the remote's decisions and one more move of its own, the catalog is simply ahead.
		history := ours.History
		history.Marks = slices.Concat(theirs.Marks, ours.Marks.Beyond(theirs.Marks))
		move := ledger.Rollback{Version: ours.Number(), At: time.Now().UnixMilli(), Origin: by.Origin, Author: by.Author}
		history.Rollbacks = slices.Concat(theirs.Rollbacks, ours.RollbacksBeyond(theirs.Rollbacks), []ledger.Rollback{move})
		first := slices.IndexFunc(ours.Ledger, func(e ledger.Entry) bool {
			_, taken := foreign.Find(e.Version)
			return taken
		})
		if first >= 0 {
			return r.renumber(ctx, ws, ours, history, foreign, first)
		}
		history.Ledger = slices.Concat(ours.Ledger, foreign)
		_, err = ws.Commit(ctx, ours, history, "Replaced the remote's history of "+string(id))
		return err
	})
	if err != nil {
		return err
	}
	return derive.Refresh(ctx, ws, id)
}

// foreignVersions returns the versions that only the remote has issued, as pruned ones.
func foreignVersions(ours *state.Head, theirs mirror.History) (foreign ledger.Ledger, err error) {
	known := ours.Ledger.BySnapshot()
	for _, entry := range theirs.Ledger.Marked(theirs.Marks, 0) {
		own, shared := known[entry.Snapshot]
		if entry.Held && (!shared || own.State == ledger.Pruned) {
			return nil, fault.Errorf(backend.ErrConflict, "another catalog holds %s %s, which --force would delete; "+
				"end that hold there, or run 'portolan sync --rebase'", ours.ID, entry.Version)
		}
		if shared || entry.Snapshot == 0 { // The Python tool lists no snapshots.
			continue
		}
		foreign = append(foreign, ledger.Entry{
			Version: entry.Version, Snapshot: entry.Snapshot, Created: time.Now().UnixMilli(), State: ledger.Pruned,
		})
	}
	return foreign, nil
}

// describeForeign adds what the remote's table says of foreign versions, so that they can still
// be purged. A table that is damaged says nothing, since replacing it is what was asked.
func describeForeign(ctx context.Context, remote *target.Remote, id backend.CollectionID, foreign ledger.Ledger) error {
	if len(foreign) == 0 {
		return nil
	}
	theirs, err := upstream.Read(ctx, remote.Store, id)
	if errors.Is(err, backend.ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	going := map[int64]bool{}
	for _, entry := range foreign {
		going[entry.Snapshot] = true
	}
	pruned, err := retain.Pruned(ctx, theirs.Head, going)
	if err != nil {
		return err
	}
	there := pruned.BySnapshot()
	for i, entry := range foreign {
		foreign[i] = cmp.Or(there[entry.Snapshot], entry)
	}
	return nil
}

// renumber makes the versions from the ledger's entry first on again, each with all its assets.
func (r *Rebase) renumber(ctx context.Context, ws *workspace.Workspace, ours *state.Head, history state.History,
	foreign ledger.Ledger, first int,
) error {
	if ours.Unreleased() {
		return fault.Errorf(backend.ErrConflict, "the remote has issued %s %s for other data, and this catalog cannot "+
			"renumber its own; release any writes of an engine, or clone the remote and publish there",
			ours.ID, ours.Ledger[first].Version)
	}
	data, err := json.Marshal(ours.Table.Metadata)
	if err != nil {
		return err
	}
	d, err := draft.New(ws, ours, ours.Table.Files, data, false)
	if err != nil {
		return err
	}
	going := map[int64]bool{}
	for _, entry := range ours.Ledger[first:] {
		going[entry.Snapshot] = true
	}
	history.Ledger = slices.Concat(ours.Ledger[:first], foreign)
	if err := d.Advance(ctx, history, ours.Without(going)...); err != nil {
		return err
	}
	if err := draft.CheckHolders(ctx, ws, ours, d.Head); err != nil {
		return err
	}
	own, err := r.ownVersions(ours, d.Head)
	if err != nil {
		return err
	}

	// They passed the guards when they were made, on this very history.
	r.Allow = append(slices.Clone(r.Allow), backend.GuardDuplicate, backend.GuardWithdrawn, backend.GuardRetired)
	whole := func(_ *publish.Job, sides merge.Sides) (choice, error) { return choice{taken: sides.Differing()}, nil }
	for _, entry := range own {
		if err := r.remake(ctx, d, ours, entry, whole); err != nil {
			return err
		}
	}
	marks := slices.DeleteFunc(slices.Clone(ours.Marks), func(m ledger.Mark) bool { return r.Moved[m.Snapshot] == 0 })
	if err := r.repeatMarks(ctx, d, marks); err != nil {
		return err
	}
	if err := d.KeepEngineWork(ours, r.Moved); err != nil {
		return err
	}
	return d.Replace(ctx, ws, ours)
}
