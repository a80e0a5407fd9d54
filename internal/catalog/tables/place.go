package tables

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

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
	path, local := location.Path(p.Warehouse)
	if local && p.Warehouse != "" && p.Kind != "rest" {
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

// PublicURI returns a server's address without what logs in to it.
func PublicURI(uri string) string {
	u, err := url.Parse(uri)
	if err != nil {
		return strings.SplitAfter(uri, "://")[0]
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

var errNoWarehouse = fault.Errorf(backend.ErrInvalid,
	"a shared Iceberg catalog needs a place for its files; set iceberg.warehouse, such as s3://bucket/warehouse")
