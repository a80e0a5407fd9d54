package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/review/gates"
)

// redo publishes on a draft what one of ours's versions changed. theirs is the draft as it was
// when it had only the remote's history.
func (r *rebase) redo(ctx context.Context, d *draft, ours, theirs *state.Head, entry ledger.Entry) error {
	return r.remake(ctx, d, ours, entry, func(job *publish.Job, sides merge.Sides) (c choice, err error) {
		heads := merge.Heads{Source: ours.At(entry.Snapshot), Target: d.head}
		var conflicts []string
		heads.Base, c.taken, conflicts, err = r.compareWithBase(ctx, ours, theirs, entry, sides)
		if err != nil {
			return c, err
		}
		overwrites := job.Options.Allows(backend.GuardOverwrite)
		behavior := cmp.Or(r.behavior, job.Options.Behavior)
		if !overwrites {
			c.features, err = merge.MergeFeatures(ctx, d.Workspace, heads, conflicts, c.taken, behavior)
		}
		if err != nil {
			return c, err
		}
		if job.Options.Replace { // it was to have nothing but its own assets
			conflicts = slices.Sorted(maps.Keys(sides.Differing()))
		}
		conflicts = slices.DeleteFunc(conflicts, func(name string) bool { return c.taken[name] || c.features.Has(name) })
		if r.behavior == backend.Force || overwrites {
			for _, name := range conflicts {
				c.taken[name] = true
			}
		} else if len(conflicts) > 0 && r.behavior != backend.Drop {
			return c, r.conflict(ctx, d.head, conflicts)
		}
		if behavior.Settles() {
			return c, nil
		}
		return c, r.featureConflict(d.head, c.features)
	})
}

// choice is what a version that is made again takes from what it was.
type choice struct {
	taken    map[string]bool // whole assets
	features merge.Features
}

// chooser makes that choice. Its caller closes the features, even after an error.
type chooser func(job *publish.Job, sides merge.Sides) (choice, error)

// remake makes one of ours's versions again on a draft. If that is refused and its publish is
// still running, the version is dropped, and the publish fails as if it had come second. A
// withdrawn version that is refused is left out, and the next one brings what is left of it.
func (r *rebase) remake(ctx context.Context, d *draft, ours *state.Head, entry ledger.Entry, choose chooser) error {
	first := r.jobOf(entry)
	job, err := r.jobFor(ctx, d, ours, entry, first)
	if err != nil {
		return err
	}
	defer job.Files.Tidy(ctx)
	h := d.head
	if h.Fields.Agrees(ours.Fields) { // so the IDs in its files, and on its branches, still hold
		h.Fields = ours.Fields.Join(h.Fields)
	}

	next := h
	change, err := changeOf(ctx, d, job, ours.At(entry.Snapshot), choose)
	if err == nil {
		change.Wish = first == nil
		next, err = job.Make(ctx, d.Workspace, change)
	}
	refused := errors.Is(err, backend.ErrInvalid) || errors.Is(err, backend.ErrConflict)
	switch {
	case refused && first != nil && first.CanBeRunAgain():
		r.refusal = fmt.Errorf("another publisher released %s %s first, and after that: %w", h.ID, h.Number(), err)
		job.Result = backend.PublishResult{}
	case isJudgement(err) && entry.State == ledger.Withdrawn:
		r.passed[entry.Snapshot] = true
		d.Warnf("%s %s is withdrawn, and would be refused now, so it is left out", h.ID, entry.Version)
	case err != nil:
		return cannotFollow(h, entry, err)
	case !job.Result.Published:
		r.moved[entry.Snapshot], r.unmade[entry.Snapshot] = h.CurrentID(), true
		job.Notef("%s %s has nothing left to change after %s, so it is not made again", h.ID, entry.Version, h.Number())
	default:
		d.head = next
		r.moved[entry.Snapshot] = next.CurrentID()
		r.renumbered = append(r.renumbered, backend.Renumbering{From: entry.Version, To: next.Number()})
	}
	if first != nil {
		r.redone[first] = job
	}
	d.Abandoned.Store(entry.Snapshot, true)
	return nil
}

// isJudgement reports whether an error is the refusal of a guard or a gate, or a clash of assets.
func isJudgement(err error) bool {
	_, refused := errors.AsType[*backend.Refusal](err)
	_, clash := errors.AsType[merge.Clash](err)
	return refused || clash || errors.Is(err, gates.ErrFailed)
}

func cannotFollow(h *state.Head, entry ledger.Entry, why error) error {
	err := fmt.Errorf("%s %s cannot follow the remote's %s: %w", h.ID, entry.Version, cmp.Or(h.Number(), "history"), why)
	if !isJudgement(why) {
		return err
	}
	return fmt.Errorf("%w\nto do without %s, go back to before it with 'portolan rollback', or publish mended data with "+
		"--allow diverged and run 'portolan withdraw %s %[2]s'; then rebase again", err, entry.Version, h.ID)
}

