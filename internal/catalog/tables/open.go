package tables

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/base/secret"
	"portolan/internal/config"
)

// Place is where Iceberg properties, as PyIceberg reads them, say that a catalog is.
type Place struct {
	Kind      string // Kind is one of config.CatalogTypes.
	Postgres  string // Postgres is the URI of a PostgreSQL database, or empty.
	Documents string // Documents is the URI of a DynamoDB table or a MongoDB database, or empty.
	SQLite    string // SQLite is the file of a SQLite database, or empty.
	Warehouse string // Warehouse is empty if none is set.
}

// Server names a PostgreSQL database without its credentials.
func (p Place) Server() string {
	return strings.Replace(PublicURI(p.Postgres), "postgres:", "postgresql:", 1)
}

// impliedKinds has the kind of catalog that a scheme stands for if no type is given.
var impliedKinds = map[string]string{"http": "rest", "https": "rest", "thrift": "hive"}

// Locate reads the properties of the catalog whose folder is root.
func Locate(root string, properties map[string]string) (Place, error) {
	uri := properties["uri"]
	scheme, rest, _ := strings.Cut(uri, "://")
	scheme, _, _ = strings.Cut(scheme, "+") // SQLAlchemy names its driver after a plus.
	p := Place{Warehouse: properties["warehouse"]}
	p.Kind = cmp.Or(strings.ToLower(properties["type"]), impliedKinds[scheme], "sql")
	if path, local := location.Path(p.Warehouse); local && p.Warehouse != "" && p.Kind != "rest" {
		p.Warehouse = location.FromPath(resolve(root, path))
	}
	switch {
	case !slices.Contains(config.CatalogTypes, p.Kind):
		return p, fault.Errorf(backend.ErrUnsupported,
			"the Iceberg catalog's type is %q; Portolan works with %s", p.Kind, strings.Join(config.CatalogTypes, ", "))
	case p.Kind != "sql":
	case scheme == "postgres" || scheme == "postgresql":
		p.Postgres = "postgres://" + rest
		if p.Warehouse == "" {
			return p, errNoWarehouse
		}
		if _, err := url.Parse(p.Postgres); err != nil {
			// The parser's own message would quote the password.
			return p, fault.Errorf(backend.ErrInvalid,
				"the Iceberg catalog's uri is not a URL; percent-encode any special characters in its password")
		}
	case scheme == "dynamodb" || scheme == "mongodb":
		p.Documents = uri
		if p.Warehouse == "" {
			return p, errNoWarehouse
		}
	case uri == "":
		p.SQLite = filepath.Join(root, layout.Database)
	case scheme == "sqlite":
		p.SQLite = resolve(root, filepath.FromSlash(strings.TrimPrefix(rest, "/")))
	default:
		return p, fault.Errorf(backend.ErrUnsupported,
			"the Iceberg catalog's uri is %q; start it with sqlite:///, postgresql://, dynamodb://, mongodb://, "+
				"thrift:// or https://",
			secret.Mask(uri))
	}
	return p, nil
}

// OwnWarehouse returns the location of the warehouse in a catalog's folder.
func OwnWarehouse(root string) string {
	return location.FromPath(filepath.Join(root, layout.Warehouse))
}

// OpenService opens a catalog that is a service, for the catalog whose folder is root.
type OpenService func(
	ctx context.Context, root, warehouse string, properties map[string]string, openStore OpenStore,
) (Catalog, error)

var services = map[string]OpenService{}

// RegisterService lets Open reach a kind of catalog. Packages hosted, hive and nessie call it when they are
// imported. They are kept apart because their clients take seconds to link, which most tests can do without.
func RegisterService(kind string, open OpenService) { services[kind] = open }

// Open opens the catalog that Iceberg properties describe. With none it is the
// embedded one in root, and moved lists the tables that were relocated because that
// folder has been moved or copied, unless readOnly.
func Open(
	ctx context.Context, root string, properties map[string]string, readOnly bool, openStore OpenStore,
) (c Catalog, moved []backend.CollectionID, err error) {
	p, err := Locate(root, properties)
	if err != nil {
		return nil, nil, err
	}
	switch {
	case p.Kind != "sql" && p.Kind != "rest" && p.Warehouse == "":
		err = errNoWarehouse
	case services[p.Kind] != nil:
		c, err = services[p.Kind](ctx, root, p.Warehouse, properties, openStore)
	case p.Kind != "sql":
		err = fmt.Errorf("this program does not import the client of %s catalogs", p.Kind)
	case p.Documents != "":
		err = fault.Errorf(backend.ErrUnsupported, "only the nessie backend can use DynamoDB or MongoDB; "+
			"in a new folder, run 'portolan init --backend nessie' or 'portolan clone URL --backend nessie'")
	case p.Postgres != "":
		c, err = openPostgres(p, openStore)
	case p.SQLite == filepath.Join(root, layout.Database):
		return openEmbedded(ctx, root, p.Warehouse, readOnly, openStore)
	default:
		c = newSQLite(p.SQLite, cmp.Or(p.Warehouse, OwnWarehouse(root)), openStore)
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

var errNoWarehouse = fault.Errorf(backend.ErrInvalid,
	"a shared Iceberg catalog needs a place for its files; set iceberg.warehouse, such as s3://bucket/warehouse")

// PublicURI returns a server's address without what logs in to it.
func PublicURI(uri string) string {
	u, err := url.Parse(uri)
	if err != nil {
		return regexp.MustCompile(`://.*`).ReplaceAllString(uri, "://")
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func openPostgres(place Place, openStore OpenStore) (Catalog, error) {
	db, err := sql.Open("pgx", place.Postgres)
	if err != nil {
		return nil, err
	}
	p := &pointers{db: db, name: place.Server()}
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
	c := newSQL(connect, db.Close, place.Warehouse, openStore)
	c.uri = p.name
	return c, nil
}
