package tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
)

// OpenService opens a catalog that is a service, for the catalog whose folder is root.
type OpenService func(
	ctx context.Context, root, warehouse string, properties map[string]string, openStore OpenStore,
) (Catalog, error)

var services = map[string]OpenService{}

// RegisterService lets Open reach a kind of catalog. Packages hosted, hive and nessie call it when they are
// imported. They are kept apart because their clients take seconds to link, which most tests can do without.
func RegisterService(kind string, open OpenService) { services[kind] = open }

// Open opens the catalog that Iceberg properties describe. With none it is the embedded one in root, whose
// database is made by the first commit. If that folder has been moved or copied, its tables are relocated
// unless readOnly is set, and moved lists them.
func Open(
	ctx context.Context, root string, properties map[string]string, readOnly bool, openStore OpenStore,
) (_ Catalog, moved []backend.CollectionID, err error) {
	p, err := Locate(root, properties)
	switch {
	case err != nil:
		return nil, nil, err
	case p.Kind != "sql":
		c, err := openService(ctx, root, p, properties, openStore)
		return c, nil, err
	case p.Documents != "":
		return nil, nil, fault.Errorf(backend.ErrUnsupported, "only the nessie backend can use DynamoDB or MongoDB; "+
			"in a new folder, run 'portolan init --backend nessie' or 'portolan clone URL --backend nessie'")
	}
	db, err := openDatabase(p)
	if err != nil {
		return nil, nil, err
	}
	c := &sqlCatalog{Pointed: NewPointed(db, cmp.Or(p.Warehouse, OwnWarehouse(root)), openStore), db: db}
	if p.SQLite != filepath.Join(root, layout.Database) {
		return c, nil, nil
	}
	c.followFolder(root)
	if readOnly {
		return c, nil, nil
	}
	moved, err = c.relocateAll(ctx)
	if err != nil {
		return nil, nil, errors.Join(err, c.Close())
	}
	return c, moved, nil
}

func openService(
	ctx context.Context, root string, p Place, properties map[string]string, openStore OpenStore,
) (Catalog, error) {
	open := services[p.Kind]
	switch {
	case p.Kind != "rest" && p.Warehouse == "":
		return nil, errNoWarehouse
	case open == nil:
		return nil, fmt.Errorf("this program does not import the client of %s catalogs", p.Kind)
	}
	return open(ctx, root, p.Warehouse, properties, openStore)
}
