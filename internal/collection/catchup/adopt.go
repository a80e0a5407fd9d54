package catchup

import (
	"context"
	"fmt"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/draft"
	"portolan/internal/collection/purge"
	"portolan/internal/collection/rebase"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/store"
)

// Options says how to take in a remote's history.
type Options struct {
	DryRun  bool
	Unasked bool           // The user asked for something else, and so will not have seen what comes in.
	Rebase  *rebase.Rebase // If it is nil, a catalog that has changes of its own is refused.
}

// adoption is one call of Adopt.
type adoption struct {
	Options
	ws   *workspace.Workspace
	turn workspace.Turn
}

func readRemote(ctx context.Context, remote store.Store, id backend.CollectionID) (*upstream.Table, error) {
	theirs, err := upstream.Read(ctx, remote, id)
	if err != nil {
		return nil, err
	}
	return theirs, theirs.CheckNames(ctx)
}

// Adopt replaces a collection's history with the remote's. It returns how many files it downloaded. Unless the
// catalog is a new one, the caller holds the collection's lock.
func Adopt(ctx context.Context, ws *workspace.Workspace, remote store.Store, id backend.CollectionID, opts Options,
) (downloaded int, err error) {
	var theirs *upstream.Table
	a := &adoption{Options: opts, ws: ws}
	err = tables.Retry(ctx, string(id), func() (err error) {
		theirs, err = readRemote(ctx, remote, id)
		if err != nil {
			return err
		}
		downloaded, err = a.attempt(ctx, theirs)
		return err
	})
	if err != nil || opts.DryRun {
		return downloaded, err
	}
	if err := a.turn.End(ctx); err != nil {
		return downloaded, err
	}
	return downloaded, adoptDocuments(ctx, ws, remote, id)
}

// attempt copies the remote table's files, and then makes its metadata the catalog's.
func (a *adoption) attempt(ctx context.Context, theirs *upstream.Table) (downloaded int, err error) {
	if !a.DryRun {
		done, err := a.ws.Writing(ctx)
		if err != nil {
			return 0, err
		}
		defer done()
	}
	ours, err := a.ws.Load(ctx, theirs.ID)
	if err != nil {
		return 0, err
	}
	c := mirror.Compare(upstream.HistoryOf(a.ws, ours), upstream.History(theirs.Head))
	if !c.RemoteLeads { // Another process here has just done it.
		return 0, nil
	}
	diverged := c.State == backend.DriftDiverged
	if err := a.check(ctx, ours, theirs.Head, diverged); err != nil {
		return 0, err
	}
	if err := a.takeTurn(ctx, ours.ID); err != nil {
		return 0, err
	}
	if diverged && !a.DryRun {
		if err := purge.ExpectMore(a.ws, ours.ID); err != nil {
			return 0, err
		}
	}
	ours, files, err := destination(ctx, a.ws, ours, theirs, a.DryRun)
	if err != nil {
		return 0, err
	}
	next, downloaded, err := copyTable(ctx, a.ws, ours, theirs, files, a.DryRun)
	if err != nil {
		return 0, err
	}
	if err := a.commit(ctx, ours, next, diverged); err != nil {
		return 0, err
	}
	return downloaded, nil
}

// takeTurn keeps other machines from deleting in the collection's folder, and then has the attempt start again.
// The copies keep the remote's names, so those that another machine's gc had doomed could not be replaced.
func (a *adoption) takeTurn(ctx context.Context, id backend.CollectionID) (err error) {
	if a.ws.Machines == nil || a.DryRun || a.turn != (workspace.Turn{}) {
		return nil
	}
	a.turn, err = a.ws.TakeTurn(ctx, id)
	if err != nil {
		return err
	}
	return tables.ErrRace
}

// commit adds the catalog's own work to a draft of the remote's table, and puts that in the place of ours.
func (a *adoption) commit(ctx context.Context, ours *state.Head, next *draft.Draft, diverged bool) error {
	var moved map[int64]int64
	if diverged {
		if err := a.Rebase.Replay(ctx, next, ours); err != nil {
			return err
		}
		moved = a.Rebase.Moved
	}
	if err := next.KeepEngineWork(ours, moved); err != nil {
		return err
	}
	dropped := droppedVersions(ours, next.Head)
	if len(dropped) > 0 {
		a.ws.Warnf("another catalog pruned or purged %s %s, and catching up does the same here", ours.ID, words.Few(dropped))
	}
	if a.DryRun {
		return nil
	}
	if diverged {
		if err := basis.Rebased(ctx, a.ws, ours, next.Head); err != nil {
			return err
		}
	}
	if a.Unasked {
		if err := basis.Pin(ctx, a.ws, ours); err != nil {
			return err
		}
	}
	return next.Replace(ctx, a.ws, ours)
}

// Reimport replaces the catalog's metadata and manifests with the remote's, whose history is the same.
func Reimport(ctx context.Context, ws *workspace.Workspace, ours *state.Head, theirs *upstream.Table) error {
	next, _, err := copyTable(ctx, ws, ours, theirs, ours.Table.Files, false)
	if err != nil {
		return err
	}
	if err := next.KeepEngineWork(ours, nil); err != nil {
		return err
	}
	return next.Replace(ctx, ws, ours)
}

// check refuses what can be seen to be wrong before any file is copied, since a
// file may be one that is purged here.
func (a *adoption) check(ctx context.Context, ours, theirs *state.Head, diverged bool) error {
	if ours.Unreleased() {
		return unreleasedError(ours)
	}
	if diverged && a.Rebase == nil {
		return fault.Errorf(backend.ErrConflict,
			"the remote's table of %s does not continue this catalog's; run 'portolan sync --rebase'", ours.ID)
	}
	if err := ours.Frozen(); err != nil && !a.DryRun {
		return err
	}
	if err := draft.CheckHolders(ctx, a.ws, ours, theirs); err != nil {
		return err
	}
	if ours.Table == nil {
		return a.ws.CheckNew(ctx, ours.ID)
	}
	if diverged {
		return a.Rebase.Check(ctx, ours, theirs)
	}
	return nil
}

func unreleasedError(h *state.Head) error {
	advice := fmt.Sprintf("'portolan release %s --allow diverged' and then 'portolan sync --rebase' keep both", h.ID)
	if h.Current != nil {
		advice += fmt.Sprintf(", and 'portolan rollback %s %s' discards the engine's writes", h.ID, h.Number())
	}
	return fault.Errorf(backend.ErrConflict, "an engine has written to %s, and the remote has moved on; %s", h.ID, advice)
}

func droppedVersions(ours, next *state.Head) (numbers []string) {
	there := next.Ledger.BySnapshot()
	for _, entry := range ours.Ledger.Kept() {
		if e, known := there[entry.Snapshot]; known && !e.Kept() {
			numbers = append(numbers, entry.Version)
		}
	}
	return numbers
}
