package purge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/redact"
	"portolan/internal/collection/state"
	"portolan/internal/collection/sweep"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
)

// Erase deletes what the purge has left in the catalog, once it is committed.
func (p *Plan) Erase(ctx context.Context, ws *workspace.Workspace) error {
	return erase(ctx, ws, p.head.ID, p)
}

// Follow erases after purges that came from the remote, or were cut short.
func Follow(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	done, _ := os.ReadFile(erasedFile(ws, h.ID)) // without it, the work is done again
	count, unerased := countPurges(h), h.Incremental && h.Marks.Unerased()
	if count == 0 || (string(done) == strconv.Itoa(count) && !unerased) {
		return nil
	}
	return erase(ctx, ws, h.ID, new(Plan))
}

// ExpectMore makes the next Follow look again. It comes before a rebase, which may fetch
// files that were purged here, or leave behind a version that had them.
func ExpectMore(ws *workspace.Workspace, id backend.CollectionID) error {
	err := os.Remove(erasedFile(ws, id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// countPurges counts marks and not versions, since two catalogs may purge different files of one.
func countPurges(h *state.Head) int { return len(h.Marks.Purges()) }

// erasedFile counts the purges that erase has finished with.
func erasedFile(ws *workspace.Workspace, id backend.CollectionID) string {
	return ws.Path(layout.Derived + "/" + id.Href("erased.txt"))
}

// erase goes by what is still needed, so it finishes any purge. The plan adds what is known
// of one that has just been made.
func erase(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, plan *Plan) error {
	ctx, done := store.Linger(ctx)
	defer done()
	if err := basis.Erase(ws.Folder, id); err != nil {
		return err
	}
	if err := leavePurged(ctx, ws, id); err != nil {
		return err
	}
	if err := dropEngineCopies(ctx, ws, id); err != nil {
		return err
	}
	replaced, err := eraseRows(ctx, ws, id)
	if err != nil {
		return err
	}
	h, err := ws.LoadIssued(ctx, id)
	if errors.Is(err, backend.ErrNotFound) && len(plan.versions) > 0 { // Only this branch had it, and all is purged.
		h, err = plan.versions[0].head, nil
	}
	if err != nil {
		return err
	}
	return plan.deleteFiles(ctx, ws, h, replaced)
}

// deleteFiles deletes the stored files and the working files that no version of any ref has any longer.
func (p *Plan) deleteFiles(ctx context.Context, ws *workspace.Workspace, h *state.Head, replaced []string) error {
	if err := ws.CheckSole(ctx, h.Table); err != nil {
		return fmt.Errorf("the purged files were not deleted: %w", err)
	}
	purged := h.Marks.Purged()
	for snapshot := range p.named {
		purged[snapshot] = p.opts.Reason
	}
	swept, err := sweep.Twice(ctx, ws.Unseen(), func(ctx context.Context) (backend.CollectResult, error) {
		return sweepPurged(ctx, ws, h, purged, slices.Concat(p.files, replaced))
	})
	if err != nil {
		return err
	}
	if swept.Spared > 0 {
		ws.Warnf("%s that no version has may be a running writer's, and were left; 'portolan gc' deletes them later",
			words.Count(swept.Spared, "file"))
	}
	issued, marked := h.Issued(), h.Marks.PurgedFiles()
	restored, err := restoredOf(ws, h.ID, func(number, asset string) (bool, error) {
		entry, _ := issued.Find(number)
		return purged[entry.Snapshot] != "" && (p.mayTake(asset) || marked[asset] != ""), nil
	})
	if err != nil {
		return err
	}
	if err := eraseWorkingCopies(ctx, ws, []*state.Head{h}, slices.Concat(p.hashes, restored), purged); err != nil {
		return err
	}
	if swept.Spared > 0 { // The next sync tries again.
		return ExpectMore(ws, h.ID)
	}
	return durable.Replace(erasedFile(ws, h.ID), []byte(strconv.Itoa(countPurges(h))))
}

// EraseFeatures deletes what a purge of features has left in the catalog, once it is committed.
func EraseFeatures(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	return erase(ctx, ws, id, new(Plan))
}

// eraseRows takes purged rows out of the pieces that versions share. It returns the files that it replaced.
func eraseRows(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) ([]string, error) {
	turn, err := ws.TakeTurn(ctx, id)
	if err != nil {
		return nil, err
	}
	h, err := ws.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	if h.Table == nil {
		return nil, turn.End(ctx)
	}
	if err := ws.CheckErasable(ctx, h); err != nil {
		return nil, fmt.Errorf("the purged files were not deleted: %w", err)
	}
	replaced, err := redact.Erase(ctx, ws, h, turn)
	if err != nil {
		return nil, err
	}
	return replaced, turn.End(ctx)
}
