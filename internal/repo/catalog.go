package repo

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/rights"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/request"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
	"portolan/internal/repo/sharednote"
)

// OnRef is the catalog of tables at a ref. Each call reads the ref afresh, and each
// commit is a piece of work of its own.
type OnRef struct {
	*Repo
	spec graph.Spec
}

var _ tables.Ref = (*OnRef)(nil)

func (c *OnRef) Describe() (kind, uri string) { return Name, c.server }

func (c *OnRef) Close() error { return c.store.Close() }

func (c *OnRef) IsDefault() bool { return c.spec == graph.Spec{Name: backend.DefaultBranch} }

// Start begins a piece of work on the commit that the ref is at now.
func (c *OnRef) Start(ctx context.Context, rehearsal bool) (*Work, error) {
	head, err := c.Graph.Resolve(ctx, c.spec.String())
	if err != nil {
		return nil, err
	}
	return &Work{OnRef: c, Head: head, Rehearsal: rehearsal, States: map[backend.CollectionID]*Staged{}}, nil
}

func (c *OnRef) Begin(ctx context.Context, rehearsal bool) (tables.Transaction, error) {
	return c.Start(ctx, rehearsal)
}

// afresh calls do with a new piece of work.
func afresh[T any](ctx context.Context, c *OnRef, do func(*Work) (T, error)) (none T, err error) {
	w, err := c.Start(ctx, false)
	if err != nil {
		return none, err
	}
	return do(w)
}

func (c *OnRef) Look(ctx context.Context, id backend.CollectionID) (t *tables.Table, shared *tables.Shared, err error) {
	err = tables.Retry(ctx, string(id), func() error {
		w, err := c.Start(ctx, false)
		if err == nil {
			t, shared, err = w.Look(ctx, id)
		}
		return err
	})
	return t, shared, err
}

func (c *OnRef) Load(ctx context.Context, id backend.CollectionID) (*tables.Table, error) {
	t, _, err := c.Look(ctx, id)
	return t, err
}

func (c *OnRef) List(ctx context.Context) ([]backend.CollectionID, error) {
	return afresh(ctx, c, func(w *Work) ([]backend.CollectionID, error) { return w.List(ctx) })
}

func (c *OnRef) Files(ctx context.Context, id backend.CollectionID) (store.Store, error) {
	return afresh(ctx, c, func(w *Work) (store.Store, error) { return w.Files(ctx, id) })
}

func (c *OnRef) Draft(ctx context.Context, id backend.CollectionID, schema *iceberg.Schema) (*tables.Table, error) {
	return afresh(ctx, c, func(w *Work) (*tables.Table, error) { return w.Draft(ctx, id, schema) })
}

func (c *OnRef) Everywhere(ctx context.Context) (ids []backend.CollectionID, err error) {
	all, err := sharednote.All(ctx, &c.Graph.View)
	for id, b := range all {
		if len(b.Issued.Kept()) > 0 {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (c *OnRef) Others(ctx context.Context, t *tables.Table) (*tables.Others, error) {
	return t.Shared.Reader.Others(ctx, t)
}

func (c *OnRef) Commit(
	ctx context.Context, base *tables.Table, note string, updates []table.Update,
) (*tables.Table, error) {
	tx := base.Shared.Reader
	next, err := tx.Commit(ctx, base, note, updates)
	return next, conclude(ctx, tx, err)
}

func (c *OnRef) Import(ctx context.Context, base *tables.Table, files store.Store, metadata []byte) error {
	tx := base.Shared.Reader
	return conclude(ctx, tx, tx.Import(ctx, base, files, metadata))
}

// conclude finishes a transaction whose staging ended with err.
func conclude(ctx context.Context, tx tables.Transaction, err error) error {
	err = notCommitted(err)
	if err == nil {
		err = tx.Finish(ctx)
	}
	if errors.Is(err, tables.ErrNotCommitted) {
		tx.Abandon(ctx)
	}
	return err
}

// Together commits all that do stages on the branch, or nothing, as request.Together does.
func (c *OnRef) Together(ctx context.Context, rehearsal bool, do func(*Work, *merge.Stage) error) error {
	// The graph would refuse the commit, but hooks run before that, and uploads run even without one.
	if err := rights.Check(ctx, c.spec.Name); err != nil {
		return err
	}
	var w *Work
	begin := func(ctx context.Context, rehearsal bool) (_ tables.Transaction, err error) {
		w, err = c.Start(ctx, rehearsal)
		return w, err
	}
	return request.Together(ctx, c.Main.OnRef(c), begin, rehearsal, func(s *merge.Stage) error { return do(w, s) })
}

// OnBranch returns the head of a branch.
func (r *Repo) OnBranch(ctx context.Context, name string) (*OnRef, error) {
	spec, err := graph.ParseSpec(name)
	if err != nil {
		return nil, err
	}
	if !spec.IsHead() {
		return nil, graph.ReadOnly(name)
	}
	_, err = r.Graph.Branch(ctx, name)
	if err != nil {
		return nil, err
	}
	return r.onRef(name)
}
