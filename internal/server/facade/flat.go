package facade

import (
	"context"
	"errors"
	"iter"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/rights"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/collection/announce"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/graph"
)

// Flat serves the iceberg backend, whose one line of history is called main.
func Flat(ws *workspace.Workspace) (*Catalog, error) {
	directory, able := ws.Tables.(tables.Directory)
	if !able {
		return nil, fault.Errorf(backend.ErrUnsupported,
			"this catalog's tables are in a team catalog, which engines can use directly; point them at that")
	}
	c := &Catalog{Main: ws, Warehouse: directory.Warehouse()}
	c.At = func(_ context.Context, ref string) (Line, error) {
		if ref != "" && ref != "-" && ref != backend.DefaultBranch {
			return nil, graph.Errorf(graph.RefNotFound,
				"the iceberg backend has only the branch %s, and not %.80q; 'portolan migrate' gives the catalog branches",
				backend.DefaultBranch, ref)
		}
		return &flatLine{ws, directory, map[graph.Key]*graph.Content{}}, nil
	}
	c.pointer = func(ctx context.Context, id backend.CollectionID) (string, error) {
		content, err := directory.Content(ctx, tables.KeyOf(id))
		if !content.Is(graph.Table) {
			return "", err
		}
		return content.Metadata, err
	}
	c.pointers = func(ctx context.Context) (map[backend.CollectionID]string, error) {
		entries, err := directory.Entries(ctx, graph.KeyOf(tables.Name))
		pointers := map[backend.CollectionID]string{}
		for _, entry := range entries {
			id, ours := tables.CollectionAt(entry.Key)
			if ours && entry.Content.Is(graph.Table) {
				pointers[id] = entry.Content.Metadata
			}
		}
		return pointers, err
	}
	return c, nil
}

type flatLine struct {
	ws        *workspace.Workspace
	directory tables.Directory
	read      map[graph.Key]*graph.Content
}

func (l *flatLine) Ref() graph.Ref {
	return graph.Ref{Type: backend.Branch, Name: backend.DefaultBranch}
}

func (l *flatLine) Writable(ctx context.Context) error {
	return rights.Check(ctx, backend.DefaultBranch)
}

func (l *flatLine) Content(ctx context.Context, key graph.Key) (c *graph.Content, err error) {
	c, known := l.read[key]
	if !known {
		c, err = l.directory.Content(ctx, key)
		if err == nil {
			l.read[key] = c
		}
	}
	return c, err
}

func (l *flatLine) Table(ctx context.Context, key graph.Key, _ admit.Writer) (*tables.Table, error) {
	t, err := l.table(ctx, key, l.read[key])
	if err != nil || t == nil || !hasVersions(t) {
		return t, err
	}
	return t, tables.OpenStore(l.ws.OpenStore).Fence(ctx, t)
}

// hasVersions takes a table that cannot be read as a collection to have some.
func hasVersions(t *tables.Table) bool {
	h, err := state.Of(t.ID, t)
	return err != nil || len(h.Ledger) > 0
}

func (l *flatLine) table(ctx context.Context, key graph.Key, c *graph.Content) (t *tables.Table, err error) {
	if !c.Is(graph.Table) {
		return nil, nil
	}
	t = &tables.Table{MetadataLocation: c.Metadata}
	t.ID, _ = tables.CollectionAt(key)
	t.Metadata, err = tables.OpenStore(l.ws.OpenStore).Metadata(ctx, c.Metadata)
	if err != nil {
		return nil, err
	}
	t.Files, err = l.ws.OpenStore(ctx, fence.Folder(t.Metadata))
	return t, err
}

func (l *flatLine) Children(ctx context.Context, namespace, from graph.Key) iter.Seq2[graph.Entry, error] {
	return func(yield func(graph.Entry, error) bool) {
		entries, err := l.directory.Entries(ctx, namespace)
		if err != nil {
			yield(graph.Entry{}, err)
			return
		}
		for _, entry := range entries {
			if entry.Key >= from && entry.Key != namespace && entry.Key.Parent() == namespace && !yield(entry, nil) {
				return
			}
		}
	}
}

func (l *flatLine) Commit(ctx context.Context, _ graph.Meta, writer admit.Writer, operations []graph.Operation) error {
	if err := l.Writable(ctx); err != nil {
		return err
	}
	var changes []graph.Change
	var released []backend.CollectionID
	for _, op := range operations {
		change, releases, err := l.judge(ctx, op, writer)
		if err != nil {
			return err
		}
		if releases {
			id, _ := tables.CollectionAt(op.Key)
			released = append(released, id)
		}
		changes = append(changes, change)
	}
	if err := l.directory.Apply(ctx, changes); err != nil {
		return err
	}
	var failures error // One that cannot be announced does not hold up the others.
	for _, id := range released {
		failures = errors.Join(failures, announce.Current(ctx, l.ws, id))
	}
	return failures
}

// judge returns the change that an operation makes, if that is allowed, and whether it changes what is released.
func (l *flatLine) judge(ctx context.Context, op graph.Operation, writer admit.Writer,
) (change graph.Change, releases bool, _ error) {
	from, err := l.Content(ctx, op.Key)
	if err != nil {
		return change, false, err
	}
	change = graph.Change{Key: op.Key, From: from, To: op.Content}
	if op.Action == graph.Unchanged {
		change.To = from
	}
	if err := l.checkNamespaces(ctx, change); err != nil {
		return change, false, err
	}
	_, ours := tables.CollectionAt(op.Key)
	isTable := from.Is(graph.Table) || change.To.Is(graph.Table)
	if !ours || !isTable || op.Action == graph.Unchanged {
		return change, false, nil
	}
	a, err := l.admit(ctx, change, writer)
	return change, a.Released, err
}

func (l *flatLine) admit(ctx context.Context, c graph.Change, writer admit.Writer) (none admit.Admission, err error) {
	old, err := l.table(ctx, c.Key, c.From)
	if err != nil {
		return none, err
	}
	next, err := l.table(ctx, c.Key, c.To)
	if err != nil {
		return none, err
	}
	a, err := admit.Table(old, next, writer)
	if err != nil {
		return none, err
	}
	if err := a.PassGates(ctx, l.ws); err != nil {
		return none, err
	}
	return a, a.Claim(ctx, l.ws)
}

// checkNamespaces keeps the rules that a commit graph keeps by itself.
func (l *flatLine) checkNamespaces(ctx context.Context, c graph.Change) error {
	if c.From.Is(graph.Namespace) && c.To == nil {
		for _, err := range l.Children(ctx, c.Key, "") {
			if err != nil {
				return err
			}
			return graph.Refuse([]graph.Conflict{graph.ConflictOf(graph.NamespaceNotEmpty, c.Key)})
		}
	}
	if c.From != nil || c.Key.Parent() == "" {
		return nil
	}
	parent, err := l.Content(ctx, c.Key.Parent())
	if err == nil && !parent.Is(graph.Namespace) {
		err = graph.Refuse([]graph.Conflict{graph.ConflictOf(graph.NamespaceAbsent, c.Key.Parent())})
	}
	return err
}
