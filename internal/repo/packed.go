package repo

import (
	"context"

	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/owner"
	"portolan/internal/graph"
	"portolan/internal/graph/kv"
	"portolan/internal/graph/kv/packs"
)

// idNote has a random name for a graph in packs, under which it claims the folders of its tables.
const idNote = "id"

// openPacks makes a medium the store of the graph.
func (r *Repo) openPacks(medium packs.Medium) {
	r.store, r.server = packs.Open(medium, r.path(layout.GraphCache)), medium.String()
	r.Main.Identify = r.identify
}

// connectPacks is openPacks for DynamoDB or MongoDB.
func (r *Repo) connectPacks(ctx context.Context, uri string) error {
	medium, err := packs.Connect(ctx, uri, r.Main.Config.Iceberg())
	if err == nil {
		r.openPacks(medium)
	}
	return err
}

// identify returns the graph as the owner of folders. One that has no ID yet is given one if create is set.
func (r *Repo) identify(ctx context.Context, create bool) (owner.Database, error) {
	d := owner.Database{Address: r.server}
	err := r.Graph.Note(kv.Recent(ctx), idNote, &d.ID) // An ID never changes.
	if err != nil || d.ID != "" {
		return d, err
	}
	if !create {
		err = r.Graph.Note(ctx, idNote, &d.ID)
		return d, err
	}
	err = r.Update(ctx, func(tx *graph.Tx) error {
		d.ID = durable.Token()
		if err := tx.Note(ctx, idNote, &d.ID); err != nil {
			return err
		}
		return tx.SetNote(idNote, d.ID)
	})
	return d, err
}
