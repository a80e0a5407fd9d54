package repo

import (
	"cmp"
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
)

// Difference is how two commits differ.
type Difference struct {
	Collections []CollectionDifference `json:"collections"`
	Keys        []KeyDifference        `json:"keys"` // the other tables, views and namespaces
}

// CollectionDifference is how a collection's current version differs.
type CollectionDifference struct {
	Collection backend.CollectionID `json:"collection"`
	Change     string               `json:"change"`
	From       *string              `json:"from"` // null where it is absent
	To         *string              `json:"to"`
	Unreleased bool                 `json:"unreleased"` // a side has an engine's writes, which are not compared
	state.Difference
}

// KeyDifference is a key that differs.
type KeyDifference struct {
	Key    string     `json:"key"`
	Type   graph.Type `json:"type"`
	Change string     `json:"change"`
}

// DifferenceOf compares two versions of a collection. Either may be nil.
func DifferenceOf(id backend.CollectionID, from, to *contents.Version) CollectionDifference {
	d := CollectionDifference{
		Collection: id, Change: state.ChangeOf(from != nil, to != nil), Difference: contents.Compare(from, to),
	}
	if from != nil {
		d.From, d.Unreleased = &from.Number, from.Unreleased
	}
	if to != nil {
		d.To, d.Unreleased = &to.Number, d.Unreleased || to.Unreleased
	}
	return d
}

// Contents returns a collection's current version at a commit, or nil if it has none.
func (r *Repo) Contents(ctx context.Context, id backend.CollectionID, at graph.Hash) (*contents.Version, error) {
	if c, err := r.Graph.Get(ctx, at, tables.KeyOf(id)); err != nil || ReleaseOf(c) == 0 {
		return nil, err
	}
	return contents.Read(ctx, r.Main.OnRef(&OnRef{r, graph.Spec{Hash: at}}), id, "")
}

// Diff compares two commits.
func (r *Repo) Diff(ctx context.Context, from, to graph.Hash) (Difference, error) {
	d := Difference{Collections: []CollectionDifference{}, Keys: []KeyDifference{}}
	for c, err := range r.Graph.Diff(ctx, from, to, "") {
		if err != nil {
			return d, err
		}
		if id, _ := tables.CollectionAt(c.Key); ReleaseOf(c.From) != 0 || ReleaseOf(c.To) != 0 {
			if c.From != nil && c.To != nil && c.From.Release == c.To.Release && c.From.Snapshot == c.To.Snapshot &&
				c.From.Schema == c.To.Schema {
				continue // such as after a prune
			}
			before, errBefore := r.Contents(ctx, id, from)
			after, errAfter := r.Contents(ctx, id, to)
			if err := errors.Join(errBefore, errAfter); err != nil {
				return d, err
			}
			d.Collections = append(d.Collections, DifferenceOf(id, before, after))
			before.Close()
			after.Close()
		} else if !c.IsImplied() {
			d.Keys = append(d.Keys, KeyDifference{
				c.Key.String(), cmp.Or(c.To, c.From).Type, state.ChangeOf(c.From != nil, c.To != nil),
			})
		}
	}
	return d, nil
}
