package publish

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/increment"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/site/notes"
)

// Plan is the next version, worked out against one head.
type Plan struct {
	*Change
	ws  *workspace.Workspace
	job *Job

	unchanged bool // there is no next version
	removed   []string
	fields    []columns.Field
	breaks    []string
	version   backend.Version
	notes     notes.Notes
	made      *state.Record // without the stored files of its fresh assets

	drafts  increment.Drafts // the incremental assets that it reads afresh
	exports []basis.Export   // those that the publisher gave whole
	// stale has the assets whose exports lack other people's work: why they cannot be merged, or "" if they are.
	stale map[string]string
	main  *state.Head // on a branch, the default one's head, once it is needed

	objections []backend.Objection
}

// Plan reads the change's files, and works out the version's schema and number.
func (j *Job) Plan(ctx context.Context, ws *workspace.Workspace, c *Change) (*Plan, error) {
	p := &Plan{Change: c, ws: ws, job: j}
	if err := p.takeIncrements(ctx); err != nil {
		return nil, err
	}
	names, err := c.Names()
	if err != nil {
		return nil, err
	}
	for _, a := range c.Base.Assets {
		if _, stays := slices.BinarySearch(names, a.Name); !stays {
			p.removed = append(p.removed, a.Name)
		}
	}
	edited := slices.ContainsFunc(c.Fresh, func(in *intake.Input) bool { return !in.SameRows })
	switched := c.Selection.Incremental != c.Start.Incremental
	if !c.Always && !edited && !switched && !p.drafts.Edited() && len(p.removed) == 0 && !p.redescribes() {
		p.unchanged, p.made = true, c.Base
		p.adviseReexports()
		p.adviseDeclared(c.Base.Fields)
		return p, p.adviseTerms(ctx)
	}

	// The footers are enough to find a clash of columns or numbers, so look before the long
	// copy. Geometry types are known only after it.
	if err := p.number(); err != nil {
		return nil, err
	}
	into, err := ws.TableStore(ctx, c.Head)
	if err != nil {
		return nil, err
	}
	if err := j.Files.Read(ctx, c.Fresh, into); err != nil {
		return nil, err
	}
	for _, in := range c.Fresh {
		if err := in.CheckPlace(); err != nil {
			return nil, err
		}
	}
	if err := p.number(); err != nil {
		return nil, err
	}
	if err := p.checkKey(); err != nil {
		return nil, err
	}
	p.describe()
	if c.Writes != nil && c.Writes.Rows != p.version.Rows {
		return nil, fault.Errorf(backend.ErrDamaged,
			"the manifests of %s count %s, but its files have %d; have the engine write the table again",
			j.ID, words.Count(c.Writes.Rows, "row"), p.version.Rows)
	}
	p.advise()
	return p, nil
}

// number works out the schema, what it breaks, and so the version's number.
func (p *Plan) number() (err error) {
	p.fields, err = p.Schema()
	if err != nil {
		return err
	}
	p.job.Rules.Columns.Describe(p.fields)
	p.breaks = columns.Evolve(p.AfterFields, p.fields)
	p.breaks = append(p.breaks, p.Base.Assets.RasterBreaks(p.Rasters())...)
	if p.Writes != nil {
		p.breaks = append(p.breaks, p.Writes.Breaks...)
	}
	p.objections = nil
	p.version.Number, err = p.Head.NextNumber(p.After, p.breaks, p.Options)
	if err == nil {
		return nil
	}
	if p.Wish && p.Options.Version != "" {
		return p.numberOtherwise(err)
	}
	// A guard's refusal waits for the others, so that the publisher hears of them all at once.
	if refusal, ok := errors.AsType[*backend.Refusal](err); ok {
		p.objections = refusal.Objections
		p.version.Number, err = backend.ParseNumber(p.Options.Version)
	}
	return err
}

