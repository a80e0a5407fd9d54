package tables

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/graph"
)

// sqlCatalog is an Iceberg SQL catalog.
type sqlCatalog struct {
	*Pointed
	db *database
	// relocating is the file that is locked while a table of a moved folder is relocated.
	relocating string
}

var (
	_ Mindful = (*sqlCatalog)(nil)
	_ Hosting = (*sqlCatalog)(nil)
)

func (c *sqlCatalog) Describe() (kind, uri string) {
	if c.db.file != "" {
		return "sql", ""
	}
	return "sql", c.db.name
}

func (c *sqlCatalog) Close() error { return c.db.db.Close() }

func (c *sqlCatalog) Warehouse() string { return strings.TrimSuffix(c.warehouse, "/") }

func (c *sqlCatalog) List(ctx context.Context) ([]backend.CollectionID, error) {
	all, err := c.db.collections(ctx)
	return slices.Collect(maps.Keys(all)), err
}

func (c *sqlCatalog) EnginesTables(ctx context.Context) (map[string]graph.Key, error) {
	entries, err := c.Entries(ctx, "")
	found := map[string]graph.Key{}
	for _, entry := range entries {
		if IsEngines(entry.Key, entry.Content) {
			found[entry.Content.Metadata] = entry.Key
		}
	}
	return found, err
}

// hasTypes reports whether the database can tell views from tables.
func (d *database) hasTypes(ctx context.Context) bool {
	_, err := d.query(ctx, `SELECT iceberg_type FROM iceberg_tables WHERE 1 = 0`)
	return err == nil
}

// addTypes upgrades the database as Java's catalog does, unless that has been done.
func (d *database) addTypes(ctx context.Context) error {
	if d.hasTypes(ctx) {
		return nil
	}
	err := d.exec(ctx, `ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)`)
	if err != nil && d.hasTypes(ctx) { // Another process was first.
		return nil
	}
	return err
}

// contents returns the tables and the views that a condition selects.
func (d *database) contents(ctx context.Context, where string, args ...any) (map[graph.Key]*graph.Content, error) {
	kind := `'TABLE'`
	if d.hasTypes(ctx) {
		kind = `COALESCE(iceberg_type, 'TABLE')`
	}
	rows, err := d.query(ctx, `SELECT table_namespace, table_name, `+kind+`, metadata_location
		FROM iceberg_tables WHERE `+where, args...)
	found := map[graph.Key]*graph.Content{}
	for _, r := range rows {
		key := graph.KeyOf(append(strings.Split(r[0], "."), r[1])...)
		found[key] = &graph.Content{Type: graph.Type("ICEBERG_" + r[2]), Metadata: r[3]}
	}
	return found, err
}

func (c *sqlCatalog) Entries(ctx context.Context, namespace graph.Key) (entries []graph.Entry, err error) {
	// This may select a little more than the namespace, which is left out below.
	const below = `catalog_name = $1 AND substr(%s, 1, length($2)) = $2`
	found, err := c.db.contents(ctx, fmt.Sprintf(below, "table_namespace"), Name, namespace.String())
	if err != nil {
		return nil, err
	}
	properties, err := c.db.query(ctx, `SELECT namespace, property_key, property_value
		FROM iceberg_namespace_properties WHERE `+fmt.Sprintf(below, "namespace"), Name, namespace.String())
	if err != nil {
		return nil, err
	}
	// A namespace also exists by holding something.
	addNamespaces := func(key graph.Key) {
		for ; key != "" && found[key] == nil; key = key.Parent() {
			found[key] = &graph.Content{Type: graph.Namespace, Properties: map[string]string{}}
		}
	}
	for _, key := range slices.Collect(maps.Keys(found)) {
		addNamespaces(key.Parent())
	}
	for _, r := range properties {
		key := graph.KeyOf(strings.Split(r[0], ".")...)
		addNamespaces(key)
		if r[1] != existsProperty && found[key].Is(graph.Namespace) {
			found[key].Properties[r[1]] = r[2]
		}
	}
	for _, key := range slices.Sorted(maps.Keys(found)) {
		if key.Within(namespace) {
			entries = append(entries, graph.Entry{Key: key, Content: found[key]})
		}
	}
	return entries, nil
}

func (c *sqlCatalog) Content(ctx context.Context, key graph.Key) (*graph.Content, error) {
	found, err := c.db.contents(ctx, thatRow, row(key)...)
	content := found[key]
	switch {
	case err != nil:
		return nil, err
	case content == nil:
		entries, err := c.Entries(ctx, key)
		if len(entries) == 0 || entries[0].Key != key {
			return nil, err
		}
		return entries[0].Content, err
	case c.rebase(content.Metadata) == content.Metadata:
		return content, nil
	case content.Type == graph.SQLView:
		// A view names no files.
		err = c.db.Swap(ctx, Move{Key: key, From: content.Metadata, To: c.rebase(content.Metadata)})
	default:
		err = c.relocate(ctx, key)
	}
	if err != nil && !errors.Is(err, ErrRace) {
		return nil, err
	}
	return c.Content(ctx, key)
}

func (c *sqlCatalog) Apply(ctx context.Context, changes []graph.Change) error {
	for _, change := range changes {
		namespace := change.Key.Parent()
		if change.To.Is(graph.Namespace) {
			namespace = change.Key
		}
		if strings.Contains(string(namespace), ".") {
			return graph.Errorf(graph.BadRequest,
				"the iceberg backend cannot keep a namespace with a dot in one of its parts, as %s has; choose another name",
				namespace)
		}
		if change.To.Is(graph.SQLView) {
			if err := c.db.addTypes(ctx); err != nil {
				return err
			}
		}
	}
	return c.db.apply(ctx, changes)
}
