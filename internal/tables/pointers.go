package tables

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"portolan/backend"
)

// pointers is the database of an Iceberg SQL catalog: one row per table, holding
// the location of its current metadata. The layout is that of PyIceberg and of
// Java's JdbcCatalog. No statement names iceberg_type, which older databases lack.
type pointers struct {
	db   *sql.DB
	name string // for messages
}

var createStatements = []string{
	`CREATE TABLE IF NOT EXISTS iceberg_tables (
		catalog_name VARCHAR(255) NOT NULL,
		table_namespace VARCHAR(255) NOT NULL,
		table_name VARCHAR(255) NOT NULL,
		metadata_location VARCHAR(1000),
		previous_metadata_location VARCHAR(1000),
		iceberg_type VARCHAR(5) DEFAULT 'TABLE',
		PRIMARY KEY (catalog_name, table_namespace, table_name))`,
	`CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
		catalog_name VARCHAR(255) NOT NULL,
		namespace VARCHAR(255) NOT NULL,
		property_key VARCHAR(255) NOT NULL,
		property_value VARCHAR(1000) NOT NULL,
		PRIMARY KEY (catalog_name, namespace, property_key))`,
}

func (p pointers) wrap(err error) error {
	if err == nil || errors.Is(err, ErrRace) {
		return err
	}
	return fmt.Errorf("the catalog database %s: %w", p.name, err)
}

// ensureTables creates the tables unless they are there, so that a reader needs
// no right to write.
func (p pointers) ensureTables(ctx context.Context) error {
	probe := func() error {
		_, err := p.db.ExecContext(ctx, `SELECT 1 FROM iceberg_tables, iceberg_namespace_properties WHERE 1 = 0`)
		return err
	}
	if probe() == nil {
		return nil
	}
	var failed error
	for _, statement := range createStatements {
		if _, err := p.db.ExecContext(ctx, statement); err != nil && failed == nil {
			failed = err // perhaps only because another process is creating it too
		}
	}
	if failed != nil && probe() == nil {
		return nil
	}
	return p.wrap(failed)
}

func split(id backend.CollectionID) (namespace []string, name string) {
	ident := Identifier(id)
	return ident[:len(ident)-1], ident[len(ident)-1]
}

// get returns "" for an unknown table.
func (p pointers) get(ctx context.Context, id backend.CollectionID) (string, error) {
	namespace, name := split(id)
	var at sql.NullString
	err := p.db.QueryRowContext(ctx,
		`SELECT metadata_location FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3`,
		Name, strings.Join(namespace, "."), name).Scan(&at)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return at.String, p.wrap(err)
}

func (p pointers) all(ctx context.Context) (map[backend.CollectionID]string, error) {
	rows, err := p.db.QueryContext(ctx,
		`SELECT table_namespace, table_name, metadata_location FROM iceberg_tables WHERE catalog_name = $1`, Name)
	if err != nil {
		return nil, p.wrap(err)
	}
	defer rows.Close()
	found := map[backend.CollectionID]string{}
	for rows.Next() {
		var namespace, name string
		var at sql.NullString
		if err := rows.Scan(&namespace, &name, &at); err != nil {
			return nil, p.wrap(err)
		}
		if id, ours := CollectionOf(append(strings.Split(namespace, "."), name)); ours {
			found[id] = at.String
		}
	}
	return found, p.wrap(rows.Err())
}

// swap moves a table's pointer from old to next, or returns ErrRace. An empty old
// creates the table and its namespaces.
func (p pointers) swap(ctx context.Context, id backend.CollectionID, old, next string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // once begun, its outcome must be known
	namespace, name := split(id)
	if old != "" {
		return p.wrap(oneRow(p.db.ExecContext(ctx,
			`UPDATE iceberg_tables SET metadata_location = $1, previous_metadata_location = $2
			 WHERE catalog_name = $3 AND table_namespace = $4 AND table_name = $5 AND metadata_location = $2`,
			next, old, Name, strings.Join(namespace, "."), name)))
	}
	tx, err := p.db.BeginTx(ctx, nil)
	if err != nil {
		return p.wrap(err)
	}
	defer func() { _ = tx.Rollback() }()
	for depth := range namespace {
		if _, err := tx.ExecContext(ctx,
			`INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)
			 VALUES ($1, $2, 'exists', 'true') ON CONFLICT DO NOTHING`,
			Name, strings.Join(namespace[:depth+1], ".")); err != nil {
			return p.wrap(err)
		}
	}
	if err := oneRow(tx.ExecContext(ctx,
		`INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location)
		 VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		Name, strings.Join(namespace, "."), name, next)); err != nil {
		return p.wrap(err)
	}
	return p.wrap(tx.Commit())
}

func oneRow(result sql.Result, err error) error {
	if err != nil {
		return err
	}
	changed, err := result.RowsAffected()
	if err == nil && changed == 0 {
		return ErrRace
	}
	return err
}
