package repo

import (
	"cmp"
	"context"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/rights"
	"portolan/internal/catalog/owner"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
	"portolan/internal/graph/graphstore/packs"
)

// idNote has a random name for a graph in packs, under which it claims the folders of its tables.
const idNote = "id"

// connectStore chooses the store of the graph by the settings.
func (r *Repo) connectStore(ctx context.Context, place tables.Place) (err error) {
	switch {
	case r.Main.Config.TeamAddress() != "":
		return r.connectTeam(ctx)
	case place.Kind != "sql":
		return fault.Errorf(backend.ErrUnsupported,
			"the nessie backend keeps its commits in a database of its own, and not in a %s catalog; "+
				"unset iceberg.type and iceberg.uri, or clone the remote with --backend nessie", place.Kind)
	case place.Postgres != "":
		r.server = place.Server()
		r.store, err = graphstore.Postgres(place.Postgres, r.server)
	case place.Documents != "":
		medium, err := packs.Connect(ctx, place.Documents, r.Main.Config.Iceberg())
		if err != nil {
			return err
		}
		r.openPacks(medium)
	default:
		r.store = graphstore.SQLite(r.Main.Path(layout.Graph))
	}
	return err
}

// openPacks makes a medium the store of the graph.
func (r *Repo) openPacks(medium packs.Medium) {
	r.store, r.server = packs.Open(medium, r.Main.Path(layout.GraphCache)), medium.String()
	r.Main.Identify = r.identify
}

// identify returns the graph as the owner of folders. One that has no ID yet is given one if create is set.
func (r *Repo) identify(ctx context.Context, create bool) (owner.Database, error) {
	d := owner.Database{Address: r.server}
	err := r.Graph.Note(graphstore.Recent(ctx), idNote, &d.ID) // An ID never changes.
	if err != nil || d.ID != "" {
		return d, err
	}
	if !create {
		err = r.Graph.Note(ctx, idNote, &d.ID)
		return d, err
	}
	// The ID changes no ref, so a caller who may write only to branches can bring it about too.
	ctx = rights.As(ctx, rights.Caller{Refs: []string{rights.Everything}})
	err = r.Update(ctx, func(tx *graph.Tx) error {
		return graph.EditNote(ctx, tx, idNote, func(id string) string {
			d.ID = cmp.Or(id, durable.Token())
			return d.ID
		})
	})
	return d, err
}
