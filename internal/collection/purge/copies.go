package purge

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/garbage"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
	"portolan/internal/workdir"
)

// This file deletes the copies of what is purged from the catalog's own folder.

// EraseCopies follows the purges that a colleague has made in a shared warehouse, and changes nothing
// there. hashes are those of the purged files. The caller holds the collection's lock.
func EraseCopies(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, hashes []string) error {
	if err := basis.Erase(ws.Folder, id); err != nil {
		return err
	}
	h, err := ws.Load(ctx, id)
	if err != nil {
		return err
	}
	heads, err := ws.EveryHead(ctx, h)
	if err != nil {
		return err
	}
	if err := eraseWorkingCopies(ctx, ws, heads, hashes, h.Shared.Issued.Purged()); err != nil {
		return err
	}
	if err := eraseRestored(ctx, ws, heads); err != nil {
		return err
	}
	if err := eraseScratch(ctx, ws); err != nil {
		return err
	}
	if len(h.Ledger) == 0 {
		return os.RemoveAll(ws.Path(layout.Derived + "/" + id.Href("metadata")))
	}
	return derive.Refresh(ctx, ws, id)
}

// eraseScratch deletes the copies that killed commands have left.
func eraseScratch(ctx context.Context, ws *workspace.Workspace) error {
	s, err := garbage.NewSweep(ws, backend.CollectOptions{OlderThan: new(time.Duration(0))})
	if err != nil {
		return err
	}
	if err := s.Listed(ctx); err != nil {
		return err
	}
	_, err = s.Finish(ctx)
	return err
}

// eraseRestored deletes the files that restore made of the rows of a version, if that has been purged or
// has lost features. No mark has their hashes, because their bytes were never published.
func eraseRestored(ctx context.Context, ws *workspace.Workspace, heads []*state.Head) error {
	id := heads[0].ID
	restored, err := workdir.Restored(ws.Config.Root, id)
	if err != nil {
		return err
	}
	var hashes []string
	for sum, number := range restored {
		tainted, err := isTainted(ctx, heads, number)
		if err != nil {
			return err
		}
		if tainted {
			hashes = append(hashes, state.ShortHash(sum))
		}
	}
	return removeCopies(ctx, ws, id, hashes)
}

// isTainted reports whether a version has been purged, or has lost features.
func isTainted(ctx context.Context, heads []*state.Head, number string) (bool, error) {
	entry, _ := heads[0].Shared.Issued.Find(number)
	for _, h := range heads {
		if s := h.Snapshots[entry.Snapshot]; s != nil {
			r, err := h.Record(ctx, s)
			return err == nil && r.Redacted != "", err
		}
	}
	return entry.State == ledger.Purged, nil
}

// workingCopies returns the files in a collection's folder whose hashes start with one of those.
func workingCopies(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, hashes []string,
) (paths []string, err error) {
	if len(hashes) == 0 {
		return nil, nil
	}
	folder := store.Folder(ws.Path(string(id)))
	sizes, err := folder.List(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(sizes)) {
		if layout.Reserved(key) {
			continue
		}
		sum, err := digest.File(ctx, folder.Join(key))
		if err != nil {
			return nil, err
		}
		if slices.Contains(hashes, state.ShortHash(sum)) {
			paths = append(paths, folder.Join(key))
		}
	}
	return paths, nil
}

// eraseWorkingCopies deletes the copies of files with those hashes, or with the hashes in the
// first head's marks, unless a kept version of some head has the file again.
func eraseWorkingCopies(ctx context.Context, ws *workspace.Workspace, heads []*state.Head, hashes []string,
	purged map[int64]string,
) error {
	id, files := heads[0].ID, heads[0].Marks.PurgedFiles()
	for _, hash := range hashes {
		files[hash] = ""
	}
	paths, err := workingCopies(ctx, ws, id, slices.Collect(maps.Keys(files)))
	if err != nil || len(paths) == 0 {
		return err
	}
	for _, h := range heads {
		for _, entry := range h.Ledger.Kept() {
			if purged[entry.Snapshot] != "" {
				continue
			}
			assets, err := h.Assets(ctx, h.Snapshots[entry.Snapshot])
			if err != nil {
				return fmt.Errorf("%s may be all that is left of a kept version, so it is not deleted: %w", words.Few(paths), err)
			}
			for _, a := range assets {
				delete(files, state.ShortHash(a.SHA256))
			}
		}
	}
	return removeCopies(ctx, ws, id, slices.Collect(maps.Keys(files)))
}

func removeCopies(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, hashes []string) error {
	paths, err := workingCopies(ctx, ws, id, hashes)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := durable.Remove(path); err != nil {
			return err
		}
		ws.Warnf("%s was a copy of what is purged, and is deleted", path)
	}
	return nil
}
