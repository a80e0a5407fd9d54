package tables

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/graph/kv"
)

// pointers is the database of an Iceberg SQL catalog: one row per table, holding
// the location of its current metadata. The layout is that of PyIceberg and of
// Java's JdbcCatalog. Only views need iceberg_type, which older databases lack.
type pointers struct {
	db   *sql.DB
	name string // Messages call the database by this name.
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
			failed = err // It may have failed only because another process is creating the table too.
		}
	}
	if failed != nil && probe() == nil {
		return nil
	}
	return p.wrap(failed)
}

// row returns the parameters that select a table or a view.
func row(key graph.Key) []any { return []any{Name, key.Parent().String(), key.Name()} }

const thatRow = `catalog_name = $1 AND table_namespace = $2 AND table_name = $3`

// get returns "" for an unknown table.
func (p pointers) get(ctx context.Context, key graph.Key) (string, error) {
	var at sql.NullString
	err := p.db.QueryRowContext(ctx, `SELECT metadata_location FROM iceberg_tables WHERE `+thatRow, row(key)...).Scan(&at)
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
func (p pointers) swap(ctx context.Context, key graph.Key, old, next string) error {
	change := graph.Change{Key: key, To: &graph.Content{Type: graph.Table, Metadata: next}}
	if old != "" {
		change.From = &graph.Content{Type: graph.Table, Metadata: old}
	}
	return p.apply(ctx, []graph.Change{change})
}

// apply makes all the changes, or returns ErrRace if a table or a view is not as one expects.
func (p pointers) apply(ctx context.Context, changes []graph.Change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// A transaction is not cancelled once it has begun, so that its outcome is known.
	tx, err := p.db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return p.wrap(err)
	}
	defer func() { _ = tx.Rollback() }()
	for _, c := range changes {
		change := changeRow
		if c.From.Is(graph.Namespace) || c.To.Is(graph.Namespace) {
			change = changeNamespace
		}
		if err := change(tx, c); err != nil {
			return p.wrap(err)
		}
	}
	if err := noteDropped(tx, changes); err != nil {
		return p.wrap(err)
	}
	return p.wrap(kv.Commit(p.name, tx))
}

func changeRow(tx *sql.Tx, c graph.Change) error {
	const unchangedRow = thatRow + ` AND metadata_location = $4`
	switch {
	case c.To == nil:
		return oneRow(tx.Exec(`DELETE FROM iceberg_tables WHERE `+unchangedRow, append(row(c.Key), c.From.Metadata)...))
	case c.From != nil:
		const update = `UPDATE iceberg_tables SET metadata_location = $5, previous_metadata_location = $4 WHERE `
		return oneRow(tx.Exec(update+unchangedRow, append(row(c.Key), c.From.Metadata, c.To.Metadata)...))
	}
	for namespace := c.Key.Parent(); namespace != ""; namespace = namespace.Parent() {
		if err := changeNamespace(tx, graph.Change{Key: namespace, To: new(graph.Content)}); err != nil {
			return err
		}
	}
	err := oneRow(tx.Exec(`INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location)
		VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, append(row(c.Key), c.To.Metadata)...))
	if err == nil && c.To.Type == graph.SQLView {
		_, err = tx.Exec(`UPDATE iceberg_tables SET iceberg_type = 'VIEW' WHERE `+thatRow, row(c.Key)...)
	}
	return err
}

// existsProperty is the row that keeps a namespace with no other properties.
const existsProperty = "exists"

// changeNamespace writes only the properties that differ, so that changes to
// different ones do not undo each other.
func changeNamespace(tx *sql.Tx, c graph.Change) error {
	const rows = `iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2`
	if c.To == nil {
		_, err := tx.Exec(`DELETE FROM `+rows, Name, c.Key.String())
		return err
	}
	old := cmp.Or(c.From, new(graph.Content)).Properties
	next := c.To.WithProperties(map[string]string{existsProperty: "true"}, nil).Properties
	for key := range old {
		if _, kept := next[key]; !kept {
			if _, err := tx.Exec(`DELETE FROM `+rows+` AND property_key = $3`, Name, c.Key.String(), key); err != nil {
				return err
			}
		}
	}
	for key, value := range next {
		if was, had := old[key]; !had || was != value {
			const upsert = `INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)
				VALUES ($1, $2, $3, $4)
				ON CONFLICT (catalog_name, namespace, property_key) DO UPDATE SET property_value = excluded.property_value`
			if _, err := tx.Exec(upsert, Name, c.Key.String(), key, value); err != nil {
				return err
			}
		}
	}
	return nil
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
