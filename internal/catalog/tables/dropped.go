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

// Dropped is the last state of a table or a view that was dropped.
type Dropped struct {
	Name string
	File string // This is the location of its metadata.
	Time time.Time
	id   string
}

// Mindful is a Directory that remembers what was dropped through it.
type Mindful interface {
	Directory

	// Dropped returns what has been dropped, and not forgotten.
	Dropped(ctx context.Context) ([]Dropped, error)

	// Forget takes one of those off the list.
	Forget(ctx context.Context, d Dropped) error
}

var _ Mindful = (*sqlCatalog)(nil)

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
	db, err := c.connect(ctx, false)
	if db == nil {
		return nil, err
	}
	const query = `SELECT namespace, property_key, property_value FROM iceberg_namespace_properties
		WHERE catalog_name = $1`
	err = db.query(ctx, query, []any{droppedCatalog}, func(name, id, file string) {
		when, _, _ := strings.Cut(id, " ")
		milliseconds, err := strconv.ParseInt(when, 10, 64)
		if err == nil {
			all = append(all, Dropped{Name: name, File: c.rebase(file), Time: time.UnixMilli(milliseconds), id: id})
		}
	})
	return all, err
}

func (c *sqlCatalog) Forget(ctx context.Context, d Dropped) error {
	db, err := c.connect(ctx, true)
	if err != nil {
		return err
	}
	const forget = `DELETE FROM iceberg_namespace_properties
		WHERE catalog_name = $1 AND namespace = $2 AND property_key = $3`
	_, err = db.db.ExecContext(ctx, forget, droppedCatalog, d.Name, d.id)
	return db.wrap(err)
}
