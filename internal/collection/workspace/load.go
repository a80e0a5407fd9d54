package workspace

import (
	"context"
	"io/fs"
	"os"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
)

// Loader reads a collection's head. The workspace's Load methods are such.
type Loader func(context.Context, backend.CollectionID) (*state.Head, error)

// Load reads a collection's head. A collection that does not exist has an empty one.
func (w *Workspace) Load(ctx context.Context, id backend.CollectionID) (*state.Head, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	if w.Ref != nil {
		t, shared, err := w.Ref.Look(ctx, id)
		if err != nil {
			return nil, err
		}
		return state.NewHead(id, t, shared)
	}
	t, err := w.Tables.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	return state.Of(id, t)
}

// LoadKept is Load for a collection that must have a kept version.
func (w *Workspace) LoadKept(ctx context.Context, id backend.CollectionID) (*state.Head, error) {
	h, err := w.Load(ctx, id)
	if err == nil && h.Latest() == nil {
		return nil, w.NotFound(ctx, h)
	}
	return h, err
}

// LoadIssued is Load for a collection that must have had a version.
func (w *Workspace) LoadIssued(ctx context.Context, id backend.CollectionID) (*state.Head, error) {
	h, err := w.Load(ctx, id)
	if err == nil && len(h.Ledger) == 0 {
		return nil, w.NotFound(ctx, h)
	}
	return h, err
}

// NotFound returns the error that says why a head has no kept version.
func (w *Workspace) NotFound(ctx context.Context, h *state.Head) error {
	if h.Unreleased() {
		return fault.Errorf(backend.ErrNotFound,
			"%s has no version yet, but an engine has written to its table; 'portolan release %[1]s' gives it one", h.ID)
	}
	n := len(h.Ledger)
	if n > 0 && h.Ledger[n-1].State == ledger.Purged {
		last := h.Ledger[n-1]
		return fault.Errorf(backend.ErrNotFound,
			"every version of %s is gone; the last, %s, was purged (%s)", h.ID, last.Version, last.Reason)
	}
	if h.Shared != nil && len(h.Shared.Issued.Kept()) > 0 {
		return fault.Errorf(backend.ErrNotFound,
			"collection %q was not found at this ref, but another has it; 'portolan branch' lists them", h.ID)
	}
	known, err := w.Collections(ctx)
	if err != nil {
		return err
	}
	return fault.Errorf(backend.ErrNotFound, "%s", words.UnknownCollection(h.ID, known))
}

// Collections returns the collections at the workspace's ref, sorted.
func (w *Workspace) Collections(ctx context.Context) ([]backend.CollectionID, error) {
	ids, err := w.Tables.List(ctx)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		w.warnOfLostTables()
	}
	slices.Sort(ids)
	return ids, nil
}

// warnOfLostTables is for a database that lists no table. It may have been deleted and made anew.
func (w *Workspace) warnOfLostTables() {
	kind, uri := w.Tables.Describe()
	if kind != "sql" || uri != "" {
		return
	}
	warehouse := w.Path(layout.Warehouse)
	lost, _ := fs.Glob(os.DirFS(warehouse), tables.Name+"/*/metadata/*.metadata.json")
	if len(lost) > 0 {
		w.Warnf("%s has tables that the database does not list; restore %s from a backup, or clone the remote",
			warehouse, layout.Database)
	}
}

// Issued returns the collections that have, or had, a version on the default branch.
func (f *Folder) Issued(ctx context.Context) ([]backend.CollectionID, error) {
	ids, err := f.Main.Collections(ctx)
	return slices.DeleteFunc(ids, func(id backend.CollectionID) bool {
		h, err := f.Main.Load(ctx, id) // A failure is for whoever uses the collection to report.
		return err == nil && len(h.Ledger) == 0
	}), err
}

// Everywhere returns the collections that have, or had, a version on any ref.
func (w *Workspace) Everywhere(ctx context.Context) ([]backend.CollectionID, error) {
	ids, err := w.Issued(ctx)
	if err != nil || w.Ref == nil {
		return ids, err
	}
	more, err := w.Ref.Everywhere(ctx)
	ids = append(ids, more...)
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// Others returns what the other refs need of a collection, which is nothing if there are none.
func (w *Workspace) Others(ctx context.Context, h *state.Head) (*tables.Others, error) {
	if h.Shared == nil {
		return new(tables.Others), nil
	}
	return w.Ref.Others(ctx, &tables.Table{ID: h.ID, Shared: h.Shared})
}

// EveryHead returns h, and then the collection as the other refs have it.
func (w *Workspace) EveryHead(ctx context.Context, h *state.Head) ([]*state.Head, error) {
	others, err := w.Others(ctx, h)
	if err != nil {
		return nil, err
	}
	heads := []*state.Head{h}
	for _, t := range others.Tables {
		other, err := state.Of(h.ID, t)
		if err != nil {
			return nil, err
		}
		heads = append(heads, other)
	}
	return heads, nil
}

// Release returns a kept version with what it holds.
func (w *Workspace) Release(ctx context.Context, h *state.Head, entry ledger.Entry) (backend.Release, error) {
	v, err := h.Version(ctx, entry)
	if err != nil {
		return backend.Release{}, err
	}
	s := h.Snapshots[entry.Snapshot]
	r, err := w.Record(ctx, h, s)
	if err != nil {
		return backend.Release{}, err
	}
	release := r.Release(v)
	release.Schema = state.FingerprintOf(s)
	release.Table.Iceberg = w.Describe(h)
	return release, nil
}

// Numbered is Release for a version's number, or for the current version if that is empty.
func (w *Workspace) Numbered(ctx context.Context, h *state.Head, number string) (backend.Release, error) {
	entry, err := h.Find(number)
	if err != nil {
		return backend.Release{}, err
	}
	return w.Release(ctx, h, entry)
}
