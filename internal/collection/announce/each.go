package announce

import (
	"context"
	"errors"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/workspace"
	"portolan/internal/site/catalogs"
)

// The lists of all collections are as long as the catalog, so a command that changes many collections writes them
// once, at its end. A post-publish command may copy or check the whole catalog, though, and must find it complete.
// With such commands the collections are therefore changed in a few rounds. Each ends with the lists, and then the
// commands for its versions.

const mostRounds = 10

// round has what waits for the lists.
type round struct {
	versions [][]backend.Batch // Each has the new versions of one collection.
	tidying  []func()
}

type roundKey struct{}

// Each calls change for each collection until it fails, and writes the catalogs above them.
func Each(ctx context.Context, ws *workspace.Workspace, ids []backend.CollectionID, change catalogs.Visit) error {
	again := func(ctx context.Context, id backend.CollectionID) error {
		h, err := ws.Load(ctx, id)
		if err != nil || len(h.Ledger) == 0 { // Its first version may have been refused.
			return err
		}
		return PostAdd(ctx, ws, backend.Batch{Collection: id, Version: h.Number()})
	}
	if len(ids) == 0 || !hasCommands(ws) {
		return catalogs.Each(ctx, ids, change, again)
	}
	var failed []string
	var stopped, listing error
	visit := func(ctx context.Context, id backend.CollectionID) error {
		stopped = change(ctx, id)
		return stopped
	}
	for some := range slices.Chunk(ids, (len(ids)+mostRounds-1)/mostRounds) {
		r, inRound := new(round), ctx
		if len(some) > 1 { // A single collection puts nothing off.
			inRound = context.WithValue(ctx, roundKey{}, r)
		}
		err := catalogs.Each(inRound, some, visit, again)
		failed = append(failed, r.end(ctx, ws, err)...)
		if stopped != nil {
			return err
		}
		if err != nil { // A remote that is down keeps no later collection from being changed.
			listing = err
		}
	}
	if listing == nil && len(failed) > 0 {
		return fault.Errorf(backend.ErrPostAdd,
			"the new versions stand, but a post-publish command failed for %s", words.Few(failed))
	}
	return listing
}

// end runs the commands unless the round has failed. It returns the collections for which one fails.
func (r *round) end(ctx context.Context, ws *workspace.Workspace, failure error) (failed []string) {
	for _, versions := range r.versions {
		err := afterPublish(ctx, ws, versions, failure)
		if err != nil && failure == nil {
			ws.Warn(err.Error())
			failed = append(failed, string(versions[0].Collection))
		}
	}
	for _, tidy := range r.tidying {
		tidy()
	}
	return failed
}

// AfterCommands calls tidy once no post-publish command is waiting to read the files that were just published.
func AfterCommands(ctx context.Context, tidy func()) {
	r, inRound := ctx.Value(roundKey{}).(*round)
	if !inRound {
		tidy()
		return
	}
	r.tidying = append(r.tidying, tidy)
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