// jobFor returns a job with the options that a version was published with.
func (r *rebase) jobFor(ctx context.Context, d *draft, ours *state.Head, entry ledger.Entry, first *publish.Job,
) (_ *publish.Job, err error) {
	var opts backend.PublishOptions
	if first != nil {
		opts = first.Options
		opts.Assets, opts.Removed, opts.Changes = nil, nil, ""
	} else {
		opts, err = askedOf(ctx, ours, entry)
		opts.Allow = r.allow
	}
	if err != nil {
		return nil, err
	}
	opts.SkipGates = opts.SkipGates || r.skipGates
	job, err := publish.NewJob(d.Workspace, ours.ID, opts)
	if err != nil {
		return nil, err
	}
	job.Rules = r.rules
	if first != nil { // its advice has been given
		job.Notef = func(string, ...any) {}
	}
	return job, nil
}

// askedOf works out the options with which a version was published.
func askedOf(ctx context.Context, h *state.Head, entry ledger.Entry) (backend.PublishOptions, error) {
	s := h.Snapshots[entry.Snapshot]
	record, err := h.Record(ctx, s)
	if err != nil {
		return backend.PublishOptions{}, err
	}
	opts := backend.PublishOptions{
		Message: state.MessageOf(s), Schema: state.FingerprintOf(s), SkipGates: h.SkippedGates(s),
		Breaking: state.IsBreaking(s) && len(record.Breaks) == 0,
	}
	parent := h.Ledger.BySnapshot()[entry.Parent].Version
	issued := h.Ledger[:slices.Index(h.Ledger, entry)].Numbers()
	for _, opts.Bump = range []backend.Bump{"", backend.BumpPatch, backend.BumpMajor} {
		if number, _ := backend.NextNumber(parent, issued, record.Breaks, opts); number == entry.Version {
			return opts, nil
		}
	}
	opts.Bump, opts.Version = "", entry.Version
	return opts, nil
}

// changeOf returns the change that takes the chosen assets from a version onto a draft.
func changeOf(ctx context.Context, d *draft, job *publish.Job, version *state.Head, choose chooser,
) (*publish.Change, error) {
	start, err := d.Start(ctx, d.head)
	if err != nil {
		return nil, err
	}
	mine, err := version.Assets(ctx, version.Current)
	if err != nil {
		return nil, err
	}
	chosen, err := choose(job, merge.Sides{Source: mine.Identities(), Target: start.Base.Assets.Identities()})
	defer chosen.features.Close()
	if err != nil {
		return nil, err
	}
	taken := chosen.taken
	c, err := merge.Change(ctx, start, version, taken)
	if _, clash := errors.AsType[merge.Clash](err); clash {
		return nil, fault.Errorf(backend.ErrConflict, "%w", err)
	}
	if err != nil {
		return nil, err
	}
	entry := version.EntryOf(version.Current)
	c.Options, c.Donor.Merged = job.Options, entry.From
	c.Former = &publish.Former{Head: version, Entry: entry, Author: state.AuthorOf(version.Current)}
	c.Always = len(taken) > 0 || job.Options.Version != "" || start.Previous == nil
	if err := chosen.features.AddTo(ctx, job, c); err != nil {
		return nil, err
	}
	if merge.CheckIDs(c, taken) == nil || d.Rehearsing() {
		return c, nil
	}
	return c, storeAgain(ctx, d.Workspace, version, job, c, taken)
}

// storeAgain makes new copies of the table files that were taken, because the other
// publisher has given their field IDs to other columns.
func storeAgain(ctx context.Context, ws *workspace.Workspace, from *state.Head, job *publish.Job, c *publish.Change,
	taken map[string]bool,
) error {
	var carried []state.Asset
	for _, a := range c.Carried {
		if !a.Tabular || !taken[a.Name] {
			carried = append(carried, a)
			continue
		}
		in, err := job.Increments().Again(ctx, ws, from, a, c.Shapes[a.Shape])
		if err != nil {
			return err
		}
		c.Fresh = append(c.Fresh, in)
	}
	c.Carried = carried
	return nil
}

// compareWithBase compares a version and the draft with what the version was based on. That is
// the nearest ancestor that is kept here, or that the remote has too. base is nil if it is not kept.
func (r *rebase) compareWithBase(ctx context.Context, ours, theirs *state.Head, entry ledger.Entry,
	sides merge.Sides,
) (base *state.Head, taken map[string]bool, conflicts []string, err error) {
	shared := theirs.Ledger.BySnapshot()
	mine := ledger.Ledger{entry} // and those before it that never reach the remote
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
func (r *rebase) conflict(ctx context.Context, h *state.Head, names []string) error {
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
	if len(r.jobs) > 0 && r.jobs[0].CanBeRunAgain() {
		return refusal
	}
	return fault.Errorf(backend.ErrConflict, "%s; %s", strings.Join(reasons, "; "), settleAdvice)
}

// featureConflict returns the error for features that both sides have changed, or nil if there are none.
func (r *rebase) featureConflict(h *state.Head, features merge.Features) error {
	conflicts := features.Conflicts(h.ID, "yours", h.Number()+basis.By(state.AuthorOf(h.Current)))
	if len(conflicts) == 0 {
		return nil
	}
	if len(r.jobs) > 0 && r.jobs[0].CanBeRunAgain() {
		return publish.RefuseFeatures(conflicts)
	}
	err := fault.Errorf(backend.ErrConflict, "%s; %s", publish.FewConflicts(conflicts), settleAdvice)
	return &backend.ConflictError{Err: err, Conflicts: conflicts}
}
