package tables

import (
	"cmp"
	"context"
	"database/sql"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver

	"portolan/backend"
	"portolan/internal/config"
	"portolan/internal/fault"
	"portolan/internal/layout"
	"portolan/internal/location"
	"portolan/internal/secret"
)

// Open opens the catalog that Iceberg properties describe, as PyIceberg reads them.
// With none it is the embedded one in root, and moved lists the tables that were
// relocated because that folder has been moved or copied, unless readOnly.
func Open(ctx context.Context, root string, properties map[string]string, readOnly bool, openStore OpenStore) (_ Catalog, moved []backend.CollectionID, err error) {
	uri, warehouse := properties["uri"], properties["warehouse"]
	scheme, rest, _ := strings.Cut(uri, "://")
	scheme, _, _ = strings.Cut(scheme, "+") // SQLAlchemy names its driver there
	kind := cmp.Or(strings.ToLower(properties["type"]), map[string]string{"http": "rest", "https": "rest"}[scheme], "sql")
	if path, local := location.Path(warehouse); local && warehouse != "" && kind != "rest" {
		warehouse = location.FromPath(resolve(root, path))
	}
	var c Catalog
	switch {
	case kind == "rest" || kind == "glue":
		c, err = openService(ctx, root, kind, properties, warehouse, openStore)
	case kind != "sql":
		err = fault.Errorf(backend.ErrUnsupported, "the Iceberg catalog's type is %q; Portolan works with sql, rest and glue", kind)
	case scheme == "postgres" || scheme == "postgresql":
		c, err = openPostgres("postgres://"+rest, warehouse, openStore)
	case uri == "":
		return openEmbedded(ctx, root, warehouse, readOnly, openStore)
	case scheme == "sqlite":
		file := resolve(root, filepath.FromSlash(strings.TrimPrefix(rest, "/")))
		if file == filepath.Join(root, layout.Database) {
			return openEmbedded(ctx, root, warehouse, readOnly, openStore)
		}
		c = newSQLite(file, cmp.Or(warehouse, location.FromPath(filepath.Join(root, layout.Warehouse))), openStore)
	default:
		err = fault.Errorf(backend.ErrUnsupported, "the Iceberg catalog's uri is %q; start it with sqlite:///, postgresql:// or https://", secret.Mask(uri))
	}
	return c, nil, err
}

func resolve(root, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	resolved, err := config.Resolve(path)
	if err != nil {
		return path
	}
	return resolved
}

var errNoWarehouse = fault.Errorf(backend.ErrInvalid, "a shared Iceberg catalog needs a place for its files; set iceberg.warehouse, such as s3://bucket/warehouse")

// publicURI returns a server's address without what logs in to it.
func publicURI(uri string) string {
	u, err := url.Parse(uri)
	if err != nil {
		return regexp.MustCompile(`://.*`).ReplaceAllString(uri, "://")
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func openPostgres(uri, warehouse string, openStore OpenStore) (Catalog, error) {
	if warehouse == "" {
		return nil, errNoWarehouse
	}
	if _, err := url.Parse(uri); err != nil { // its message would quote the password
		return nil, fault.Errorf(backend.ErrInvalid, "the Iceberg catalog's uri is not a URL; percent-encode any special characters in its password")
	}
	db, err := sql.Open("pgx", uri)
	if err != nil {
		return nil, err
	}
	p := &pointers{db: db, name: strings.Replace(publicURI(uri), "postgres:", "postgresql:", 1)}
	var mu sync.Mutex
	var ready bool
	connect := func(ctx context.Context, _ bool) (*pointers, error) {
		mu.Lock()
		defer mu.Unlock()
		if !ready {
			if err := p.ensureTables(ctx); err != nil {
				return nil, err
			}
			ready = true
		}
		return p, nil
	}
	return &sqlCatalog{connect: connect, close: db.Close, uri: p.name, warehouse: warehouse, openStore: openStore, rebase: unmoved}, nil
}

func unmoved(at string) string { return at }
