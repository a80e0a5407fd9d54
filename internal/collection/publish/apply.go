package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/icebergschema"
	"portolan/internal/remote/store"
	"portolan/internal/review/gates"
)

// apply stores the planned version, in the order that makes a crash harmless: data,
// manifests, metadata, and last the catalog's pointer. It returns the head afterwards.
func (p *Plan) apply(ctx context.Context) (*state.Head, *state.Record, error) {
	by, err := p.ws.Sign(ctx)
	if err != nil {
		return nil, nil, err
	}
	h := p.Head
	if h.Table == nil {
		unlock, err := p.lockCreation(ctx)
		if err != nil {
			return nil, nil, err
		}
		defer unlock()
		h, err = p.emptyTable(ctx)
		if err != nil {
			return nil, nil, err
		}
	}
	history := p.nextHistory(h)
	w, err := newSnapshotWriter(h, p)
	if err != nil {
		return nil, nil, err
	}
	undo := func(ctx context.Context) { store.DeleteAll(ctx, w.Files, w.Written) }
	updates, err := w.write(ctx)
	if err != nil {
		undo(ctx)
		return nil, nil, err
	}

	history.Ledger = append(slices.Clone(history.Ledger), p.entry(by, w.record))
	note := workspace.Note(fmt.Sprintf("Published %s %s", h.ID, p.version.Number), p.Options.Message)
	next, err := p.ws.Commit(ctx, h, history, note, updates...)
	if err != nil {
		next, err = p.settle(ctx, err)
	}
	if workspace.NotMade(err) {
		undo(ctx)
		return nil, nil, err
	}
	// The commit may have been made even if it has failed, so its files must stay.
	if p.ws.Stage != nil {
		p.ws.Stage.Undo = append(p.ws.Stage.Undo, undo)
	}
	intake.Use(p.inputs())
	return next, w.record, err
}

// nextHistory gives the plan's fields their IDs. It returns the history that has those, and lacks only
// the version's entry.
func (p *Plan) nextHistory(h *state.Head) state.History {
	history := h.History
	history.Incremental = p.made.NeedsIncrements()
	if history.Incremental && !h.Incremental && h.Marks.Unerased() { // Those purges were of whole files.
		history.Marks = h.Marks.With(ledger.Mark{Action: ledger.Erase})
	}
	history.Fields = h.Fields.Clone()
	history.Fields.Assign(p.fields)
	return history
}

// lockCreation keeps two new collections that may not both exist from passing the
// check together.
func (p *Plan) lockCreation(ctx context.Context) (unlock func(), err error) {
	if p.ws.Rehearsing() {
		return func() {}, nil
	}
	return durable.Lock(ctx, p.ws.Path(layout.Creating))
}

// emptyTable returns the head of an empty table for a first version.
func (p *Plan) emptyTable(ctx context.Context) (*state.Head, error) {
	h := p.Head
	if err := p.ws.CheckNew(ctx, h.ID); err != nil {
		return nil, err
	}
	h.Fields.Clone().Assign(p.fields)
	schema, err := icebergschema.Of(p.fields)
	if err != nil {
		return nil, err
	}
	t, err := p.ws.Tables.Draft(ctx, h.ID, schema)
	if err != nil {
		return nil, err
	}
	t.Shared = h.Shared // the plan rests on that, and not on what is shared now
	return state.NewHead(h.ID, t, h.Shared)
}

// entry returns the ledger's entry for the version, once its snapshot is written.
func (p *Plan) entry(by state.Signature, stored *state.Record) ledger.Entry {
	entry := ledger.Entry{
		Version: p.version.Number, Snapshot: p.version.SnapshotID, Parent: p.Head.CurrentID(),
		Created: p.version.Created.UnixMilli(), State: ledger.Live, Content: p.made.Assets.Content(), Origin: by.Origin,
	}
	if p.Former != nil {
		entry.Former = p.Former.Entry.Snapshot
	}
	if p.Donor != nil {
		entry.From = p.Donor.Merged
	}
	entry.Branch = p.Head.Branch()
	if entry.Branch == "" {
		entry.Gates = p.job.Rules.Fingerprint
	} else {
		entry.Files = ledger.NewTraces(stored.Touched())
		entry.Asked = ledger.Asked{Breaking: p.Options.Breaking, Bump: string(p.Options.Bump), Version: p.Options.Version}
	}
	return entry
}

// settle finds out what became of a commit that reported an error. Its reply may
// only have been lost, and its files must then not be deleted.
func (p *Plan) settle(ctx context.Context, commitErr error) (*state.Head, error) {
	if errors.Is(commitErr, tables.ErrGated) {
		return nil, fault.Errorf(gates.ErrFailed, "%w", commitErr)
	}
	if errors.Is(commitErr, tables.ErrNotCommitted) {
		return nil, commitErr
	}
	ctx, done := store.Linger(ctx)
	defer done()
	h, err := p.ws.Load(ctx, p.job.ID)
	if err != nil { // the commit's own error must not say that it is known to have failed
		return nil, errors.Join(errors.New(commitErr.Error()), err)
	}
	if _, landed := h.Ledger.BySnapshot()[p.version.SnapshotID]; landed {
		return h, nil
	}
	kind, uri := p.ws.Tables.Describe()
	if kind == "rest" || kind == "glue" || uri != "" { // A server may yet apply it.
		return nil, commitErr
	}
	return nil, fault.Errorf(tables.ErrNotCommitted, "%w", commitErr)
}

// inputs returns all that the version stores.
func (p *Plan) inputs() []*intake.Input { return slices.Concat(p.Fresh, p.drafts.Parts()) }
