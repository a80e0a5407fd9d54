package geopackage

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
)

// database runs SQL on a file whose schema is not trusted.
type database struct {
	pool *sql.DB
	conn *sql.Conn
	size int64
}

func fileURI(path, query string) (string, error) {
	absolute, err := filepath.Abs(path)
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: query}
	return uri.String(), err
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func openDatabase(ctx context.Context, path string, size int64) (*database, error) {
	// For an immutable file SQLite takes no locks and makes no files, even in WAL mode.
	uri, err := fileURI(path, "mode=ro&immutable=1&_pragma=trusted_schema(0)&_pragma=cell_size_check(1)")
	if err != nil {
		return nil, err
	}
	db := &database{size: size}
	db.pool, err = sql.Open("sqlite", uri)
	if err != nil {
		return nil, err
	}
	db.conn, err = db.pool.Conn(ctx)
	if err == nil {
		_, err = sqlite.Limit(db.conn, sqlite3.SQLITE_LIMIT_LENGTH, limits.FeatureBytes)
	}
	if err != nil {
		db.close()
		return nil, db.explain(ctx, "its schema", err)
	}
	return db, nil
}

func (db *database) close() {
	if db.conn != nil {
		db.conn.Close()
	}
	db.pool.Close()
}

func (db *database) patience() time.Duration {
	return time.Duration(limits.QuerySeconds+db.size>>20) * time.Second
}

func (db *database) copyBytes() int64 { return max(limits.UnpackedFreely, limits.ViewRatio*db.size) }

func (db *database) explain(ctx context.Context, what string, err error) error {
	const asTable = "save the layer as a table, in a new GeoPackage"
	code := 0
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		code = cause.Code() & 0xff
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded) || code == sqlite3.SQLITE_INTERRUPT:
		return rows.Invalidf("%s did not end within the limit of %s; %s", what, db.patience(), asTable)
	case code == sqlite3.SQLITE_FULL:
		return rows.Invalidf(
			"%s yields more than the limit of %d bytes, or than the disk holds; %s", what, db.copyBytes(), asTable)
	case code == sqlite3.SQLITE_TOOBIG:
		return rows.Invalidf(
			"%s has a value larger than the limit of %d MiB; split or simplify it", what, limits.FeatureBytes>>20)
	case code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB:
		return rows.Invalidf("the file is damaged in %s: %.200s; %s", what, err, remedy)
	}
	return rows.Invalidf("%s cannot be read: %.200s; %s", what, err, asTable)
}

// query returns the rows of a query about the schema, as text. A null is empty.
func (db *database) query(ctx context.Context, what, query string, args ...any) (result [][]string, err error) {
	defer func() { err = db.explain(ctx, what, err) }()
	bounded, cancel := context.WithTimeout(ctx, db.patience())
	defer cancel()
	// The driver can interrupt only the step to the first row, so all the work is put there.
	query = fmt.Sprintf("WITH found AS MATERIALIZED (%s LIMIT %d) SELECT * FROM found", query, limits.Layers+1)
	found, err := db.conn.QueryContext(bounded, query, args...)
	if err != nil {
		return nil, err
	}
	defer found.Close()
	names, err := found.Columns()
	for size := 0; err == nil && found.Next(); {
		cells, row := make([]any, len(names)), make([]string, len(names))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		err = found.Scan(cells...)
		for i, cell := range cells {
			row[i] = cell.(*sql.NullString).String
			size += len(row[i])
		}
		result = append(result, row)
		if len(result) > limits.Layers || size > limits.LayersBytes {
			err = fmt.Errorf("it is past the limit of %d rows or %d bytes", limits.Layers, limits.LayersBytes)
		}
	}
	return result, errors.Join(err, found.Err())
}

// copyLayer writes a layer's rows as a plain table in a new file, and returns its root
// page. A view is thus run once, within limits of time and size.
func (db *database) copyLayer(ctx context.Context, l *layer, path string) (root uint32, err error) {
	const pageSize = 8192
	uri, err := fileURI(path, "mode=rwc")
	if err != nil {
		return 0, err
	}
	var slots, names []string
	for i, c := range l.columns {
		slots = append(slots, fmt.Sprint("c", i))
		names = append(names, "source."+quote(c.stored))
	}
	order := ""
	if len(l.key) > 0 {
		order = " ORDER BY " + strings.Join(l.key, ",")
	}
	bounded, cancel := context.WithTimeout(ctx, db.patience())
	defer cancel()
	if _, err := db.conn.ExecContext(bounded, "ATTACH ? AS scratch", uri); err != nil {
		return 0, fmt.Errorf("making a scratch file: %w", err)
	}
	_, err = db.conn.ExecContext(bounded, fmt.Sprintf(`PRAGMA scratch.page_size=%d; PRAGMA scratch.max_page_count=%d;
		PRAGMA scratch.journal_mode=OFF; PRAGMA scratch.synchronous=OFF;
		CREATE TABLE scratch.copied(%s); INSERT INTO scratch.copied SELECT %s FROM main.%s AS source%s`,
		pageSize, db.copyBytes()/pageSize, strings.Join(slots, ","), strings.Join(names, ","), quote(l.name), order))
	if err == nil {
		err = db.conn.QueryRowContext(bounded, "SELECT rootpage FROM scratch.sqlite_master").Scan(&root)
	}
	return root, db.explain(ctx, fmt.Sprintf("the layer %q", l.name), err)
}
