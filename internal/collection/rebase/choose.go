package rebase

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/draft"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
)

// This file chooses which assets and features a version brings along, and words the conflicts.

// redo publishes on a draft what one of ours's versions changed. theirs is the draft as it was
// when it had only the remote's history.
func (r *Rebase) redo(ctx context.Context, d *draft.Draft, ours, theirs *state.Head, entry ledger.Entry) error {
	return r.remake(ctx, d, ours, entry, func(job *publish.Job, sides merge.Sides) (c choice, err error) {
		heads := merge.Heads{Source: ours.At(entry.Snapshot), Target: d.Head}
		var conflicts []string
		heads.Base, c.taken, conflicts, err = r.compareWithBase(ctx, ours, theirs, entry, sides)
		if err != nil {
			return c, err
		}
		overwrites := job.Options.Allows(backend.GuardOverwrite)
		behavior := cmp.Or(r.Behavior, job.Options.Behavior)
		if !overwrites {
			c.features, err = merge.MergeFeatures(ctx, d.Workspace, heads, conflicts, c.taken, behavior)
		}
		if err != nil {
			return c, err
		}
		if job.Options.Replace { // The version was to have nothing but its own assets.
			conflicts = slices.Sorted(maps.Keys(sides.Differing()))
		}
		conflicts = slices.DeleteFunc(conflicts, func(name string) bool { return c.taken[name] || c.features.Has(name) })
		if r.Behavior == backend.Force || overwrites {
			for _, name := range conflicts {
				c.taken[name] = true
			}
		} else if len(conflicts) > 0 && r.Behavior != backend.Drop {
			return c, r.conflict(ctx, d.Head, conflicts)
		}
		if behavior.Settles() {
			return c, nil
		}
		return c, r.featureConflict(d.Head, c.features)
	})
}

// choice is what a version that is made again takes from what it was.
type choice struct {
	taken    map[string]bool // These assets are taken whole.
	features merge.Features
}

// chooser makes that choice. Its caller closes the features, even after an error.
type chooser func(job *publish.Job, sides merge.Sides) (choice, error)

// compareWithBase compares a version and the draft with what the version was based on. That is
// the nearest ancestor that is kept here, or that the remote has too. base is nil if it is not kept.
func (r *Rebase) compareWithBase(ctx context.Context, ours, theirs *state.Head, entry ledger.Entry,
	sides merge.Sides,
) (base *state.Head, taken map[string]bool, conflicts []string, err error) {
	shared := theirs.Ledger.BySnapshot()
	mine := ledger.Ledger{entry} // The earlier versions that never reach the remote are added.
	var assets state.Assets
	for _, older := range ours.Ledger.Line(entry.Parent) {
		there, known := shared[older.Snapshot]
		switch {
		case older.Kept() && !r.passed[older.Snapshot]:
			base = ours.At(older.Snapshot)
		case there.Kept():
			base = theirs.At(older.Snapshot)
		case known:
			taken, conflicts, err = compareByTraces(ctx, ours, theirs, mine, older.Snapshot, sides)
			return nil, taken, conflicts, err
		default:
			mine = append(mine, older)
			continue
		}
		assets, err = base.Assets(ctx, base.Current)
		break
	}
	sides.Base = assets.Identities()
	taken, conflicts = sides.Compare()
	return base, taken, conflicts, err
}

// compareByTraces does without a base that both sides have pruned. It asks each side's versions
// since then what they changed, and takes any doubt for a conflict.
func compareByTraces(ctx context.Context, ours, theirs *state.Head, mine ledger.Ledger, base int64, sides merge.Sides,
) (taken map[string]bool, conflicts []string, err error) {
	taken = map[string]bool{}
	_, descends := theirs.Ledger.Line(theirs.CurrentID()).BySnapshot()[base]
	for _, name := range state.ChangedKeys(sides.Target, sides.Source) {
		here := false
		for _, entry := range mine {
			touched, err := ours.Touches(ctx, entry, name)
			if err != nil {
				return nil, nil, err
			}
			here = here || touched
		}
		there, err := basis.LastChange(ctx, theirs, name, base)
		switch {
		case err != nil:
			return nil, nil, err
		case here && there == nil && descends:
			taken[name] = true
		case here || (there == nil && descends):
			conflicts = append(conflicts, name)
		}
	}
	return taken, conflicts, nil
}

// conflict returns the error for assets that both sides have changed.
func (r *Rebase) conflict(ctx context.Context, h *state.Head, names []string) error {
	refusal := new(backend.Refusal)
	var reasons []string
	for _, name := range names[:min(len(names), 5)] {
		culprit, err := basis.LastChange(ctx, h, name, 0)
		if err != nil {
			return err
		}
		reason := h.ID.Href(name) + " was changed on the remote too"
		if culprit != nil {
			reason += ", where it is as in " + culprit.Version + basis.By(state.AuthorOf(h.Snapshots[culprit.Snapshot]))
		}
		reasons = append(reasons, reason)
		refusal.Objections = append(refusal.Objections, backend.Objection{Guard: backend.GuardOverwrite, Reason: reason})
	}
	if len(r.Jobs) > 0 && r.Jobs[0].CanBeRunAgain() {
		return refusal
	}
	return fault.Errorf(backend.ErrConflict, "%s; %s", strings.Join(reasons, "; "), settleAdvice)
}

// featureConflict returns the error for features that both sides have changed, or nil if there are none.
func (r *Rebase) featureConflict(h *state.Head, features merge.Features) error {
	conflicts := features.Conflicts(h.ID, "yours", h.Number()+basis.By(state.AuthorOf(h.Current)))
	if len(conflicts) == 0 {
		return nil
	}
	if len(r.Jobs) > 0 && r.Jobs[0].CanBeRunAgain() {
		return publish.RefuseFeatures(conflicts)
	}
	err := fault.Errorf(backend.ErrConflict, "%s; %s", publish.FewConflicts(conflicts), settleAdvice)
	return &backend.ConflictError{Err: err, Conflicts: conflicts}
}
