package tables

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	_ "modernc.org/sqlite" // It registers the driver "sqlite".

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/relocate"
	"portolan/internal/graph"
	"portolan/internal/graph/kv"
	"portolan/internal/remote/store"
)

// openEmbedded opens the SQLite catalog in a catalog's folder, which it creates at
// the first commit. If the folder has been moved or copied, its tables are relocated
// first. New tables go to chosen, or else to the folder's own warehouse.
func openEmbedded(
	ctx context.Context, root, chosen string, readOnly bool, openStore OpenStore,
) (_ Catalog, moved []backend.CollectionID, err error) {
	warehouse := OwnWarehouse(root)
	c := newSQLite(filepath.Join(root, layout.Database), cmp.Or(chosen, warehouse), openStore)
	c.rebase = func(at string) string {
		// Collection names have no dots, so the last match is the warehouse's own.
		const marker = "/" + layout.Warehouse + "/"
		_, local := location.Path(at)
		i := strings.LastIndex(at, marker)
		inChosen := chosen != "" && chosen != warehouse && strings.HasPrefix(at, chosen)
		if i >= 0 && local && !inChosen {
			return warehouse + "/" + at[i+len(marker):]
		}
		return at
	}
	c.relocating = filepath.Join(root, layout.Locks, "relocate.lock")
	if readOnly {
		return c, nil, nil
	}
	moved, err = c.relocateAll(ctx)
	if err != nil {
		return nil, nil, errors.Join(err, c.Close())
	}
	return c, moved, nil
}

func newSQLite(file, warehouse string, openStore OpenStore) *sqlCatalog {
	db := &sqliteFile{path: file}
	return newSQL(db.connect, db.close, warehouse, openStore)
}

// sqliteFile opens a database when it is first needed.
type sqliteFile struct {
	path string

	mu   sync.Mutex
	open *pointers
}

func (f *sqliteFile) connect(ctx context.Context, create bool) (*pointers, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open != nil {
		return f.open, nil
	}
	if _, err := os.Stat(f.path); errors.Is(err, fs.ErrNotExist) && !create {
		return nil, nil
	}
	if err := durable.MkdirAll(filepath.Dir(f.path)); err != nil {
		return nil, err
	}
	// The default rollback journal keeps the database one file, which is safe to
	// copy and works on shared drives. EXTRA makes a commit survive a power cut.
	const options = "_pragma=busy_timeout(60000)&_pragma=synchronous(EXTRA)&_txlock=immediate"
	db, err := sql.Open("sqlite", kv.SQLiteURI(f.path, options))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	p := &pointers{db: db, name: f.path}
	if err := p.ensureTables(ctx); err != nil {
		err = fmt.Errorf("%w; if it is damaged, restore it from a backup or clone the remote", err)
		return nil, errors.Join(err, db.Close())
	}
	f.open = p
	return p, nil
}

func (f *sqliteFile) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open == nil {
		return nil
	}
	return f.open.db.Close()
}

func (c *sqlCatalog) relocateAll(ctx context.Context) (moved []backend.CollectionID, err error) {
	db, err := c.connect(ctx, false)
	if db == nil {
		return nil, err
	}
	all, err := db.all(ctx)
	for id, at := range all {
		if c.rebase(at) == at {
			continue
		}
		// A table that is damaged or read-only must not lock the others away, and can
		// itself still be read through rebase.
		if err := c.relocate(ctx, db, KeyOf(id)); err == nil {
			moved = append(moved, id)
		} else {
			c.stuck[id] = err
		}
	}
	return moved, errors.Join(err, ctx.Err())
}

// relocate reads and writes only the folder where the table is now.
func (c *sqlCatalog) relocate(ctx context.Context, db *pointers, id graph.Key) error {
	unlock, err := durable.Lock(ctx, c.relocating)
	if err != nil {
		return err
	}
	defer unlock()
	old, err := db.get(ctx, id)
	if err != nil || c.rebase(old) == old {
		// Another process has relocated the table first, unless the read failed.
		return err
	}
	if err := CheckCopied(path.Dir(old), path.Dir(c.rebase(old)), db.name); err != nil {
		return err
	}
	t, err := c.read(ctx, backend.CollectionID(id.String()), c.rebase(old))
	if err != nil {
		return fmt.Errorf("relocate %s to the catalog's new folder: %w", id, err)
	}
	data, err := c.openStore.Read(ctx, t.MetadataLocation)
	job := relocate.Job{From: t.Files, To: t.Files, NewLocation: c.rebase(fence.Folder(t.Metadata))}
	if err == nil {
		data, err = job.Metadata(ctx, data)
	}
	move := Move{Key: id, From: old}
	if err == nil {
		move.Metadata, err = parsed.Get(data)
	}
	if err == nil {
		_, err = c.point(ctx, move, t.Files, data)
	}
	if err != nil {
		return fmt.Errorf("relocate %s to the catalog's new folder: %w", id, err)
	}
	dropSuperseded(ctx, t, old, job.Read)
	return nil
}

// CheckCopied refuses a copied catalog that has its own database but a link to the
// original's warehouse, because changing it would damage the original. old and now
// are the locations of one folder in the warehouse.
func CheckCopied(old, now, database string) error {
	stat := func(at string) fs.FileInfo {
		path, _ := location.Path(at)
		info, _ := os.Stat(path)
		return info
	}
	original := old[:max(0, strings.LastIndex(old, "/"+layout.Warehouse))]
	theirs := stat(original + "/" + layout.Home + "/" + filepath.Base(database))
	if theirs != nil && !os.SameFile(theirs, stat(database)) && os.SameFile(stat(old), stat(now)) {
		return fmt.Errorf(
			"its files are still those of the catalog at %s, through a link; "+
				"copy the folder with its links followed, as 'cp -RL' does",
			original)
	}
	return nil
}

// dropSuperseded deletes the files that name the old folder. A leftover costs only space.
func dropSuperseded(ctx context.Context, t *Table, metadataFile string, manifests []string) {
	files := []string{metadataFile}
	for entry := range t.Metadata.PreviousFiles() {
		files = append(files, entry.MetadataFile)
	}
	for _, at := range files {
		if key, inside := location.Within(at, fence.Folder(t.Metadata)); inside {
			manifests = append(manifests, key)
		}
	}
	store.DeleteAll(ctx, t.Files, manifests)
}
