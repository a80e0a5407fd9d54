package tables

import (
	"cmp"
	"context"
	"database/sql"
	"strings"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
)

// This file reads and moves the pointers of a SQL catalog.

// row returns the parameters that select a table or a view.
func row(key graph.Key) []any { return []any{Name, key.Parent().String(), key.Name()} }

const thatRow = `catalog_name = $1 AND table_namespace = $2 AND table_name = $3`

// Get implements Pointers.
func (d *database) Get(ctx context.Context, key graph.Key) (string, error) {
	return d.value(ctx, `SELECT metadata_location FROM iceberg_tables WHERE `+thatRow, row(key)...)
}

// collections returns the pointer of each collection.
func (d *database) collections(ctx context.Context) (map[backend.CollectionID]string, error) {
	rows, err := d.query(ctx,
		`SELECT table_namespace, table_name, metadata_location FROM iceberg_tables WHERE catalog_name = $1`, Name)
	found := map[backend.CollectionID]string{}
	for _, r := range rows {
		if id, ours := CollectionOf(append(strings.Split(r[0], "."), r[1])); ours {
			found[id] = r[2]
		}
	}
	return found, err
}

// Swap implements Pointers. A new table's namespaces are made with it.
func (d *database) Swap(ctx context.Context, move Move) error {
	change := graph.Change{Key: move.Key, To: &graph.Content{Type: graph.Table, Metadata: move.To}}
	if move.From != "" {
		change.From = &graph.Content{Type: graph.Table, Metadata: move.From}
	}
	return d.apply(ctx, []graph.Change{change})
}

// apply makes all the changes, or returns ErrRace if a table or a view is not as one expects.
func (d *database) apply(ctx context.Context, changes []graph.Change) error {
	if err := d.prepare(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// A transaction is not cancelled once it has begun, so that its outcome is known.
	tx, err := d.db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return d.wrap(err)
	}
	defer func() { _ = tx.Rollback() }()
	for _, c := range changes {
		change := changeRow
		if c.From.Is(graph.Namespace) || c.To.Is(graph.Namespace) {
			change = changeNamespace
		}
		if err := change(tx, c); err != nil {
			return d.wrap(err)
		}
	}
	if err := noteDropped(tx, changes); err != nil {
		return d.wrap(err)
	}
	return d.wrap(graphstore.Commit(d.name, tx))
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
		if _, kept := next[key]; kept {
			continue
		}
		if _, err := tx.Exec(`DELETE FROM `+rows+` AND property_key = $3`, Name, c.Key.String(), key); err != nil {
			return err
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
