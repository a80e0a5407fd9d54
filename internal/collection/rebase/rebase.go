// Package rebase makes the changes that never reached the remote again, on top of the remote's history. For
// 'sync --force' it instead moves the catalog's versions out of the way of the remote's numbers.
package rebase

import (
	"context"
	"errors"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/draft"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/purge"
	"portolan/internal/collection/state"
)

// Rebase says how to make changes again, and then what came of that.
type Rebase struct {
	// Jobs, if it is not nil, has the publishes that have just lost their numbers. No other
	// change is then made again, because nobody has asked for that.
	Jobs []*publish.Job

	Rules     contents.Rules
	Behavior  backend.Behavior
	SkipGates bool
	Allow     []backend.Guard

	// Each attempt sets the rest afresh.

	Moved      map[int64]int64 // It maps the snapshots of renumbered versions to their new ones.
	Renumbered []backend.Renumbering
	Redone     map[*publish.Job]*publish.Job // It maps each of Jobs to the one that made its version again.
	Refusal    error                         // It says why one of Jobs cannot follow the remote's version.

	unmade map[int64]bool // These versions had nothing left to change.
	passed map[int64]bool // These are withdrawn and would be refused now, so they are left out.
}

const settleAdvice = "add --behavior force to take this catalog's side, or --behavior drop to take the remote's"

// ErrNotOnlyOurs stops the rebase of Jobs, which would have to take other changes along.
var ErrNotOnlyOurs = errors.New("the catalog has other changes that the remote lacks")

func (r *Rebase) reset() {
	r.Moved, r.Redone = map[int64]int64{}, map[*publish.Job]*publish.Job{}
	r.unmade, r.passed = map[int64]bool{}, map[int64]bool{}
	r.Renumbered, r.Refusal = nil, nil
}

// Check refuses a rebase that would lose something of this catalog's.
func (r *Rebase) Check(ctx context.Context, ours, theirs *state.Head) error {
	if r.Jobs != nil && len(ours.RollbacksBeyond(theirs.Rollbacks)) > 0 {
		return ErrNotOnlyOurs
	}
	_, err := r.ownVersions(ours, theirs)
	if err != nil {
		return err
	}
	_, err = r.purges(ctx, ours, theirs)
	return err
}

// Replay brings a draft that has the remote's history up to date with ours's own changes.
func (r *Rebase) Replay(ctx context.Context, d *draft.Draft, ours *state.Head) error {
	r.reset()
	theirs := d.Head
	own, err := r.ownVersions(ours, theirs)
	if err != nil {
		return err
	}
	if err := r.keepHeld(ctx, d, ours); err != nil {
		return err
	}
	purges, err := r.purges(ctx, ours, theirs)
	if err != nil {
		return err
	}
	if len(purges) > 0 {
		d.Head, err = purge.CommitMarks(ctx, d.Workspace, d.Head, purges, "")
	}
	if err != nil {
		return err
	}
	if err := r.repeatRollback(ctx, d, ours, theirs); err != nil {
		return err
	}
	for _, entry := range own {
		if err := r.redo(ctx, d, ours, theirs, entry); err != nil {
			return err
		}
	}
	if err := r.noteTainted(ctx, d, ours); err != nil {
		return err
	}
	// The purges are erased again afterwards, since the remote's versions have come with their files.
	isDone := func(m ledger.Mark) bool { return isPurge(m) || m.Action == ledger.Erase }
	marks := slices.DeleteFunc(ours.Marks.Beyond(theirs.Marks), isDone)
	return r.repeatMarks(ctx, d, marks)
}

// ownVersions returns the kept versions that the remote lacks, oldest first.
func (r *Rebase) ownVersions(ours, theirs *state.Head) (own ledger.Ledger, err error) {
	shared, line := theirs.Ledger.BySnapshot(), ours.Ledger.Line(ours.CurrentID()).BySnapshot()
	for _, entry := range ours.Ledger.Kept() {
		_, inLine := line[entry.Snapshot]
		switch {
		case shared[entry.Snapshot].Version != "":
		case r.Jobs != nil && r.jobOf(entry) == nil:
			return nil, ErrNotOnlyOurs
		case inLine:
			own = append(own, entry)
		case !r.Behavior.Settles():
			return nil, fault.Errorf(backend.ErrConflict, "%s %s never reached the remote and was rolled back, so it has no "+
				"place after the remote's versions; add --behavior force or --behavior drop to let it go",
				ours.ID, entry.Version)
		}
	}
	return own, nil
}

func (r *Rebase) jobOf(entry ledger.Entry) *publish.Job {
	for _, job := range r.Jobs {
		if job.Result.SnapshotID == entry.Snapshot {
			return job
		}
	}
	return nil
}
