package tables

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"

	"portolan/internal/base/digest"
	"portolan/internal/base/words"
	"portolan/internal/graph"
)

// droppedCatalog has a row for each table or view that was dropped, until gc has freed its files.
// It is a catalog of its own, so that no engine lists them.
const droppedCatalog = Name + ".dropped"

// noteDropped records what some changes drop. A table that they put under another name is only renamed.
func noteDropped(tx *sql.Tx, changes []graph.Change) error {
	const longestName = 200
	const insert = `INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)
		VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`
	put := map[string]bool{"": true}
	for _, c := range changes {
		if c.To != nil {
			put[c.To.Metadata] = true
		}
	}
	for _, c := range changes {
		if c.To != nil || c.From == nil || put[c.From.Metadata] {
			continue
		}
		id := strconv.FormatInt(time.Now().UnixMilli(), 10) + " " + digest.Bytes([]byte(c.From.Metadata))
		_, err := tx.Exec(insert, droppedCatalog, words.Clip(c.Key.String(), longestName), id, c.From.Metadata)
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *sqlCatalog) Dropped(ctx context.Context) (all []Dropped, err error) {
	rows, err := c.db.query(ctx, `SELECT namespace, property_key, property_value FROM iceberg_namespace_properties
		WHERE catalog_name = $1`, droppedCatalog)
	for _, r := range rows {
		when, _, _ := strings.Cut(r[1], " ")
		milliseconds, err := strconv.ParseInt(when, 10, 64)
		if err == nil {
			all = append(all, Dropped{Name: r[0], id: r[1], File: c.rebase(r[2]), Time: time.UnixMilli(milliseconds)})
		}
	}
	return all, err
}

func (c *sqlCatalog) Forget(ctx context.Context, d Dropped) error {
	return c.db.exec(ctx, `DELETE FROM iceberg_namespace_properties
		WHERE catalog_name = $1 AND namespace = $2 AND property_key = $3`, droppedCatalog, d.Name, d.id)
}
