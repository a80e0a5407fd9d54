package tables

import (
	"context"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/graph"
)

// sqlCatalog is an Iceberg SQL catalog.
type sqlCatalog struct {
	*Pointed
	connect connector
	close   func() error
	uri     string // The URI has no credentials, and is empty for a local file.
	// relocating is the file that is locked while a table of a moved folder is relocated.
	relocating string
}

func newSQL(connect connector, close func() error, warehouse string, openStore OpenStore) *sqlCatalog {
	return &sqlCatalog{Pointed: NewPointed(connect, warehouse, openStore), connect: connect, close: close}
}

func (c *sqlCatalog) Describe() (kind, uri string) { return "sql", c.uri }

func (c *sqlCatalog) Close() error { return c.close() }

func (c *sqlCatalog) List(ctx context.Context) ([]backend.CollectionID, error) {
	db, err := c.connect(ctx, false)
	if db == nil {
		return nil, err
	}
	all, err := db.all(ctx)
	return slices.Collect(maps.Keys(all)), err
}

// connector returns a database, or nil if it does not exist and create is false.
type connector func(ctx context.Context, create bool) (*pointers, error)

func (connect connector) Get(ctx context.Context, key graph.Key) (string, error) {
	db, err := connect(ctx, false)
	if db == nil {
		return "", err
	}
	return db.get(ctx, key)
}

func (connect connector) Swap(ctx context.Context, move Move) error {
	db, err := connect(ctx, true)
	if err != nil {
		return err
	}
	return db.swap(ctx, move.Key, move.From, move.To)
}
