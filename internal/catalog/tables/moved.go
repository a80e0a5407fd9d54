package tables

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/relocate"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
)

// This file lets the catalog that is embedded in a folder be moved or copied together with that folder.

// followFolder has the catalog look for the tables of any earlier folder in root's own warehouse.
func (c *sqlCatalog) followFolder(root string) {
	own := OwnWarehouse(root)
	c.relocating = filepath.Join(root, layout.Locks, "relocate.lock")
	c.rebase = func(at string) string {
		// Collection names have no dots, so the last match is the warehouse's own.
		const marker = "/" + layout.Warehouse + "/"
		_, local := location.Path(at)
		i := strings.LastIndex(at, marker)
		inChosen := c.warehouse != own && strings.HasPrefix(at, c.warehouse)
		if i >= 0 && local && !inChosen {
			return own + "/" + at[i+len(marker):]
		}
		return at
	}
}

// relocateAll returns the collections whose tables it has relocated.
func (c *sqlCatalog) relocateAll(ctx context.Context) (moved []backend.CollectionID, err error) {
	all, err := c.db.collections(ctx)
	if err != nil {
		return nil, err
	}
	for id, at := range all {
		if c.rebase(at) == at {
			continue
		}
		// A table that is damaged or read-only must not lock the others away, and can
		// itself still be read through rebase.
		if err := c.relocate(ctx, KeyOf(id)); err != nil {
			c.stuck[id] = err
			continue
		}
		moved = append(moved, id)
	}
	if len(c.stuck) > 0 {
		return moved, ctx.Err() // An interruption is no fault of those tables.
	}
	return moved, nil
}

// relocate reads and writes only the folder where the table is now.
func (c *sqlCatalog) relocate(ctx context.Context, key graph.Key) error {
	unlock, err := durable.Lock(ctx, c.relocating)
	if err != nil {
		return err
	}
	defer unlock()
	old, err := c.db.Get(ctx, key)
	if err != nil || c.rebase(old) == old {
		// Another process has relocated the table first, unless the read failed.
		return err
	}
	if err := CheckCopied(path.Dir(old), path.Dir(c.rebase(old)), c.db.file); err != nil {
		return err
	}
	if err := c.rewrite(ctx, key, old); err != nil {
		return fmt.Errorf("relocate %s to the catalog's new folder: %w", key, err)
	}
	return nil
}

// rewrite replaces the metadata at old with some that names the new folder.
func (c *sqlCatalog) rewrite(ctx context.Context, key graph.Key, old string) error {
	t, err := c.read(ctx, backend.CollectionID(key.String()), c.rebase(old))
	if err != nil {
		return err
	}
	data, err := c.openStore.Read(ctx, t.MetadataLocation)
	if err != nil {
		return err
	}
	job := relocate.Job{From: t.Files, To: t.Files, NewLocation: c.rebase(fence.Folder(t.Metadata))}
	data, err = job.Metadata(ctx, data)
	if err != nil {
		return err
	}
	metadata, err := parsed.Get(data)
	if err != nil {
		return err
	}
	if _, err := c.point(ctx, Move{Key: key, From: old, Metadata: metadata}, t.Files, data); err != nil {
		return err
	}
	dropSuperseded(ctx, t, old, job.Read)
	return nil
}

// CheckCopied refuses a copied catalog that has its own database but a link to the
// original's warehouse, because changing it would damage the original. old and now
// are the locations of one folder in the warehouse.
func CheckCopied(old, now, database string) error {
	original := old[:max(0, strings.LastIndex(old, "/"+layout.Warehouse))]
	theirs := location.Stat(original + "/" + layout.Home + "/" + filepath.Base(database))
	hasOwnDatabase := theirs != nil && !os.SameFile(theirs, location.Stat(database))
	if hasOwnDatabase && os.SameFile(location.Stat(old), location.Stat(now)) {
		return fmt.Errorf("its files are still those of the catalog at %s, through a link; "+
			"copy the folder with its links followed, as 'cp -RL' does", original)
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
