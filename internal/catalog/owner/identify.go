package owner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/tables"
)

// Identify returns the SQL database at a place. One that has no ID yet is given one
// if create is set. Both backends get the same answer, so claims hold across a migration.
func Identify(ctx context.Context, place tables.Place, create bool) (Database, error) {
	if place.Postgres != "" {
		id, err := tables.PostgresID(ctx, place, create)
		return Database{ID: id, Address: place.Server()}, err
	}
	host, err := os.Hostname()
	if err != nil {
		return Database{}, err
	}
	d := Database{Address: "in " + filepath.Dir(place.SQLite) + " on " + host, Host: host, IDFile: place.SQLite + ".id"}
	id, err := os.ReadFile(d.IDFile)
	if errors.Is(err, fs.ErrNotExist) && create {
		id, err = makeID(ctx, d.IDFile)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Database{}, err
	}
	d.ID = string(id)
	return d, nil
}

func makeID(ctx context.Context, file string) ([]byte, error) {
	// The lock is beside the database, which several catalogs may share.
	unlock, err := durable.Lock(ctx, filepath.Join(filepath.Dir(file), filepath.Base(layout.Locks), "identity.lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	id, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		// Another process was first, unless the read failed.
		return id, err
	}
	id = []byte(durable.Token())
	return id, durable.Replace(file, id)
}
