package repo

import (
	"cmp"
	"context"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
	"portolan/internal/review/diffpage"
)

// Difference is how two commits differ.
type Difference struct {
	Collections []CollectionDifference `json:"collections"`
	Keys        []KeyDifference        `json:"keys"` // These are the other tables, views and namespaces.
}

// CollectionDifference is how a collection's current version differs.
type CollectionDifference struct {
	Collection backend.CollectionID `json:"collection"`
	Change     string               `json:"change"`
	From       *string              `json:"from"` // From or To is null where the collection is absent.
	To         *string              `json:"to"`
	Unreleased bool                 `json:"unreleased"` // A side has an engine's writes, which are not compared.
	state.Difference
}

// Summary returns what a page says of a difference, beyond the features.
func (d CollectionDifference) Summary() diffpage.Summary {
	const absent = "(absent)"
	return diffpage.Summary{
		Collection: string(d.Collection), From: *cmp.Or(d.From, new(absent)), To: *cmp.Or(d.To, new(absent)),
		Breaking: d.Breaking, Reasons: d.Reasons, Schema: d.Schema, Assets: d.Assets,
	}
}

// KeyDifference is a key that differs.
type KeyDifference struct {
	Key    string     `json:"key"`
	Type   graph.Type `json:"type"`
	Change string     `json:"change"`
}

// KeyDifferenceOf describes a change to a key that is not a collection.
func KeyDifferenceOf(c graph.Change) KeyDifference {
	return KeyDifference{c.Key.String(), cmp.Or(c.To, c.From).Type, state.ChangeOf(c.From != nil, c.To != nil)}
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
	c, err := r.Graph.Get(ctx, at, tables.KeyOf(id))
	if err != nil || ReleaseOf(c) == 0 {
		return nil, err
	}
	return contents.Read(ctx, r.Main.OnRef(&OnRef{r, graph.Spec{Hash: at}}), id, "")
}

// Diff compares two commits.
func (r *Repo) Diff(ctx context.Context, from, to graph.Hash) (Difference, error) {
	d := Difference{Collections: []CollectionDifference{}, Keys: []KeyDifference{}}
	for c, err := range r.Graph.Diff(ctx, from, to, "") {
		switch {
		case err != nil:
			return d, err
		case c.IsImplied():
		case ReleaseOf(c.From) == 0 && ReleaseOf(c.To) == 0:
			d.Keys = append(d.Keys, KeyDifferenceOf(c))
		case !showsTheSame(c.From, c.To):
			id, _ := tables.CollectionAt(c.Key)
			changed, err := r.diffCollection(ctx, id, from, to)
			if err != nil {
				return d, err
			}
			d.Collections = append(d.Collections, changed)
		}
	}
	return d, nil
}

// showsTheSame reports whether two contents have the same rows and columns, as they do after a prune.
func showsTheSame(a, b *graph.Content) bool {
	return a != nil && b != nil && a.Release == b.Release && a.Snapshot == b.Snapshot && a.Schema == b.Schema
}

func (r *Repo) diffCollection(
	ctx context.Context, id backend.CollectionID, from, to graph.Hash,
) (CollectionDifference, error) {
	before, err := r.Contents(ctx, id, from)
	if err != nil {
		return CollectionDifference{}, err
	}
	defer before.Close()
	after, err := r.Contents(ctx, id, to)
	if err != nil {
		return CollectionDifference{}, err
	}
	defer after.Close()
	return DifferenceOf(id, before, after), nil
}
