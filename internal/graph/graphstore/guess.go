package graphstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"portolan/internal/base/durable"
)

// These bound what is sent on a guess, and what is remembered for one.
const (
	guessedNames = 1024
	guessedBytes = 256 << 10
)

// guesser writes to PostgreSQL in one round trip, if nobody else has changed what it last saw.
//
// It builds a change on remembered values. Then it sends the lock, a comparison of those values and
// the change together. If that stores nothing, it builds again while it holds the lock.
type guesser struct {
	sqlStore
	postgres *postgres
	writing  sync.Mutex

	mu       sync.Mutex
	known    map[string][]byte // These are values as earlier writes read or left them.
	read     map[string][]byte // This is what the running build has read. It is nil between builds.
	guessing bool              // The running build may be given values from known.
	scanned  bool              // It has read a range of names, which no comparison can cover.
}

func (g *guesser) Get(ctx context.Context, name string) (value []byte, err error) {
	if ctx.Value(buildingKey{}) == nil {
		return g.sqlStore.Get(ctx, name)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	value, found := g.read[name]
	if !found && g.guessing {
		value, found = g.known[name]
	}
	if !found {
		value, err = g.sqlStore.Get(ctx, name)
	}
	if err == nil && g.read != nil && len(g.read) <= guessedNames {
		g.read[name] = value
	}
	return value, err
}

func (g *guesser) Scan(ctx context.Context, prefix string) (map[string][]byte, error) {
	if IsRecent(ctx) {
		g.mu.Lock()
		g.scanned = true
		g.mu.Unlock()
	}
	return g.sqlStore.Scan(ctx, prefix)
}

// attempt is one run of a build.
type attempt struct {
	read, changes map[string][]byte
	small         bool // It has few and small values, and all that it read is known by name.
}

func (g *guesser) run(build func() (map[string][]byte, error), guessing bool) (a attempt, err error) {
	g.mu.Lock()
	g.read, g.guessing, g.scanned = map[string][]byte{}, guessing, false
	g.mu.Unlock()
	a.changes, err = build()
	g.mu.Lock()
	defer g.mu.Unlock()
	a.read = g.read
	g.read, g.guessing = nil, false
	a.small = !g.scanned && len(a.read)+len(a.changes) <= guessedNames && size(a.read)+size(a.changes) <= guessedBytes
	return a, err
}

func size(values map[string][]byte) (bytes int) {
	for _, value := range values {
		bytes += len(value)
	}
	return bytes
}

func (g *guesser) Write(ctx context.Context, build func() (map[string][]byte, error)) error {
	g.writing.Lock()
	defer g.writing.Unlock()
	stored, err := g.guess(ctx, build)
	if stored || err != nil {
		return err
	}
	var a attempt
	err = g.sqlStore.Write(ctx, func() (_ map[string][]byte, err error) {
		a, err = g.run(build, false)
		return a.changes, err
	})
	if err == nil {
		g.remember(a)
	}
	return err
}

// guess reports whether it has stored the change. A refusal may come of a wrong guess, so it is not believed.
func (g *guesser) guess(ctx context.Context, build func() (map[string][]byte, error)) (bool, error) {
	if len(g.known) == 0 {
		return false, nil
	}
	a, err := g.run(build, true)
	deletes := false
	for _, value := range a.changes {
		deletes = deletes || value == nil
	}
	if err != nil || len(a.changes) == 0 || deletes || !a.small {
		return false, nil
	}
	stored, err := g.swap(context.WithoutCancel(ctx), a)
	if stored {
		g.remember(a)
	}
	return stored, g.wrap(err)
}

func (g *guesser) remember(a attempt) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !a.small || len(g.known) > guessedNames || size(g.known) > 16*guessedBytes {
		clear(g.known)
	}
	if !a.small {
		return
	}
	maps.Copy(g.known, a.read)
	for name, value := range a.changes {
		if _, wanted := g.known[name]; wanted {
			g.known[name] = value
		}
	}
}

// These two statements are one transaction. The second takes its snapshot once the first has the lock.
// The first also has the second planned only once, and for a table that is large.
const (
	lockBriefly = `SELECT set_config('lock_timeout', '200ms', true), set_config('enable_seqscan', 'off', true),
		set_config('plan_cache_mode', 'force_generic_plan', true), pg_advisory_xact_lock($1)`
	putIfUnchanged = `INSERT INTO ` + table + ` (name, value) SELECT * FROM unnest($1::bytea[], $2::bytea[])
		WHERE current_setting('transaction_isolation') = 'read committed' AND NOT EXISTS (
			SELECT FROM unnest($3::bytea[], $4::bytea[]) AS seen (name, value)
			WHERE seen.value IS DISTINCT FROM (SELECT value FROM ` + table + ` WHERE name = seen.name))
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`
)

// swap stores an attempt's changes if all that it has read still holds.
func (g *guesser) swap(ctx context.Context, a attempt) (stored bool, err error) {
	connection, err := g.postgres.writes.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer connection.Close()
	names, values := columns(a.changes)
	seenNames, seenValues := columns(a.read)
	batch := new(pgx.Batch)
	batch.Queue(lockBriefly, int64(lockKey))
	batch.Queue(putIfUnchanged, names, values, seenNames, seenValues).Exec(func(tag pgconn.CommandTag) error {
		stored = tag.RowsAffected() > 0
		return nil
	})
	err = durable.System.Apply(durable.OpCommit, g.String(), func() error {
		return connection.Raw(func(raw any) error { return raw.(*stdlib.Conn).Conn().SendBatch(ctx, batch).Close() })
	})
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return stored, nil
	case pgconn.SafeToRetry(err) || (answered && refusal.SeverityUnlocalized == "ERROR"):
		return false, nil // Nothing was sent, or the transaction was rolled back.
	}
	return false, fmt.Errorf("%w; %w", err, ErrUnsettled)
}

func columns(rows map[string][]byte) (names, values [][]byte) {
	for name, value := range rows {
		names, values = append(names, []byte(name)), append(values, value)
	}
	return names, values
}
