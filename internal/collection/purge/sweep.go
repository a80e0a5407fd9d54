package purge

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/scrub"
	"portolan/internal/collection/garbage"
	"portolan/internal/collection/state"
	"portolan/internal/collection/sweep"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
)

// This file deletes the purged files from a collection's folder in the warehouse.

// sweepPurged deletes what no ref needs from a collection's folder. A commit has named the settled files.
func sweepPurged(ctx context.Context, ws *workspace.Workspace, h *state.Head, purged map[int64]string,
	settled []string,
) (none backend.CollectResult, err error) {
	s, err := garbage.NewSweep(ws, backend.CollectOptions{OlderThan: new(time.Duration(0))})
	if err != nil {
		return none, err
	}
	s.Issued(h.Table.Files, h.Issued())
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
