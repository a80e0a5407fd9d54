package tables

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	_ "modernc.org/sqlite" // It registers the driver "sqlite".

	"portolan/internal/base/durable"
	"portolan/internal/graph/graphstore"
)

// database is that of an Iceberg SQL catalog: one row for each table, which holds the location of its current
// metadata. The layout is that of PyIceberg and of Java's JdbcCatalog. Only views need the column iceberg_type,
// which older databases lack.
//
// It connects when it is first used. A SQLite file is made by the first change, and until then reads as empty.
type database struct {
	db   *sql.DB
	name string // Messages call the database by this name. It has no credentials.
	file string // It is empty for PostgreSQL.

	mu    sync.Mutex
	ready bool // Its tables are known to exist.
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

func openDatabase(place Place) (*database, error) {
	if place.Postgres != "" {
		db, err := sql.Open("pgx", place.Postgres)
		return &database{db: db, name: place.Server()}, err
	}
	// The default rollback journal keeps the database one file, which is safe to
	// copy and works on shared drives. EXTRA makes a commit survive a power cut.
	const options = "_pragma=busy_timeout(60000)&_pragma=synchronous(EXTRA)&_txlock=immediate"
	db, err := sql.Open("sqlite", graphstore.SQLiteURI(place.SQLite, options))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return &database{db: db, name: place.SQLite, file: place.SQLite}, nil
}

func (d *database) wrap(err error) error {
	if err == nil || errors.Is(err, ErrRace) {
		return err
	}
	return fmt.Errorf("the catalog database %s: %w", d.name, err)
}

// isAbsent reports whether the database is a file that nobody has made yet.
func (d *database) isAbsent() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ready || d.file == "" {
		return false
	}
	_, err := os.Stat(d.file)
	return errors.Is(err, fs.ErrNotExist)
}

// prepare makes the database and its tables, unless they are there.
func (d *database) prepare(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ready {
		return nil
	}
	if d.file != "" {
		if err := durable.MkdirAll(filepath.Dir(d.file)); err != nil {
			return err
		}
	}
	err := d.ensureTables(ctx)
	if err != nil && d.file != "" {
		return fmt.Errorf("%w; if it is damaged, restore it from a backup or clone the remote", err)
	}
	d.ready = err == nil
	return err
}

// ensureTables looks for the tables before it creates them, so that a reader needs no right to write.
func (d *database) ensureTables(ctx context.Context) error {
	const probe = `SELECT 1 FROM iceberg_tables, iceberg_namespace_properties WHERE 1 = 0`
	if d.accepts(ctx, probe) {
		return nil
	}
	var failed error
	for _, statement := range createStatements {
		_, err := d.db.ExecContext(ctx, statement)
		if failed == nil {
			failed = err // It may have failed only because another process is creating the table too.
		}
	}
	if failed != nil && d.accepts(ctx, probe) {
		return nil
	}
	return d.wrap(failed)
}

// accepts reports whether the database has the tables and the columns that a query names.
func (d *database) accepts(ctx context.Context, query string) bool {
	_, err := d.db.ExecContext(ctx, query)
	return err == nil
}

// query returns rows as text, in which a null is empty.
func (d *database) query(ctx context.Context, statement string, args ...any) (all [][]string, _ error) {
	if d.isAbsent() {
		return nil, nil
	}
	if err := d.prepare(ctx); err != nil {
		return nil, err
	}
	rows, err := d.db.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, d.wrap(err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, d.wrap(err)
	}
	values := make([]any, len(names))
	for i := range values {
		values[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(values...); err != nil {
			return nil, d.wrap(err)
		}
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = value.(*sql.NullString).String
		}
		all = append(all, row)
	}
	return all, d.wrap(rows.Err())
}

// value returns what a query of one column selects, or "" if there is no such row.
func (d *database) value(ctx context.Context, statement string, args ...any) (string, error) {
	rows, err := d.query(ctx, statement, args...)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// exec makes a change that is one statement.
func (d *database) exec(ctx context.Context, statement string, args ...any) error {
	if err := d.prepare(ctx); err != nil {
		return err
	}
	_, err := d.db.ExecContext(ctx, statement, args...)
	return d.wrap(err)
}

// PostgresID returns a random name that is kept in the database, so that it is the same for all
// members of a team however they spell its address. If there is none yet, it makes one if create
// is set, and else returns "".
func PostgresID(ctx context.Context, place Place, create bool) (string, error) {
	// The row belongs to a catalog of its own, so that no engine lists it.
	const identityRow = `'portolake.identity', 'database', 'id'`
	d, err := openDatabase(place)
	if err != nil {
		return "", err
	}
	defer d.db.Close()
	if create {
		const insert = `INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)
			VALUES (` + identityRow + `, $1) ON CONFLICT DO NOTHING`
		if err := d.exec(ctx, insert, durable.Token()); err != nil {
			return "", err
		}
	}
	return d.value(ctx, `SELECT property_value FROM iceberg_namespace_properties
		WHERE (catalog_name, namespace, property_key) = (`+identityRow+`)`)
}