func (p *Plan) numberOtherwise(why error) (err error) {
	opts := p.Options
	opts.Version = ""
	p.version.Number, err = p.Head.NextNumber(p.After, p.breaks, opts)
	if refusal, ok := errors.AsType[*backend.Refusal](why); ok {
		why = errors.New(refusal.Objections[0].Reason)
	}
	if err == nil {
		p.job.Notef("%s is %s, and not %s as was asked on the branch: %v", p.job.ID, p.version.Number, p.Options.Version, why)
	}
	return err
}

// describe fills in the version, once every file has been read.
func (p *Plan) describe() {
	p.made = p.record()
	p.version = backend.Version{
		Number: p.version.Number, Created: time.Now().UTC().Truncate(time.Millisecond), Current: true,
		Breaking: p.Options.Breaking || len(p.breaks) > 0, Message: p.Options.Message, Author: p.ws.Author(),
		Changes: p.made.Changes, AssetCount: len(p.made.Assets), Rows: p.made.Rows(),
		Incremental: p.made.Assets.Incremental(),
	}
	if p.Former != nil {
		p.version.Author = p.Former.Author
	}
	p.notes = state.NotesOf(p.Previous, p.Base, p.made)
}

// Contents returns the version that the plan would make. The caller closes it.
func (p *Plan) Contents() *contents.Version {
	holder := *p.Head
	if holder.Table == nil && p.Donor != nil { // A collection that is new here has its files where its donor does.
		holder.Table = p.Donor.Head.Table
	}
	v := contents.New(p.ws, &holder, p.made)
	v.Number, v.Breaking = p.version.Number, p.version.Breaking
	v.Parent = p.Head.CurrentID()
	if p.unchanged {
		return v
	}
	v.Unstored = p.drafts.Exports()
	for _, in := range p.Fresh {
		if in.Fields() != nil {
			v.Unstored[in.Name] = in.Data()
		}
	}
	return v
}

func (p *Plan) adviseReexports() {
	for _, in := range p.Fresh {
		if in.Fields() != nil {
			p.job.Notef("%s has the same columns and rows as in %s, so it is not stored again; "+
				"--allow unchanged would store it", in.Name, p.Previous.Number)
		}
	}
}

// advise says what a publisher would want to know of a version that is in order.
func (p *Plan) advise() {
	notef := p.job.Notef
	id, number := p.job.ID, p.version.Number
	for _, in := range p.Fresh {
		in.Advise(notef)
	}
	p.drafts.Advise(notef)
	p.adviseDeclared(p.fields)
	p.adviseEndedSources()
	if p.Base.Python && p.Writes == nil {
		notef("%s was written by the Python tool; from %s on, the table holds only its assets' rows and columns", id, number)
	}
	small := p.Options.Bump == backend.BumpPatch || p.Options.Bump == backend.BumpMinor
	if small && len(p.breaks) > 0 && !p.Options.Allows(backend.GuardBreak) {
		notef("a %s version was asked for, but the change is breaking, so it is %s; --allow break would overrule that",
			p.Options.Bump, number)
	}
	for _, in := range p.Fresh {
		own, main := columns.Primary(in.Fields()), columns.Primary(p.fields)
		if own != nil && own.Name != main.Name {
			notef("%s has its geometry in column %q, and other assets have theirs in %q, so each column is null "+
				"in some rows; rename one", in.Name, own.Name, main.Name)
		}
	}
	spellings := map[string]string{}
	for _, f := range p.fields {
		if other, taken := spellings[strings.ToLower(f.Name)]; taken {
			notef("columns %q and %q differ only by case, and engines such as DuckDB and Spark cannot tell them apart; "+
				"rename one", other, f.Name)
		}
		spellings[strings.ToLower(f.Name)] = f.Name
	}
}

// prepare runs the publisher's commands. They have seen a version that is only renumbered.
func (p *Plan) prepare(ctx context.Context) error {
	if p.ws.Rehearsing() || p.Former != nil {
		return nil
	}
	return p.ws.Hooks.PrePublish(ctx, p.job.Batch())
}
