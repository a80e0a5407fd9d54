package graphstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
)

// Postgres returns the store in a PostgreSQL database, whose table it creates at
// the first write. name is what messages call it.
func Postgres(uri, name string) (Store, error) {
	reads, err := sql.Open("pgx", uri)
	if err != nil {
		return nil, err
	}
	// A writer reads while it holds the lock, so it must not wait for a connection
	// behind others that are waiting for that lock.
	writes, err := sql.Open("pgx", uri)
	if err != nil {
		return nil, errors.Join(err, reads.Close())
	}
	writes.SetMaxOpenConns(1)
	p := &postgres{name: name, reads: reads, writes: writes}
	return &guesser{sqlStore: sqlStore{p}, postgres: p, known: map[string][]byte{}}, nil
}

// lockKey names the lock that every writer takes. It spells "portolan".
const lockKey = 0x706f72746f6c616e

type postgres struct {
	name          string
	reads, writes *sql.DB

	mu   sync.Mutex
	read *reader
}

func (p *postgres) String() string { return p.name }

func (p *postgres) Close() error { return errors.Join(p.reads.Close(), p.writes.Close()) }

func (p *postgres) reader(ctx context.Context) (_ *reader, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.read != nil {
		return p.read, nil
	}
	var made bool
	err = p.reads.QueryRowContext(ctx, `SELECT to_regclass($1) IS NOT NULL`, table).Scan(&made)
	if err != nil || !made {
		return nil, err
	}
	p.read, err = newReader(ctx, p.reads)
	return p.read, err
}

func (p *postgres) begin(ctx context.Context) (*sql.Tx, error) {
	r, err := p.reader(ctx)
	if r == nil && err == nil {
		err = p.create(ctx)
	}
	if err != nil {
		return nil, err
	}
	return p.lock(ctx)
}

func (p *postgres) create(ctx context.Context) error {
	tx, err := p.lock(ctx)
	if err != nil {
		return err
	}
	const create = `CREATE TABLE IF NOT EXISTS ` + table + ` (name BYTEA PRIMARY KEY, value BYTEA NOT NULL)`
	if _, err := tx.ExecContext(ctx, create); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// lock queues behind the other writers. The server ends a session that holds the
// lock and falls silent, so a laptop that is shut cannot stop the team.
func (p *postgres) lock(ctx context.Context) (*sql.Tx, error) {
	tx, err := p.writes.BeginTx(context.WithoutCancel(ctx), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return nil, err
	}
	const lock = `SELECT set_config('idle_in_transaction_session_timeout', $1, true), pg_advisory_xact_lock($2)`
	_, err = tx.ExecContext(ctx, lock, fmt.Sprint(patience.Milliseconds()), int64(lockKey))
	if err != nil {
		_ = tx.Rollback()
		return nil, err
	}
	return tx, nil
}
