package announce

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"portolan/backend"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/workspace"
	"portolan/internal/site/catalogs"
)

// The lists of all collections are as long as the catalog, so a command that changes many collections writes them
// once, at its end. A post-publish command may copy or check the whole catalog, though. So the lists are also written
// before such commands, but only so often that the work stays in proportion to the collections.

// mostListings is how many versions of one call of Each get the lists written before their post-publish commands.
const mostListings = 10

// listingsKey marks the context value that counts those versions.
type listingsKey struct{}

// listingNow returns a context in which the lists are not put off, unless that has been asked too often.
func listingNow(ctx context.Context) context.Context {
	count, inEach := ctx.Value(listingsKey{}).(*atomic.Int64)
	if !inEach || count.Add(1) > mostListings {
		return ctx
	}
	return catalogs.Alone(ctx)
}

// Each calls change for each collection until it fails, and then writes the catalogs above them.
func Each(ctx context.Context, ws *workspace.Workspace, ids []backend.CollectionID, change catalogs.Visit) error {
	if ctx.Value(listingsKey{}) == nil {
		ctx = context.WithValue(ctx, listingsKey{}, new(atomic.Int64))
	}
	return catalogs.Each(ctx, ids, change, func(ctx context.Context, id backend.CollectionID) error {
		h, err := ws.Load(ctx, id)
		if err != nil || len(h.Ledger) == 0 { // Its first version may have been refused.
			return err
		}
		return PostAdd(ctx, ws, backend.Batch{Collection: id, Version: h.Number()})
	})
}

// Current runs PostAdd for whatever version a collection is at.
func Current(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	batch := backend.Batch{Collection: id}
	h, err := ws.Load(ctx, id)
	if err == nil { // PostAdd reads the collection again, and reports a failure.
		batch.Version = h.Number()
	}
	return PostAdd(ctx, ws, batch)
}

// Stage announces each collection that a committed stage has changed.
func Stage(ctx context.Context, s *merge.Stage) error {
	if !s.Public() {
		return nil
	}
	for _, note := range s.Withdrawn {
		s.Warn(note)
	}
	jobs := map[backend.CollectionID][]*publish.Job{}
	for _, job := range s.Jobs {
		jobs[job.ID] = append(jobs[job.ID], job)
	}
	var failures error
	change := func(ctx context.Context, id backend.CollectionID) error {
		failures = errors.Join(failures, afterStage(ctx, s.Stage.Parent, id, jobs[id]))
		return nil
	}
	listing := Each(ctx, s.Stage.Parent, slices.Sorted(maps.Keys(s.Stage.Changed)), change)
	if failures != nil { // The listing has then most likely failed for the same cause.
		return failures
	}
	return listing
}

func afterStage(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, jobs []*publish.Job) error {
	if len(jobs) == 0 {
		return Current(ctx, ws, id)
	}
	return Change(ctx, ws, jobs[len(jobs)-1].Batch(), jobs...)
}
