package facade

import (
	"context"
	"errors"
	"iter"

	"portolan/backend"
	"portolan/internal/base/rights"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/clients"
	"portolan/internal/repo/sharednote"
)

// Branched serves the nessie backend.
func Branched(r *repo.Repo) *Catalog {
	c := &Catalog{Main: r.Main, Warehouse: r.Warehouse(), Repo: r}
	c.At = func(ctx context.Context, ref string) (Line, error) {
		at, err := r.Graph.Resolve(ctx, ref)
		spec, _ := graph.ParseSpec(ref)
		return &commitLine{r, at, spec}, err
	}
	c.pointer = func(ctx context.Context, id backend.CollectionID) (string, error) {
		note, err := sharednote.Read(ctx, &r.Graph.View, id)
		return note.Trunk, err
	}
	c.pointers = func(ctx context.Context) (map[backend.CollectionID]string, error) {
		notes, err := sharednote.All(ctx, &r.Graph.View)
		pointers := map[backend.CollectionID]string{}
		for id, note := range notes {
			if note.Trunk != "" {
				pointers[id] = note.Trunk
			}
		}
		return pointers, err
	}
	return c
}

// commitLine is a Line of the nessie backend.
type commitLine struct {
	repo *repo.Repo
	at   graph.Ref
	spec graph.Spec
}

func (l *commitLine) Ref() graph.Ref { return l.at }

func (l *commitLine) Writable(ctx context.Context) error {
	if err := l.spec.CheckWritable(l.at); err != nil {
		return err
	}
	return rights.Check(ctx, l.at.Name)
}

func (l *commitLine) Content(ctx context.Context, key graph.Key) (*graph.Content, error) {
	c, err := l.repo.Graph.Get(ctx, l.at.Hash, key)
	if c.Is(graph.SQLView) { // A table is checked when it is read.
		return l.repo.Content(ctx, l.at, key)
	}
	if c != nil && c.Metadata != "" {
		c.Metadata = l.repo.Absolute(c.Metadata)
	}
	return c, err
}

func (l *commitLine) Table(ctx context.Context, key graph.Key, writer admit.Writer) (*tables.Table, error) {
	c, err := l.repo.Graph.Get(ctx, l.at.Hash, key)
	if err != nil {
		return nil, err
	}
	t, err := l.repo.Table(ctx, l.at, key, c)
	if err == nil && t.Shared != nil {
		t.Metadata, err = admit.WithFields(t, t.Shared.Fields, writer)
	}
	return t, err
}

func (l *commitLine) Children(ctx context.Context, namespace, from graph.Key) iter.Seq2[graph.Entry, error] {
	return func(yield func(graph.Entry, error) bool) {
		for next := max(from, namespace.Next()); next != ""; {
			start := next
			next = ""
			for entry, err := range l.repo.Graph.Entries(ctx, l.at.Hash, start) {
				if err == nil && !entry.Key.Within(namespace) {
					return
				}
				if err == nil && entry.Key.Parent() != namespace {
					next = entry.Key.Parent().Past() // That skips all that lies deeper.
					break
				}
				if !yield(entry, err) {
					return
				}
			}
		}
	}
}

func (l *commitLine) Commit(
	ctx context.Context, meta graph.Meta, writer admit.Writer, operations []graph.Operation,
) error {
	if err := l.Writable(ctx); err != nil {
		return err
	}
	_, _, err := clients.Record(ctx, l.repo, clients.Request{
		Branch: l.at.Name, Seen: l.at.Hash, Meta: meta, Operations: operations, Writer: writer,
	})
	// A commit that is no longer in the branch's history is reported as not found.
	if !errors.Is(err, backend.ErrPostAdd) && (graph.IsOutdated(err) || graph.HasCode(err, graph.RefNotFound)) {
		return tables.ErrRace
	}
	return err
}
