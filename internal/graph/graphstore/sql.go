package graphstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"portolan/internal/base/durable"
)

const table = "portolan_graph"

// patience is how long a writer waits for the others.
const patience = time.Minute

// dialect is what differs between the databases.
type dialect interface {
	// reader returns nil if the database does not exist yet.
	reader(ctx context.Context) (*reader, error)
	// begin waits until it is the only writer.
	begin(ctx context.Context) (*sql.Tx, error)
	String() string
	Close() error
}

type reader struct {
	db  *sql.DB
	get *sql.Stmt
}

func newReader(ctx context.Context, db *sql.DB) (*reader, error) {
	const connections = 8
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	get, err := db.PrepareContext(ctx, `SELECT value FROM `+table+` WHERE name = $1`)
	if err != nil {
		return nil, err
	}
	return &reader{db, get}, nil
}

// sqlStore is a Store in one table of a SQL database.
type sqlStore struct{ dialect }

func (s sqlStore) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the catalog database %s: %w", s, err)
}

func (s sqlStore) Get(ctx context.Context, name string) (value []byte, err error) {
	r, err := s.reader(ctx)
	if r == nil {
		return nil, s.wrap(err)
	}
	err = r.get.QueryRowContext(ctx, []byte(name)).Scan(&value)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return value, s.wrap(err)
}

func (s sqlStore) Scan(ctx context.Context, prefix string) (map[string][]byte, error) {
	values := map[string][]byte{}
	r, err := s.reader(ctx)
	if r == nil {
		return values, s.wrap(err)
	}
	// Names are UTF-8, which has no byte 0xff.
	const query = `SELECT name, value FROM ` + table + ` WHERE name >= $1 AND name < $2`
	rows, err := r.db.QueryContext(ctx, query, []byte(prefix), []byte(prefix+"\xff"))
	if err != nil {
		return nil, s.wrap(err)
	}
	defer rows.Close()
	for rows.Next() {
		var name, value []byte
		if err := rows.Scan(&name, &value); err != nil {
			return nil, s.wrap(err)
		}
		values[string(name)] = value
	}
	return values, s.wrap(rows.Err())
}

func (s sqlStore) Write(ctx context.Context, build func() (map[string][]byte, error)) error {
	tx, err := s.begin(ctx)
	if err != nil {
		return s.wrap(err)
	}
	defer func() { _ = tx.Rollback() }()
	changes, err := build()
	if err != nil || len(changes) == 0 {
		return err
	}
	if err := apply(tx, changes); err != nil {
		return s.wrap(err)
	}
	return s.wrap(Commit(s.String(), tx))
}

// Commit commits a transaction in the named database. Its error matches ErrUnsettled.
func Commit(database string, tx *sql.Tx) error {
	if err := durable.Commit(database, tx); err != nil {
		return fmt.Errorf("%w; %w", err, ErrUnsettled)
	}
	return nil
}

// apply sends many rows in each statement, to spare round trips to a server.
func apply(tx *sql.Tx, changes map[string][]byte) error {
	const rowsAtOnce = 64
	for names := range slices.Chunk(slices.Sorted(maps.Keys(changes)), rowsAtOnce) {
		var puts, deletes []string
		var putArgs, deleteArgs []any
		for _, name := range names {
			value := changes[name]
			if value == nil {
				deleteArgs = append(deleteArgs, []byte(name))
				deletes = append(deletes, fmt.Sprintf("$%d", len(deleteArgs)))
			} else {
				putArgs = append(putArgs, []byte(name), value)
				puts = append(puts, fmt.Sprintf("($%d, $%d)", len(putArgs)-1, len(putArgs)))
			}
		}
		if len(puts) > 0 {
			statement := `INSERT INTO ` + table + ` (name, value) VALUES ` + strings.Join(puts, ", ") +
				` ON CONFLICT (name) DO UPDATE SET value = excluded.value`
			if _, err := tx.Exec(statement, putArgs...); err != nil {
				return err
			}
		}
		if len(deletes) > 0 {
			statement := `DELETE FROM ` + table + ` WHERE name IN (` + strings.Join(deletes, ", ") + `)`
			if _, err := tx.Exec(statement, deleteArgs...); err != nil {
				return err
			}
		}
	}
	return nil
}
