package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/increment"
	"portolan/internal/review/featuremerge"
)

// This file takes in the exports of incremental assets, and merges each with the features that others have
// changed since it was made.

// takeIncrements turns the change's exports into drafts of incremental assets, if the collection has those.
func (p *Plan) takeIncrements(ctx context.Context) (err error) {
	request := increment.Request{
		Workspace: p.ws, Start: p.Start, Input: p.Options.Input, Key: p.job.key(), Notef: p.job.Notef,
	}
	if p.Donor != nil { // A version that is made again keeps its assets as they were stored.
		request.Input.Incremental = nil
	}
	p.drafts, err = p.job.increments.Take(ctx, request, &p.Selection)
	if err != nil {
		return err
	}
	return p.mergeExports(ctx, request)
}

// mergeExports replaces each export that would undo other people's work with the merge of both.
func (p *Plan) mergeExports(ctx context.Context, request increment.Request) error {
	if p.Basis == nil {
		return nil
	}
	p.stale = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(p.drafts)) {
		a, rows := p.drafts[name].Export()
		if rows == nil {
			continue
		}
		export := basis.Export{Asset: a, Features: rows}
		if p.Options.Changes == "" {
			p.exports = append(p.exports, export)
		}
		old, _ := p.Base.Assets.Find(name)
		if old.Set == nil || !p.drafts[name].Edited() || p.Options.Allows(backend.GuardOverwrite) {
			continue
		}
		if err := p.mergeExport(ctx, request, export); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) mergeExport(ctx context.Context, request increment.Request, export basis.Export) error {
	name := export.Asset.Name
	origin, err := p.Basis.Origin(ctx, p.Start, export)
	if err != nil || origin == nil {
		return err
	}
	defer origin.Close()

	behavior := p.Options.Behavior
	if origin.Seen && !behavior.Settles() {
		behavior = backend.Force
	}
	sides := increment.Sides{Base: origin.Features, Source: export.Features, Target: p.current.Features(name)}
	m, err := increment.MergeFeatures(ctx, export.Asset, sides, request.Key, behavior)
	if errors.Is(err, featuremerge.ErrUnlike) {
		p.stale[name] = fmt.Sprintf("%s (%v)", origin.Reason, err)
		return nil
	}
	if err != nil {
		return err
	}
	defer m.Close()
	if m.Count > 0 && !behavior.Settles() {
		return RefuseFeatures(m.Described(p.job.ID, "yours", p.Previous.Number+basis.By(p.Previous.Author)))
	}

	p.stale[name], p.stale[increment.OriginalName(export.Asset.Source, name)] = "", ""
	if p.Options.Changes != "" && behavior != backend.Drop { // They were applied to the current rows.
		return nil
	}
	if err := p.job.increments.Retake(ctx, request, &p.Selection, p.drafts, m); err != nil {
		return err
	}
	merged, _ := p.drafts[name].Export()
	if merged.Identity() != export.Asset.Identity() {
		p.job.Notef("%s lacks changes that %s has, so only your own edits are published and those are kept; "+
			"'portolan restore %s' gives you both", export.Asset.Source, p.Previous.Number, p.job.ID)
	}
	if m.Count > 0 {
		outcome := "your side is taken"
		if behavior == backend.Drop {
			outcome = "yours gives way"
		}
		p.job.Notef("%s in %s, and %s", words.Count(m.Count, "conflict"), name, outcome)
	}
	return nil
}

// RefuseFeatures returns the error for a publish whose features conflict with other people's.
func RefuseFeatures(conflicts []backend.MergeConflict) error {
	reason := FewConflicts(conflicts) + "; --behavior force takes your side of just those features, and " +
		"--behavior drop theirs, whereas overwriting undoes all their edits"
	refusal := &backend.Refusal{Objections: []backend.Objection{{Guard: backend.GuardOverwrite, Reason: reason}}}
	return &backend.ConflictError{Err: refusal, Conflicts: conflicts}
}

// FewConflicts returns the messages of the first conflicts, and counts the others.
func FewConflicts(conflicts []backend.MergeConflict) string {
	const most = 5
	var messages []string
	for _, c := range conflicts[:min(len(conflicts), most)] {
		messages = append(messages, c.Message)
	}
	more := len(conflicts) - most
	if more > 0 {
		messages = append(messages, "--json lists "+words.Count(more, "other conflict"))
	}
	return strings.Join(messages, "; ")
}
