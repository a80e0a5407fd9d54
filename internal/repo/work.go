package repo

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
	"portolan/internal/repo/sharednote"
)

// Work is a view of one commit, with changes to collections staged on top of it.
type Work struct {
	*OnRef
	Head      graph.Ref
	Rehearsal bool

	States map[backend.CollectionID]*Staged
	// Record changes the graph. If it is nil, the staged collections are one commit.
	Record func(*graph.Tx) error

	moves   *int                    // If it is set, the count of the refs' moves must still be this.
	notes   []string                // These are the lines of the commit's message.
	written []func(context.Context) // Each deletes a metadata file that the work has written.
}

var _ tables.Transaction = (*Work)(nil)

// Staged is a collection as it was read, and as it is staged.
type Staged struct {
	Read     *graph.Content
	revision int
	unused   bool // No ref kept a version of it.

	Content *graph.Content
	Note    *sharednote.Note
	Table   *tables.Table // It is nil if there is none.
	files   store.Store   // This holds a rehearsal's writes, and is nil until it is needed.
	purges  ledger.Marks  // These are the purges of the staged table.
	Changed bool
}

// Peek returns a collection's state without reading its table.
func (w *Work) Peek(ctx context.Context, id backend.CollectionID) (s *Staged, err error) {
	s = w.States[id]
	if s != nil {
		return s, nil
	}
	s = new(Staged)
	s.Read, err = w.Graph.Get(ctx, w.Head.Hash, tables.KeyOf(id))
	if err != nil {
		return nil, err
	}
	s.Note, err = sharednote.Read(ctx, &w.Graph.View, id)
	if err != nil {
		return nil, err
	}
	s.Content = s.Read
	s.revision = s.Note.Revision
	s.unused = !slices.ContainsFunc(s.Note.Issued, ledger.Entry.Kept)
	w.States[id] = s
	return s, nil
}

// State returns a collection's state, with its table.
func (w *Work) State(ctx context.Context, id backend.CollectionID) (*Staged, error) {
	s, err := w.Peek(ctx, id)
	switch {
	case err != nil || s.Table != nil:
		return s, err
	case w.IsDefault() && s.Note.Trunk != "":
		s.Table, err = w.ReadTable(ctx, id, s.Note.Trunk, s.Note)
	default:
		s.Table, err = w.TableOf(ctx, id, s.Content, w.Head.Hash)
	}
	// The note is read after the ref, so the version may have been replaced and
	// pruned in between.
	if errors.Is(err, tables.ErrPruned) && w.spec.IsHead() {
		now, _ := w.Graph.Ref(ctx, w.Head.Name)
		if now != w.Head {
			return nil, tables.ErrRace
		}
	}
	if s.Table != nil {
		s.Table.Files = w.guarded(s, s.Table.Files)
	}
	return s, err
}

// TableOf reads a collection's table at any commit. It is nil if c is not a table.
func (w *Work) TableOf(
	ctx context.Context, id backend.CollectionID, c *graph.Content, at graph.Hash,
) (*tables.Table, error) {
	s, err := w.Peek(ctx, id)
	if err != nil || !c.Is(graph.Table) {
		return nil, err
	}
	if err := CheckKept(s.Note, id, c, at); err != nil {
		return nil, err
	}
	return w.ReadTable(ctx, id, c.Metadata, s.Note)
}

// guarded keeps a rehearsal from writing to a collection's folder.
func (w *Work) guarded(s *Staged, files store.Store) store.Store {
	if !w.Rehearsal {
		return files
	}
	if s.files == nil {
		s.files = &store.Overlay{Store: files}
	}
	return s.files
}

// Look implements tables.Transaction.
func (w *Work) Look(ctx context.Context, id backend.CollectionID) (*tables.Table, *tables.Shared, error) {
	s, err := w.State(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	shared := &tables.Shared{
		Issued: s.Note.Issued, Fields: s.Note.Fields, Sweeps: s.Note.Sweeps,
		Frozen: w.spec.CheckWritable(w.Head), Reader: w,
	}
	switch {
	case shared.Frozen != nil:
	case s.Content != nil && !s.Content.Is(graph.Table):
		shared.Frozen = fault.Errorf(backend.ErrInvalid,
			"%s is a namespace or a view, so it cannot be a collection too; choose another name", tables.KeyOf(id))
	case !w.IsDefault():
		shared.Branch = w.Head.Name
	}
	if s.Table == nil {
		return nil, shared, nil
	}
	t := *s.Table
	t.Shared = shared
	if !w.Rehearsal {
		shared.Frozen = cmp.Or(shared.Frozen, t.Frozen)
	}
	return &t, shared, nil
}

// Load implements tables.Transaction.
func (w *Work) Load(ctx context.Context, id backend.CollectionID) (*tables.Table, error) {
	t, _, err := w.Look(ctx, id)
	return t, err
}

// List also has, on the default branch, the collections whose versions are all withdrawn.
func (w *Work) List(ctx context.Context) ([]backend.CollectionID, error) {
	found := map[backend.CollectionID]bool{}
	for entry, err := range w.Graph.Entries(ctx, w.Head.Hash, Top) {
		if err != nil {
			return nil, err
		}
		if !entry.Key.Within(Top) {
			break
		}
		id, ours := tables.CollectionAt(entry.Key)
		if ours && entry.Content.Is(graph.Table) {
			found[id] = true
		}
	}
	if w.IsDefault() {
		all, err := sharednote.All(ctx, &w.Graph.View)
		if err != nil {
			return nil, err
		}
		for id, note := range all {
			found[id] = found[id] || note.Trunk != ""
		}
	}
	for id, s := range w.States {
		// What was read of a collection stands, or a writer would race with itself.
		found[id] = s.Content.Is(graph.Table) || (w.IsDefault() && s.Note.Trunk != "")
	}
	maps.DeleteFunc(found, func(_ backend.CollectionID, listed bool) bool { return !listed })
	return slices.Collect(maps.Keys(found)), nil
}

// Files implements tables.Transaction.
func (w *Work) Files(ctx context.Context, id backend.CollectionID) (store.Store, error) {
	s, err := w.Peek(ctx, id)
	if err != nil {
		return nil, err
	}
	files, err := w.Main.OpenStore(ctx, w.Folder(id, s.Note))
	return w.guarded(s, files), err
}
