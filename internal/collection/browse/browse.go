// Package browse opens a remote as a catalog that can only be read. It downloads what is asked about,
// and keeps nothing.
package browse

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/parallel"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/upstream"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
)

// Remote is the tables of a remote, as a [tables.Catalog].
type Remote struct {
	Store store.Store

	loaded sync.Map // It has each collection's table, so that one command sees one state of it.
}

// Load implements [tables.Catalog]. A collection that the remote lacks is an error.
func (r *Remote) Load(ctx context.Context, id backend.CollectionID) (*tables.Table, error) {
	known, loaded := r.loaded.Load(id)
	if loaded {
		return known.(*tables.Table), nil
	}
	t, err := upstream.Read(ctx, r.Store, id)
	if err != nil {
		return nil, err
	}
	r.loaded.Store(id, t.Table)
	return t.Table, nil
}

// List implements [tables.Catalog].
func (r *Remote) List(ctx context.Context) ([]backend.CollectionID, error) {
	ids, err := versionsfile.Collections(ctx, r.Store, false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Errorf(backend.ErrNotFound,
			"there is no catalog at %s (%w); check the address", r.Store.Location(""), err)
	}
	return ids, err
}

// Standing is how a collection stands on a remote.
type Standing struct {
	Current backend.Version // Current is zero if there is none.
	Retired *backend.Retirement
	Err     error
}

// Standings reads nothing but the versions.json of each collection.
func (r *Remote) Standings(ctx context.Context, ids []backend.CollectionID,
) (map[backend.CollectionID]*Standing, error) {
	const atOnce = 8
	all := map[backend.CollectionID]*Standing{}
	for _, id := range ids {
		all[id] = new(Standing)
	}
	err := parallel.Each(ctx, atOnce, ids, func(ctx context.Context, id backend.CollectionID) error {
		doc, err := versionsfile.Fetch(ctx, r.Store, id)
		if err != nil {
			all[id].Err = err
			return ctx.Err()
		}
		all[id].Retired = doc.Retired
		for _, v := range doc.Kept() {
			if v.Current {
				all[id].Current = v
			}
		}
		return nil
	})
	return all, err
}

// PinnedMetadata returns the location of the Iceberg metadata that has only one version.
func (r *Remote) PinnedMetadata(ctx context.Context, id backend.CollectionID, number string) (string, error) {
	key := id.Href(layout.VersionMetadata(number))
	_, err := store.Read(ctx, r.Store, key)
	return r.Store.Location(key), err
}

var errReadOnly = fault.Errorf(backend.ErrUnsupported,
	"a remote can only be read; 'portolan clone' makes a catalog of it")

// Draft implements [tables.Catalog].
func (*Remote) Draft(context.Context, backend.CollectionID, *iceberg.Schema) (*tables.Table, error) {
	return nil, errReadOnly
}

// Commit implements [tables.Catalog].
func (*Remote) Commit(context.Context, *tables.Table, string, []table.Update) (*tables.Table, error) {
	return nil, errReadOnly
}

// Import implements [tables.Catalog].
func (*Remote) Import(context.Context, *tables.Table, store.Store, []byte) error { return errReadOnly }

// Files implements [tables.Catalog].
func (*Remote) Files(context.Context, backend.CollectionID) (store.Store, error) {
	return nil, errReadOnly
}

// Describe implements [tables.Catalog].
func (*Remote) Describe() (kind, uri string) { return "static", "" }

// Close implements [tables.Catalog].
func (*Remote) Close() error { return nil }
