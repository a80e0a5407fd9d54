package purge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/scrub"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/garbage"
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
	if count := countPurges(h); count == 0 || (string(done) == strconv.Itoa(count) && !isUnerased(h)) {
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

func isUnerased(h *state.Head) bool { return h.Incremental && h.Marks.Unerased() }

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
	if errors.Is(err, backend.ErrNotFound) && len(plan.versions) > 0 { // it was only on this branch, and all is purged
		h, err = plan.versions[0].head, nil
	}
	if err != nil {
		return err
	}
	if err := ws.CheckSole(ctx, h.Table); err != nil {
		return fmt.Errorf("the purged files were not deleted: %w", err)
	}
	purged := h.Marks.Purged()
	for snapshot := range plan.named {
		purged[snapshot] = plan.opts.Reason
	}
	swept, err := sweep.Twice(ctx, ws.Unseen(), func(ctx context.Context) (backend.CollectResult, error) {
		return sweepPurged(ctx, ws, h, purged, slices.Concat(plan.files, replaced))
	})
	if err != nil {
		return err
	}
	if swept.Spared > 0 {
		ws.Warnf("%s that no version has may be a running writer's, and were left; 'portolan gc' deletes them later",
			words.Count(swept.Spared, "file"))
	}
	if err := eraseWorkingCopies(ctx, ws, []*state.Head{h}, plan.hashes, purged); err != nil {
		return err
	}
	if swept.Spared > 0 { // The next sync tries again.
		return ExpectMore(ws, id)
	}
	return durable.Replace(erasedFile(ws, id), []byte(strconv.Itoa(countPurges(h))))
}

// sweepPurged deletes what no ref needs from a collection's folder. A commit has named the settled files.
func sweepPurged(ctx context.Context, ws *workspace.Workspace, h *state.Head, purged map[int64]string,
	settled []string,
) (none backend.CollectResult, err error) {
	s, err := garbage.NewSweep(ws, backend.CollectOptions{OlderThan: new(time.Duration(0))})
	if err != nil {
		return none, err
	}
	s.Issued(h.Table.Files, h.Ledger)
	if h.Shared != nil {
		s.Issued(h.Table.Files, h.Shared.Issued)
	}
	s.List(ctx, h.Table.Files)
	if err := s.Listed(ctx); err != nil {
		return none, err
	}
	for _, at := range settled {
		s.Settle(at)
	}
	if err := keepUnpurged(ctx, ws, s, h, purged); err != nil {
		return none, err
	}
	return s.Finish(ctx)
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

// keepUnpurged tells a sweep what any ref needs, and scrubs the metadata, which all stays.
func keepUnpurged(ctx context.Context, ws *workspace.Workspace, s *sweep.Sweep, before *state.Head,
	purged map[int64]string,
) error {
	files := before.Table.Files
	sizes, err := files.List(ctx, "")
	if err != nil {
		return err
	}
	maps.DeleteFunc(sizes, func(key string, _ int64) bool { return state.IsData(key) })
	nameOf := func(at string) string { return path.Base(relocate.FirstName(at)) }
	needed := map[string]bool{}
	err = eachNeedOfAnyRef(ctx, ws, before.ID, func(at string) { // after the listing, as the sweep requires
		needed[nameOf(at)] = true
		s.Keep(at)
	})
	if err != nil {
		return err
	}

	var staying []string
	for _, key := range slices.Sorted(maps.Keys(sizes)) {
		if strings.HasSuffix(key, ".metadata.json") || needed[nameOf(key)] {
			staying = append(staying, key)
			s.Leave(files.Location(key))
			continue
		}
		snapshot, _ := strconv.ParseInt(snapshotIn.FindString(key), 10, 64)
		if purged[snapshot] == "" {
			continue
		}
		s.Settle(files.Location(key))
		if key != fmt.Sprintf(layout.Record, snapshot) {
			continue
		}
		if err := settleAssets(ctx, s, files, key); err != nil {
			return err
		}
	}
	return scrub.Table(ctx, files, staying, purged)
}

// snapshotIn finds the snapshot in the name of its record, manifest or manifest list.
var snapshotIn = regexp.MustCompile(`\d+`)

func eachNeedOfAnyRef(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, need func(string)) error {
	h, err := ws.Load(ctx, id)
	if err != nil {
		return err
	}
	heads, err := ws.EveryHead(ctx, h)
	if err != nil {
		return err
	}
	seen := map[int64]bool{}
	for _, h := range heads {
		if h.Table == nil {
			continue
		}
		if err := state.EachNeed(ctx, h.Table, func(snapshot int64) bool { return !seen[snapshot] }, need); err != nil {
			return err
		}
		for snapshot := range h.Snapshots {
			seen[snapshot] = true
		}
	}
	return nil
}

// settleAssets tells a sweep of the files in a purged version's record. After a purge that was
// cut short only the record, which is deleted after them, tells them from those of a writer on
// another machine.
func settleAssets(ctx context.Context, s *sweep.Sweep, files store.Store, record string) error {
	data, err := store.ReadOptional(ctx, files, record)
	if err != nil {
		return err
	}
	var r state.Record
	_ = json.Unmarshal(data, &r) // the files of a damaged one wait for gc
	for _, a := range r.Assets {
		for _, f := range a.Files() {
			s.Settle(files.Location(f.Key))
		}
	}
	return nil
}
