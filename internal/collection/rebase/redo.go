package rebase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/draft"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/review/gates"
)

// remake makes one of ours's versions again on a draft. If that is refused and its publish is
// still running, the version is dropped, and the publish fails as if it had come second. A
// withdrawn version that is refused is left out, and the next one brings what is left of it.
func (r *Rebase) remake(ctx context.Context, d *draft.Draft, ours *state.Head, entry ledger.Entry, choose chooser,
) error {
	first := r.jobOf(entry)
	job, err := r.jobFor(ctx, d, ours, entry, first)
	if err != nil {
		return err
	}
	defer job.Files.Tidy(ctx)
	h := d.Head
	if h.Fields.Agrees(ours.Fields) { // The field IDs in its files, and on its branches, then still hold.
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
		r.Refusal = fmt.Errorf("another publisher released %s %s first, and after that: %w", h.ID, h.Number(), err)
		job.Result = backend.PublishResult{}
	case isJudgement(err) && entry.State == ledger.Withdrawn:
		r.passed[entry.Snapshot] = true
		d.Warnf("%s %s is withdrawn, and would be refused now, so it is left out", h.ID, entry.Version)
	case err != nil:
		return cannotFollow(h, entry, err)
	case !job.Result.Published:
		r.Moved[entry.Snapshot], r.unmade[entry.Snapshot] = h.CurrentID(), true
		job.Notef("%s %s has nothing left to change after %s, so it is not made again", h.ID, entry.Version, h.Number())
	default:
		d.Head = next
		r.Moved[entry.Snapshot] = next.CurrentID()
		r.Renumbered = append(r.Renumbered, backend.Renumbering{From: entry.Version, To: next.Number()})
	}
	if first != nil {
		r.Redone[first] = job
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
func (r *Rebase) jobFor(ctx context.Context, d *draft.Draft, ours *state.Head, entry ledger.Entry, first *publish.Job,
) (_ *publish.Job, err error) {
	var opts backend.PublishOptions
	if first != nil {
		opts = first.Options
		opts.Assets, opts.Removed, opts.Changes = nil, nil, ""
	} else {
		opts, err = askedOf(ctx, ours, entry)
		opts.Allow = r.Allow
	}
	if err != nil {
		return nil, err
	}
	opts.SkipGates = opts.SkipGates || r.SkipGates
	job, err := publish.NewJob(d.Workspace, ours.ID, opts)
	if err != nil {
		return nil, err
	}
	job.Rules = r.Rules
	if first != nil { // The first job has given the same advice.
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
	for _, bump := range []backend.Bump{"", backend.BumpPatch, backend.BumpMajor} {
		opts.Bump = bump
		number, _ := backend.NextNumber(parent, issued, record.Breaks, opts)
		if number == entry.Version {
			return opts, nil
		}
	}
	opts.Bump, opts.Version = "", entry.Version
	return opts, nil
}

// changeOf returns the change that takes the chosen assets from a version onto a draft.
func changeOf(ctx context.Context, d *draft.Draft, job *publish.Job, version *state.Head, choose chooser,
) (*publish.Change, error) {
	start, err := d.Start(ctx, d.Head)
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
