package repo

import (
	"context"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
	"portolan/internal/repo/sharednote"
)

// Others implements tables.Ref.
func (w *Work) Others(ctx context.Context, t *tables.Table) (*tables.Others, error) {
	return w.OthersOf(ctx, t.ID)
}

// OthersOf finds what the refs hold of a collection. A tag pins its current version.
// A branch pins that too, its pre-releases, and the version at its merge base.
func (w *Work) OthersOf(ctx context.Context, id backend.CollectionID) (*tables.Others, error) {
	s, err := w.Peek(ctx, id)
	if err != nil {
		return nil, err
	}
	moves, err := countMoves(ctx, &w.Graph.View) // These are read before the refs, so that no move is missed.
	if err != nil {
		return nil, err
	}
	w.moves = &moves
	refs, err := w.Graph.Refs(ctx)
	if err != nil {
		return nil, err
	}
	h := holders{Holdings{w.Repo, id, s.Note, map[string]*tables.Table{}}, w.Head.Name, map[int64]string{}}
	main := refs[slices.IndexFunc(refs, graph.Ref.IsDefault)]
	for _, ref := range refs {
		if err := h.add(ctx, ref, main); err != nil {
			return nil, err
		}
	}
	if s.Note.Trunk != "" && !w.IsDefault() {
		if _, err := h.table(ctx, s.Note.Trunk); err != nil {
			return nil, err
		}
	}
	// Until gc retires them, the pre-releases of a deleted branch can be had again.
	if err := h.AddOrigins(ctx); err != nil {
		return nil, err
	}
	return &tables.Others{Pins: h.pins, Tables: slices.Collect(maps.Values(h.Read))}, nil
}

// holders finds who holds which versions, on every ref but one.
type holders struct {
	Holdings
	except string
	pins   map[int64]string
}

// Holdings are the tables of one collection that have been read, each once.
type Holdings struct {
	Repo *Repo
	ID   backend.CollectionID
	Note *sharednote.Note
	Read map[string]*tables.Table // The keys are metadata files.
}

func (h Holdings) table(ctx context.Context, stored string) (t *tables.Table, err error) {
	if h.Read[stored] == nil {
		h.Read[stored], err = h.Repo.ReadTable(ctx, h.ID, stored, h.Note)
	}
	return h.Read[stored], err
}

func (h holders) add(ctx context.Context, ref, main graph.Ref) error {
	if ref.Type == backend.Branch && !ref.IsDefault() {
		d, err := h.Repo.Graph.Diverge(ctx, ref.Hash, main.Hash)
		if err != nil {
			return err
		}
		base, err := h.Repo.Graph.Get(ctx, d.Base, tables.KeyOf(h.ID))
		if err != nil {
			return err
		}
		if base != nil {
			h.pins[base.Release] = "the " + ref.String()
		}
	}
	if ref.IsDefault() || ref.Name == h.except {
		return nil
	}
	c, err := h.Repo.Graph.Get(ctx, ref.Hash, tables.KeyOf(h.ID))
	if err != nil || !c.Is(graph.Table) {
		return err
	}
	h.pins[c.Release] = "the " + ref.String()
	t, err := h.table(ctx, c.Metadata)
	if err != nil || ref.Type != backend.Branch {
		return err
	}
	standing, err := state.Of(t.ID, t)
	if err != nil {
		return err
	}
	for _, e := range standing.Ledger.Kept() {
		if e.Branch != "" {
			h.pins[e.Snapshot] = "the " + ref.String()
		}
	}
	return nil
}

// AddOrigins reads tables until every kept pre-release is in one of them.
func (h Holdings) AddOrigins(ctx context.Context) error {
	for _, e := range slices.Backward(h.Note.Issued) {
		origin := h.Note.Origins[e.Snapshot]
		has := func(t *tables.Table) bool { return t.Metadata.SnapshotByID(e.Snapshot) != nil }
		if origin == "" || slices.ContainsFunc(slices.Collect(maps.Values(h.Read)), has) {
			continue
		}
		if _, err := h.table(ctx, origin); err != nil {
			return err
		}
	}
	return nil
}
