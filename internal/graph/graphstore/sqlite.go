package graphstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/retry"
)

// SQLite returns the store in a file, which it creates at the first write.
func SQLite(path string) Store { return sqlStore{&sqliteFile{path: path}} }

// SQLiteURI returns what opens a file with the "sqlite" driver, whatever is in its path.
func SQLiteURI(path, options string) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	return uri.String()
}

type sqliteFile struct {
	path string

	readMu sync.Mutex
	read   *reader

	writeMu sync.Mutex
	write   *sql.DB
}

func (f *sqliteFile) String() string { return f.path }

func hasCode(err error, code int) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code()&0xff == code
}

func (f *sqliteFile) reader(ctx context.Context) (_ *reader, err error) {
	f.readMu.Lock()
	defer f.readMu.Unlock()
	if f.read != nil {
		return f.read, nil
	}
	_, err = os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	f.read, err = f.openReader(ctx, "_pragma=busy_timeout(60000)")
	// In a folder that cannot be written, SQLite cannot make the index of its log.
	// With no log there, the file is all there is.
	_, noLog := os.Stat(f.path + "-wal")
	if noLog != nil && (hasCode(err, sqlite3.SQLITE_READONLY) || hasCode(err, sqlite3.SQLITE_CANTOPEN)) {
		f.read, err = f.openReader(ctx, "immutable=1")
	}
	if hasCode(err, sqlite3.SQLITE_NOTADB) || hasCode(err, sqlite3.SQLITE_CORRUPT) {
		err = fmt.Errorf("%w; restore it from a backup, or clone the remote", err)
	}
	return f.read, err
}

func (f *sqliteFile) openReader(ctx context.Context, options string) (*reader, error) {
	db, err := sql.Open("sqlite", SQLiteURI(f.path, options))
	if err != nil {
		return nil, err
	}
	var made bool // The table is not there while the first writer is still at work.
	err = db.QueryRowContext(ctx, `SELECT count(*) > 0 FROM sqlite_schema WHERE name = $1`, table).Scan(&made)
	if err != nil || !made {
		return nil, errors.Join(err, db.Close())
	}
	r, err := newReader(ctx, db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return r, nil
}

func (f *sqliteFile) writer(ctx context.Context) (*sql.DB, error) {
	f.writeMu.Lock()
	defer f.writeMu.Unlock()
	if f.write != nil {
		return f.write, nil
	}
	if err := durable.MkdirAll(filepath.Dir(f.path)); err != nil {
		return nil, err
	}
	// With the write-ahead log a commit is one sync, and readers never wait for it.
	const options = "_pragma=busy_timeout(10)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate"
	db, err := sql.Open("sqlite", SQLiteURI(f.path, options))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	err = whileBusy(ctx, func() error {
		_, err := db.Exec(`CREATE TABLE IF NOT EXISTS ` + table + ` (name BLOB NOT NULL UNIQUE, value BLOB NOT NULL)`)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f.write = db
	return db, durable.SyncDir(filepath.Dir(f.path))
}

func (f *sqliteFile) begin(ctx context.Context) (tx *sql.Tx, err error) {
	db, err := f.writer(ctx)
	if err == nil {
		err = whileBusy(ctx, func() (err error) {
			tx, err = db.Begin() // A transaction is not cancelled once it has begun.
			return err
		})
	}
	if hasCode(err, sqlite3.SQLITE_READONLY) {
		err = fault.Errorf(fs.ErrPermission, "it can only be read; check that you may write to it and its folder")
	}
	return tx, err
}

// whileBusy does the waiting that SQLite would. Its own pauses grow, so that a busy
// neighbour could keep a writer out, and they cannot be interrupted.
func whileBusy(ctx context.Context, try func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	deadline := time.Now().Add(patience)
	return retry.Do(ctx, retry.Policy{
		Tries:        math.MaxInt,
		FirstPause:   time.Millisecond,
		LongestPause: time.Millisecond,
		Retryable:    func(err error) bool { return hasCode(err, sqlite3.SQLITE_BUSY) && time.Now().Before(deadline) },
	}, try)
}

func (f *sqliteFile) Close() (err error) {
	f.readMu.Lock()
	defer f.readMu.Unlock()
	f.writeMu.Lock()
	defer f.writeMu.Unlock()
	if f.read != nil {
		err = f.read.db.Close()
	}
	if f.write != nil {
		err = errors.Join(err, f.write.Close())
	}
	return err
}
