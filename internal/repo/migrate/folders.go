package migrate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync"

	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/base/parallel"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/expire"
	"portolan/internal/graph"
	"portolan/internal/repo"
)

// This file finds the folders that the server's tables use.

// tableFolders is what has been read of the server's tables.
type tableFolders struct {
	last    graph.Hash // The tables of this commit have been read.
	failure error      // This is the first failure to read one.
	stuck   bool       // The storage cannot be reached, so that asking again would only take time.
}

// foldersOf returns the folders of the metadata files that some commits name.
func (i *importer) foldersOf(commits []*graph.Foreign) (folders []string) {
	for _, f := range commits {
		for _, c := range f.Changes {
			if c != nil && c.Metadata != "" {
				folders = append(folders, i.narrowed(layout.TableFolder(i.Absolute(c.Metadata)))...)
			}
		}
	}
	return folders
}

// narrowed returns a table's folder. If that holds the catalog or its warehouse, it returns only the
// parts that engines write to.
func (i *importer) narrowed(folder string) []string {
	if !repo.IsAbsolute(folder) {
		return nil
	}
	folder = location.Spelling(folder)
	for _, ours := range []string{i.Warehouse(), i.Main.Path(layout.Home)} {
		if _, holds := location.Within(location.Spelling(ours)+"/x", folder); holds {
			return []string{folder + "/data", folder + "/metadata"}
		}
	}
	return []string{folder}
}

// borrowHead reads the tables of an imported head, because their properties can name further folders.
func (i *importer) borrowHead(ctx context.Context, head graph.Hash) error {
	if head == "" || i.dryRun || i.tables.stuck {
		return nil
	}
	changes, err := i.Graph.Changes(ctx, cmp.Or(i.tables.last, graph.Origin), head)
	if err != nil {
		return err
	}
	i.tables.last = head
	const atOnce = 8
	var mu sync.Mutex
	var folders []string
	err = parallel.Each(ctx, atOnce, changes, func(ctx context.Context, change graph.Change) error {
		if !change.To.Is(graph.Table) && !change.To.Is(graph.SQLView) {
			return nil
		}
		at := i.Absolute(change.To.Metadata)
		data, err := tables.OpenStore(i.Main.OpenStore).Read(ctx, at)
		d, unsound := expire.Parse(data)
		mu.Lock()
		defer mu.Unlock()
		if i.tables.failure == nil {
			i.tables.failure = err
		}
		if errors.Is(err, fs.ErrNotExist) || (err == nil && unsound != nil) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, folder := range append(d.Folders(), expire.Folder(at)) {
			folders = append(folders, i.narrowed(folder)...)
		}
		return nil
	})
	i.tables.stuck = err != nil
	if len(folders) == 0 {
		return ctx.Err()
	}
	return i.Update(ctx, func(tx *graph.Tx) error { return i.Borrow(ctx, tx, folders) })
}
