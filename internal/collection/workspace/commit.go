package workspace

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/rights"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/collection/sweep"
)

// Stage holds what a workspace has staged for one commit to several collections.
type Stage struct {
	Tx        tables.Transaction
	Parent    *Workspace // It sees only what is committed.
	Rehearsal bool       // Nothing is written.

	Changed map[backend.CollectionID]bool // Their derived files are to be brought up to date.
	Undo    []func(context.Context)       // Each deletes files that only the staged commits name.
}

// Staged returns a workspace whose commits go to a transaction, and which sees them.
func (w *Workspace) Staged(tx tables.Transaction, rehearsal bool) *Workspace {
	staged := w.OnRef(tx)
	staged.Stage = &Stage{Tx: tx, Parent: w, Rehearsal: rehearsal, Changed: map[backend.CollectionID]bool{}}
	return staged
}

// Rehearsing reports whether commits are only being tried.
func (w *Workspace) Rehearsing() bool { return w.Stage != nil && w.Stage.Rehearsal }

// Attempts calls attempt with a fresh head until it does not lose a race.
// Replaying a commit instead would issue one version number twice.
func (w *Workspace) Attempts(ctx context.Context, id backend.CollectionID, load Loader,
	attempt func(*state.Head) error,
) error {
	return tables.Retry(ctx, string(id), func() error {
		h, err := load(ctx, id)
		if err != nil {
			return err
		}
		err = attempt(h)
		if errors.Is(err, state.ErrMissing) && w.overtaken(ctx, h) {
			return tables.ErrRace
		}
		return err
	})
}

// StartingWith returns a loader that gives h first, and reads the collection afresh after that.
func StartingWith(h *state.Head, load Loader) Loader {
	return func(ctx context.Context, id backend.CollectionID) (*state.Head, error) {
		first := h
		h = nil
		if first != nil {
			return first, nil
		}
		return load(ctx, id)
	}
}

// overtaken reports whether the table has changed since h, as when a prune has run.
func (w *Workspace) overtaken(ctx context.Context, h *state.Head) bool {
	now, err := w.Load(ctx, h.ID)
	switch {
	case err != nil:
		return errors.Is(err, tables.ErrPruned)
	case now.Table == nil || h.Table == nil:
		return now.Table != nil
	}
	return now.Table.MetadataLocation != h.Table.MetadataLocation || len(now.Snapshots) != len(h.Snapshots)
}

// Commit applies updates to the head's table together with its next history, and returns
// the new head. note is for the catalog's log.
func (w *Workspace) Commit(ctx context.Context, h *state.Head, next state.History, note string,
	updates ...table.Update,
) (*state.Head, error) {
	if err := h.Frozen(); err != nil {
		return nil, err
	}
	more, err := h.HistoryUpdates(next)
	if err != nil {
		return nil, err
	}
	if err := w.EnsureConfig(); err != nil {
		return nil, err
	}
	done, err := w.Writing(ctx)
	if err != nil {
		return nil, err
	}
	defer done()

	if err := w.Claim(ctx, h, h.Table); err != nil {
		return nil, fault.Errorf(tables.ErrNotCommitted, "%w", err)
	}
	t, err := w.commitFenced(ctx, h.Table, note, slices.Concat(updates, more))
	if err != nil {
		return nil, err
	}
	if w.Stage != nil {
		w.Stage.Changed[h.ID] = true
	}
	if t == nil { // A branch's collection has lost its last version.
		return w.Load(ctx, h.ID)
	}
	return state.NewHead(h.ID, t, t.Shared)
}

// commitFenced commits updates, and with them fences the table if it is not fenced yet. A REST
// catalog that fixes its tables' locations gets the updates alone. To refuse them as well would
// protect no version, and would stop a purge or a rollback.
func (w *Workspace) commitFenced(ctx context.Context, base *tables.Table, note string, updates []table.Update,
) (*tables.Table, error) {
	t, err := w.Tables.Commit(ctx, base, note, slices.Concat(fence.Updates(base.Metadata), updates))
	if errors.Is(err, tables.ErrFixedLocation) {
		t, err = w.Tables.Commit(ctx, base, note, updates)
	}
	if err == nil && t != nil && !fence.Holds(t.Metadata) {
		w.Warnf("the catalog does not let the location of %s change, so a clean-up of orphan files would delete files "+
			"that its versions need; turn that off for the table, or use another catalog", base.ID)
	}
	return t, err
}

// Note returns what the catalog's log says of a commit that may have a message.
func Note(what, message string) string {
	if message == "" {
		return what
	}
	return what + ": " + message
}

// NotMade reports whether a commit is known to have failed, so that its files are unused.
func NotMade(err error) bool {
	return errors.Is(err, tables.ErrRace) || errors.Is(err, tables.ErrNotCommitted)
}

// EnsureConfig makes the folder a catalog, if it is not one yet.
func (w *Workspace) EnsureConfig() error {
	if w.Rehearsing() {
		return nil
	}
	return w.Config.Ensure(w.Backend)
}

// Writing keeps gc from deleting the files that are stored from now until done is
// called, which no commit names yet. Every change starts here.
func (w *Workspace) Writing(ctx context.Context) (done func(), err error) {
	if w.Stage != nil { // Whoever made the stage has called this for all of it.
		return func() {}, nil
	}
	if w.Ref == nil { // Such a catalog counts as the default branch. A commit graph checks its refs itself.
		if err := rights.Check(ctx, backend.DefaultBranch); err != nil {
			return nil, err
		}
	}
	if err := w.Agree(ctx); err != nil {
		return nil, err
	}
	w.Wrote.Store(true)
	return sweep.Announce(ctx, w.Config.Root)
}
