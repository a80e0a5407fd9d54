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
	restored, err := restoredOf(ws, id, func(number, _ string) (bool, error) { return isTainted(ctx, heads, number) })
	if err != nil {
		return err
	}
	if err := eraseWorkingCopies(ctx, ws, heads, slices.Concat(hashes, restored), h.Shared.Issued.Purged()); err != nil {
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

// restoredOf returns the hashes of the files that restore made of the rows of some versions. No mark has
// those, because their bytes were never published. chosen is given each file's version, and the short hash of
// its asset. That is empty if it is not known, or if the file has the rows of all the assets.
func restoredOf(ws *workspace.Workspace, id backend.CollectionID, chosen func(number, asset string) (bool, error),
) (hashes []string, _ error) {
	restored, err := workdir.Restored(ws.Config.Root, id)
	if err != nil {
		return nil, err
	}
	assets, _ := basis.AssetsOfFiles(ws.Folder, id) // Damage must not hold up a takedown.
	for sum, number := range restored {
		isChosen, err := chosen(number, assets[sum])
		if err != nil {
			return nil, err
		}
		if isChosen {
			hashes = append(hashes, state.ShortHash(sum))
		}
	}
	return hashes, nil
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

// workingCopies returns the short hashes, by path, of the files in a collection's folder that have one of those.
func workingCopies(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, hashes []string,
) (map[string]string, error) {
	if len(hashes) == 0 {
		return nil, nil
	}
	hashes = slices.Sorted(slices.Values(hashes))
	folder := store.Folder(ws.Path(string(id)))
	sizes, err := folder.List(ctx, "")
	if err != nil {
		return nil, err
	}
	copies := map[string]string{}
	for key := range sizes {
		if layout.Reserved(key) {
			continue
		}
		sum, err := digest.File(ctx, folder.Join(key))
		if err != nil {
			return nil, err
		}
		if _, wanted := slices.BinarySearch(hashes, state.ShortHash(sum)); wanted {
			copies[folder.Join(key)] = state.ShortHash(sum)
		}
	}
	return copies, nil
}

// eraseWorkingCopies deletes the copies of files with those hashes, or with the hashes in the
// first head's marks, unless a kept version of some head has the file again.
func eraseWorkingCopies(ctx context.Context, ws *workspace.Workspace, heads []*state.Head, hashes []string,
	purged map[int64]string,
) error {
	marked := slices.Collect(maps.Keys(heads[0].Marks.PurgedFiles()))
	copies, err := workingCopies(ctx, ws, heads[0].ID, slices.Concat(marked, hashes))
	if err != nil || len(copies) == 0 {
		return err
	}
	paths := slices.Sorted(maps.Keys(copies))
	kept := map[string]bool{}
	for h, entry := range state.KeptOnAny(heads) {
		if purged[entry.Snapshot] != "" {
			continue
		}
		assets, err := h.Assets(ctx, h.Snapshots[entry.Snapshot])
		if err != nil {
			return fmt.Errorf("%s may be all that is left of a kept version, so it is not deleted: %w", words.Few(paths), err)
		}
		for _, a := range assets {
			kept[state.ShortHash(a.SHA256)] = true
		}
	}
	for _, path := range paths {
		if kept[copies[path]] {
			continue
		}
		if err := durable.Remove(path); err != nil {
			return err
		}
		ws.Warnf("%s was a copy of what is purged, and is deleted", path)
	}
	return nil
}
