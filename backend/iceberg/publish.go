package iceberg

import (
	"context"
	"errors"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/about"
	"portolan/internal/columns"
	"portolan/internal/config"
	"portolan/internal/durable"
	"portolan/internal/fault"
	"portolan/internal/ingest"
	"portolan/internal/layout"
	"portolan/internal/store"
	"portolan/internal/tables"
)

// publication is one call of Publish, over all its attempts.
type publication struct {
	*engine
	id   backend.CollectionID
	opts backend.PublishOptions

	named   []*input          // the files of opts, sorted by name
	adopted map[string]*input // working files of assets that the Python tool did not store
	warned  map[string]bool
}

func (e *engine) Publish(ctx context.Context, id backend.CollectionID, opts backend.PublishOptions) (backend.PublishResult, error) {
	var result backend.PublishResult
	if err := errors.Join(id.Validate(), opts.Validate()); err != nil {
		return result, err
	}
	if _, err := about.Collection(e.config.Root, id); err != nil { // or STAC would fail after the commit
		return result, err
	}
	p := &publication{engine: e, id: id, opts: opts, adopted: map[string]*input{}, warned: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(opts.Assets)) {
		source, err := ingest.Open(name, opts.Assets[name])
		if err != nil {
			return result, err
		}
		p.named = append(p.named, &input{Source: source})
	}
	if !opts.Force {
		if err := e.checkRemote(ctx, id); err != nil {
			return result, err
		}
	}
	err := e.replanning(ctx, id, e.load, func(h *head) (err error) {
		result, err = p.attempt(ctx, h)
		return err
	})
	for _, in := range slices.Concat(p.named, slices.Collect(maps.Values(p.adopted))) {
		e.tidy(ctx, in)
	}
	if err != nil {
		return backend.PublishResult{}, err
	}
	if opts.DryRun {
		return result, nil
	}
	batch := p.batch(result.Release)
	if err := e.OnPostAdd(ctx, batch); err != nil || !result.Published {
		if commands, _ := e.config.Commands(config.PostPublish); len(commands) > 0 && result.Published {
			e.warnf("the post-publish commands were not run for %s, and will not be", result.Number)
		}
		return result, err
	}
	return result, e.hooks.PostPublish(ctx, batch)
}

func (p *publication) batch(r backend.Release) backend.Batch {
	batch := batchOf(p.id, r)
	batch.Files = p.opts.Assets
	return batch
}

func (p *publication) attempt(ctx context.Context, h *head) (none backend.PublishResult, err error) {
	if err := p.checkHead(ctx, h); err != nil {
		return none, err
	}
	plan, err := p.plan(ctx, h)
	if err != nil {
		return none, err
	}
	result := backend.PublishResult{Previous: plan.previous, Removed: plan.removed, Published: !plan.unchanged}
	if plan.unchanged {
		result.Release, err = p.releaseByNumber(ctx, h, "")
		result.Reasons = nil
		return result, err
	}
	if result.Release = plan.record().release(plan.version); p.opts.DryRun {
		return result, nil
	}
	if err := p.hooks.PrePublish(ctx, p.batch(result.Release)); err != nil {
		return none, err
	}
	if h, err = p.apply(ctx, h, plan); err != nil {
		return none, err
	}
	result.Release = plan.record().release(plan.version)
	result.Schema, result.Table.Iceberg = p.opts.Schema, p.describe(h)
	return result, nil
}

func (p *publication) checkHead(ctx context.Context, h *head) error {
	if h.table != nil && h.table.Frozen != nil && !p.opts.DryRun {
		return h.table.Frozen
	}
	if h.unreleased() && !p.opts.Force {
		return fault.Errorf(backend.ErrConflict,
			"an engine wrote to the table of %s after its current version, and a new version would not have those rows; export them to a file, then publish with --force", p.id)
	}
	if h.table == nil {
		return p.checkNewCollection(ctx, p.id)
	}
	return p.checkNotOlder(ctx, h)
}

// files returns the table's store, or nil if it is not known before the table exists.
func (p *publication) files(ctx context.Context, h *head) (store.Store, error) {
	if h.table != nil {
		return h.table.Files, nil
	}
	return p.catalog.Files(ctx, p.id)
}

// apply stores the planned version, in the order that makes a crash harmless:
// data, manifests, metadata, and last the catalog's pointer.
func (p *publication) apply(ctx context.Context, h *head, plan *plan) (*head, error) {
	if h.table == nil {
		// Two new collections that may not both exist must not pass the check together.
		unlock, err := durable.Lock(ctx, p.path(layout.Locks+"/create.lock"))
		if err != nil {
			return nil, err
		}
		defer unlock()
		if h, err = p.draft(ctx, plan.fields); err != nil {
			return nil, err
		}
	}
	b := h.books
	b.registry = b.registry.Clone()
	b.registry.Assign(plan.fields)
	w := &snapshotWriter{head: h, plan: plan}
	updates, err := w.write(ctx, p)
	if err == nil {
		var next *head
		b.ledger = append(slices.Clone(b.ledger), w.entry())
		next, err = p.commit(ctx, h, b, updates...)
		if next, err = p.settle(ctx, next, err, plan.version.SnapshotID); !errors.Is(err, tables.ErrRace) && !errors.Is(err, errNotCommitted) {
			for _, in := range plan.fresh {
				in.used = true
			}
			return next, err
		}
	}
	store.DeleteAll(ctx, h.table.Files, w.written)
	return nil, err
}

func (p *publication) draft(ctx context.Context, fields []columns.Field) (*head, error) {
	if err := p.checkNewCollection(ctx, p.id); err != nil {
		return nil, err
	}
	new(columns.Registry).Assign(fields)
	schema, err := columns.ToIceberg(fields)
	if err != nil {
		return nil, err
	}
	t, err := p.catalog.Draft(ctx, p.id, schema)
	if err != nil {
		return nil, err
	}
	return newHead(p.id, t)
}

// errNotCommitted marks a failed commit whose files are known to be unused.
var errNotCommitted = errors.New("not committed")

// settle finds out what became of a commit that reported an error. Its reply may
// only have been lost, and its files must then not be deleted.
func (p *publication) settle(ctx context.Context, next *head, commitErr error, snapshot int64) (*head, error) {
	if commitErr == nil {
		return next, nil
	}
	h, err := p.load(context.WithoutCancel(ctx), p.id)
	if err != nil {
		return nil, errors.Join(errors.New(commitErr.Error()), err)
	}
	if _, landed := h.ledger.BySnapshot()[snapshot]; landed {
		return h, nil
	}
	if kind, uri := p.catalog.Describe(); kind != "sql" || uri != "" { // a server may yet apply it
		return nil, commitErr
	}
	return nil, fault.Errorf(errNotCommitted, "%w", commitErr)
}
