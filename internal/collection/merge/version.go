package merge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/graph"
)

// publish makes the version that a merge arrives at, and returns the head afterwards. That is
// the target's if no asset changes.
func (m *merging) publish(ctx context.Context, c choice) (*state.Head, error) {
	h := m.target.Head
	if m.source.Current == nil || (!m.target.exists && !c.whole) {
		return h, nil
	}
	opts := m.asked(c)
	always := len(c.taken) > 0 || opts.Version != "" || (h.Current == nil && c.whole)
	if !always && len(m.features) == 0 {
		return h, nil
	}
	job, err := publish.NewJob(m.Workspace, h.ID, opts)
	if err != nil {
		return nil, err
	}
	m.Stage.Stage.Undo = append(m.Stage.Stage.Undo, func(ctx context.Context) {
		job.Files.Unuse()
		job.Files.Tidy(ctx)
	})
	job.Inspect = m.Inspect
	job.Rules, err = m.rules(ctx, h)
	if err != nil {
		return nil, err
	}
	if err := m.CheckWritable(ctx, h); err != nil {
		return nil, err
	}
	change, err := m.change(ctx, c)
	if err != nil {
		return nil, err
	}
	change.Options, change.Always = opts, always
	if err := m.features.AddTo(ctx, job, change); err != nil {
		return nil, err
	}
	next, err := job.Make(ctx, m.Workspace, change)
	if err != nil {
		return nil, err
	}
	m.Jobs = append(m.Jobs, job)
	return next, nil
}

// rules returns the rules for a head's next version. If the head is behind the remote, it
// stops the stage, which then catches up and starts again.
func (s *Stage) rules(ctx context.Context, h *state.Head) (none contents.Rules, err error) {
	standing, err := upstream.Look(ctx, s.Workspace, h)
	switch {
	case err != nil:
		return none, err
	case standing.Diverged():
		return none, standing.Refusal()
	case standing.Behind() && !s.Rehearsing():
		return none, upstream.BehindError{ID: h.ID}
	case standing.Behind():
		s.Warnf("%s is behind the remote, which is at %s; a real run takes that in first",
			h.ID, cmp.Or(standing.RemoteVersion, "no version"))
	}
	return standing.Rules(ctx, s.Workspace, s.Rehearsing())
}

func (m *merging) change(ctx context.Context, c choice) (*publish.Change, error) {
	source := m.source.Head
	start, err := m.Start(ctx, m.target.Head)
	if err != nil {
		return nil, err
	}
	change, err := Change(ctx, start, source, c.taken)
	if err != nil {
		return nil, err
	}
	if err := m.CheckPresent(ctx, source, source.Current); err != nil {
		return nil, err
	}
	theirs := change.Donor.Record
	change.Wish = true
	if c.whole {
		change.Model, change.Selection.Optimize = theirs.Fields, theirs.Optimize
		change.Selection.Incremental = theirs.Incremental
	}
	if m.Kind == graph.Merge {
		change.Donor.Merged = source.CurrentID()
	}
	if m.Kind == graph.Merge && !m.Public() && m.source.isRelease() {
		change.After, change.AfterFields = source.Number(), theirs.Fields
	}
	// One registry of field IDs for all refs should make this pass.
	return change, CheckIDs(change, c.taken)
}

// asked gathers what was said of the source's versions that are new to the target.
// If some changes are dropped, a detected break counts only if the merged files show it.
func (m *merging) asked(c choice) backend.PublishOptions {
	opts := backend.PublishOptions{SkipGates: m.SkipGates, Allow: m.Allow}
	if m.Kind == graph.Revert { // going back is what was asked for
		opts.Allow = append(slices.Clone(opts.Allow), backend.GuardWithdrawn)
	}
	var messages []string
	steps := map[backend.Bump]bool{}
	for _, e := range m.newVersions() {
		s := m.source.Snapshots[e.Snapshot]
		message := state.MessageOf(s)
		if message != "" && !slices.Contains(messages, message) {
			messages = slices.Insert(messages, 0, message)
		}
		detected := state.IsBreaking(s) && !c.dropped && m.target.Current != nil
		opts.Breaking = opts.Breaking || e.Asked.Breaking || detected
		opts.Version = cmp.Or(opts.Version, e.Asked.Version)
		steps[cmp.Or(backend.Bump(e.Asked.Bump), backend.BumpMinor)] = true
	}
	switch {
	case opts.Version != "":
	case steps[backend.BumpMajor]:
		opts.Bump = backend.BumpMajor
	case steps[backend.BumpPatch] && len(steps) == 1:
		opts.Bump = backend.BumpPatch
	}
	joined := strings.Join(messages, "; ")
	opts.Message = cmp.Or(m.Message, strings.ToValidUTF8(joined[:min(len(joined), limits.MessageBytes)], ""))
	return opts
}

// newVersions returns the source's versions that the merge brings, newest first.
func (m *merging) newVersions() (entries []ledger.Entry) {
	known := map[int64]bool{}
	for _, side := range []side{m.base, m.target} {
		for _, e := range side.Ledger.Line(side.CurrentID()) {
			known[e.Snapshot], known[e.From] = true, true
		}
	}
	for _, e := range m.source.Ledger.Line(m.source.CurrentID()) {
		if known[e.Snapshot] || m.Kind == graph.Revert || (e.Branch == "" && m.Kind == graph.Merge) {
			break
		}
		entries = append(entries, e)
	}
	return entries
}
