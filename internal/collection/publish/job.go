package publish

import (
	"context"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/increment"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/site/about"
)

// Job is one request for a version, over all its attempts.
type Job struct {
	ID      backend.CollectionID
	Options backend.PublishOptions // as they were asked
	Rules   contents.Rules
	Files   *intake.Files
	Notef   workspace.Notef

	// Inspect may be nil. It is shown the planned version, whether or not that is refused.
	Inspect Inspector

	increments *increment.Work

	// The last attempt sets these.
	Result  backend.PublishResult
	Outcome basis.Outcome
	// Renumbered says that Result is no longer the version that the job first committed.
	Renumbered bool
}

// Inspector is given a planned version, which it can read until it returns, with the rules
// that it was judged by and the outcome.
type Inspector func(ctx context.Context, next *contents.Version, rules contents.Rules, refusal error)

// NewJob checks all that can be checked before a head is read. The caller sets the job's
// rules, and tidies its files at the end.
func NewJob(ws *workspace.Workspace, id backend.CollectionID, opts backend.PublishOptions) (*Job, error) {
	if err := intake.Check(id, opts); err != nil {
		return nil, err
	}
	if _, err := about.Collection(ws.Config.Root, id); err != nil { // or STAC would fail after the commit
		return nil, err
	}
	j := &Job{ID: id, Options: opts, Notef: ws.OnceEach()}
	j.Files = intake.NewFiles(ws.Folder, opts.DryRun || ws.Rehearsing(), j.Notef)
	j.Files.Rehearsal = ws.Rehearsing() && !opts.DryRun
	j.increments = increment.NewWork(j.Files)
	return j, nil
}

// FromFiles returns the change that a publisher's files ask of a head. base may be nil.
func (j *Job) FromFiles(ctx context.Context, ws *workspace.Workspace, h *state.Head, base *basis.Base,
) (*Change, error) {
	start, err := ws.Start(ctx, h)
	if err != nil {
		return nil, err
	}
	c := &Change{Start: start, Options: j.Options, Basis: base}
	if base != nil {
		c.Options, err = base.Sift(ctx, start, j.Options, j.Notef)
		if err != nil {
			return nil, err
		}
	}
	request := intake.Request{Options: c.Options, Columns: &j.Rules.Columns}
	request.Export = func(a state.Asset) (*intake.Input, error) {
		return j.increments.Again(ctx, ws, h, a, start.Base.Shapes[a.Shape])
	}
	if c.Options.Changes != "" {
		request.Ready, err = j.increments.Apply(ctx, ws, start, c.Options, j.key())
		if err != nil {
			return nil, err
		}
	}
	c.Selection, err = j.Files.Choose(ctx, ws, start, request)
	if err != nil {
		return nil, err
	}
	// A version of the Python tool holds rows that its assets do not, so publishing the same
	// assets changes the table. So does discarding what an engine wrote.
	c.Always = j.Options.Version != "" || start.Base.Python || h.Unreleased() || c.changesSource()
	if j.key() == nil {
		j.Options.Key = c.sourceKey()
	}
	return c, nil
}

// Make plans and judges a change, and applies it unless it is a dry run. It sets the job's
// result, and returns the head afterwards.
func (j *Job) Make(ctx context.Context, ws *workspace.Workspace, c *Change) (*state.Head, error) {
	p := j.newPlan(ws, c)
	defer p.close()
	if err := p.workOut(ctx); err != nil {
		return nil, err
	}
	j.Result = backend.PublishResult{Previous: c.Previous, Removed: p.removed, Published: !p.unchanged}
	j.Outcome = basis.Outcome{
		Head: c.Head, Before: c.Base.Assets, After: c.Base.Assets, Given: c.Options.Assets, Exports: p.exports,
	}
	if p.unchanged {
		return c.Head, j.reportUnchanged(ctx, p)
	}

	err := p.judge(ctx)
	if j.Inspect != nil {
		j.Inspect(ctx, p.next, j.Rules, err)
	}
	if err != nil {
		return nil, err
	}
	j.Result.Release = p.made.Release(p.version)
	if err := p.runHooks(ctx); err != nil {
		return nil, err
	}
	if err := p.measure(ctx); err != nil {
		return nil, err
	}
	j.Result.Features, j.Result.BytesStored = p.notes.Features, p.bytesStored()
	if c.Options.DryRun {
		return c.Head, nil
	}

	h, record, err := p.apply(ctx)
	if err != nil {
		return nil, err
	}
	j.Result.Release, j.Result.BytesStored = record.Release(p.version), p.bytesStored()
	j.Result.Schema, j.Result.Table.Iceberg = c.Options.Schema, ws.Describe(h)
	j.Outcome.Head, j.Outcome.After = h, record.Assets
	p.drafts.Offer(ws, j.Files)
	p.adviseIncremental()
	return h, nil
}

// reportUnchanged makes the current version the job's result.
func (j *Job) reportUnchanged(ctx context.Context, p *Plan) (err error) {
	if err := p.adviseTerms(ctx); err != nil {
		return err
	}
	j.Outcome.Reexported = slices.Collect(maps.Keys(p.drafts))
	for _, in := range p.Fresh {
		j.Outcome.Reexported = append(j.Outcome.Reexported, in.Name)
	}
	j.Result.Features = &backend.Features{Unchanged: p.Base.Rows()}
	j.Result.Release, err = p.ws.Numbered(ctx, p.Head, "")
	j.Result.Reasons = nil
	return err
}

// Preview calls do with the version that a change would make, which is neither judged nor stored.
func (j *Job) Preview(ctx context.Context, ws *workspace.Workspace, c *Change, do func(*contents.Version) error) error {
	p := j.newPlan(ws, c)
	defer p.close()
	if err := p.workOut(ctx); err != nil {
		return err
	}
	return do(p.next)
}

// Batch returns what hooks are told of the job's result.
func (j *Job) Batch() backend.Batch {
	batch := BatchOf(j.ID, j.Result.Release)
	batch.Files = j.Options.Assets
	return batch
}

// BatchOf returns what hooks are told of a collection that shows a release.
func BatchOf(id backend.CollectionID, r backend.Release) backend.Batch {
	if !r.Current {
		return backend.Batch{Collection: id}
	}
	return backend.Batch{Collection: id, Version: r.Number, Assets: r.Assets}
}

// CanBeRunAgain is false for a merge or a release, whose input is gone once it is made.
func (j *Job) CanBeRunAgain() bool {
	return len(j.Options.Assets)+len(j.Options.Removed) > 0 || j.Options.Changes != ""
}

// key returns the columns that identify a feature, or nil.
func (j *Job) key() []string {
	if j.Options.Key != nil {
		return j.Options.Key
	}
	return j.Rules.Key
}

// Increments returns the job's work on incremental assets, for a route that makes exports of its own.
func (j *Job) Increments() *increment.Work { return j.increments }
