package publish

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/naming"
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

	current *contents.Version // the rows of Base
	next    *contents.Version // the rows of made

	drafts  increment.Drafts // the incremental assets that it reads afresh
	exports []basis.Export   // those that the publisher gave whole
	// stale has the assets whose exports lack other people's work: why they cannot be merged, or "" if they are.
	stale map[string]string
	main  *state.Head // on a branch, the default one's head, once it is needed

	objections []backend.Objection
}

// newPlan returns a plan that has yet to be worked out. The caller closes it.
func (j *Job) newPlan(ws *workspace.Workspace, c *Change) *Plan {
	return &Plan{Change: c, ws: ws, job: j, current: contents.New(ws, c.Head, c.Base)}
}

func (p *Plan) close() {
	p.current.Close()
	p.next.Close()
}

// workOut reads the change's files, and works out the version's schema and number.
func (p *Plan) workOut(ctx context.Context) error {
	if err := p.takeIncrements(ctx); err != nil {
		return err
	}
	if err := p.findRemoved(); err != nil {
		return err
	}
	if !p.changesAnything() {
		p.unchanged, p.made = true, p.Base
		p.openNext()
		p.adviseUnchanged()
		return nil
	}

	// The footers are enough to find a clash of columns or numbers, so look before the long
	// copy. Geometry types are known only after it.
	if err := p.number(); err != nil {
		return err
	}
	if err := p.readFresh(ctx); err != nil {
		return err
	}
	if err := p.number(); err != nil {
		return err
	}
	if err := p.checkKey(); err != nil {
		return err
	}
	p.describe()
	if p.Writes != nil && p.Writes.Rows != p.version.Rows {
		return fault.Errorf(backend.ErrDamaged,
			"the manifests of %s count %s, but its files have %d; have the engine write the table again",
			p.job.ID, words.Count(p.Writes.Rows, "row"), p.version.Rows)
	}
	p.openNext()
	p.advise()
	return nil
}

func (p *Plan) findRemoved() error {
	names, err := p.Names()
	if err != nil {
		return err
	}
	for _, a := range p.Base.Assets {
		if _, stays := slices.BinarySearch(names, a.Name); !stays {
			p.removed = append(p.removed, a.Name)
		}
	}
	return nil
}

func (p *Plan) changesAnything() bool {
	edited := slices.ContainsFunc(p.Fresh, func(in *intake.Input) bool { return !in.SameRows })
	switched := p.Selection.Incremental != p.Start.Incremental
	return p.Always || edited || switched || p.drafts.Edited() || len(p.removed) > 0 || p.redescribes()
}

func (p *Plan) readFresh(ctx context.Context) error {
	into, err := p.ws.TableStore(ctx, p.Head)
	if err != nil {
		return err
	}
	if err := p.job.Files.Read(ctx, p.Fresh, into); err != nil {
		return err
	}
	for _, in := range p.Fresh {
		if err := in.CheckPlace(); err != nil {
			return err
		}
	}
	return nil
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
		p.version.Number, err = naming.ParseNumber(p.Options.Version)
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

// openNext makes the rows of the planned version readable, though they are not stored yet.
func (p *Plan) openNext() {
	holder := *p.Head
	if holder.Table == nil && p.Donor != nil { // A collection that is new here has its files where its donor does.
		holder.Table = p.Donor.Head.Table
	}
	p.next = contents.New(p.ws, &holder, p.made)
	p.next.Number, p.next.Breaking = p.version.Number, p.version.Breaking
	p.next.Parent = p.Head.CurrentID()
	if p.unchanged {
		return
	}
	p.next.Unstored = p.drafts.Exports()
	for _, in := range p.Fresh {
		if in.Fields() != nil {
			p.next.Unstored[in.Name] = in.Data()
		}
	}
}

// runHooks runs the publisher's commands. They have already seen a version that is only renumbered.
func (p *Plan) runHooks(ctx context.Context) error {
	if p.Options.DryRun || p.ws.Rehearsing() || p.Former != nil {
		return nil
	}
	return p.ws.Hooks.PrePublish(ctx, p.job.Batch())
}

// redescribes reports whether the version would say other things of its columns than its base does.
func (p *Plan) redescribes() bool {
	fields, err := p.Schema()
	if err != nil {
		return true // Planning the version reports that.
	}
	p.job.Rules.Columns.Describe(fields)
	return slices.ContainsFunc(fields, func(f columns.Field) bool {
		was := columns.Find(p.Base.Fields, f.Name)
		return was != nil && was.Meaning != f.Meaning
	})
}

// checkKey refuses a key that is given now, and is not among the version's columns.
func (p *Plan) checkKey() error {
	names := columns.Names(p.fields)
	for _, name := range p.job.Options.Key {
		if !slices.Contains(names, name) {
			return fault.Errorf(backend.ErrInvalid, "%s has no column %q to be its key; the nearest that it has: %s",
				p.job.ID, name, cmp.Or(words.Nearest(name, names), "none"))
		}
	}
	return nil
}
