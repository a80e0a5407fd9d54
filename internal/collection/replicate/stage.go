package replicate

import (
	"context"
	"errors"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
)

// Begin starts the transaction of one attempt at a commit.
type Begin func(ctx context.Context, rehearsal bool) (tables.Transaction, error)

// Together commits all that do stages, or nothing, and then runs the hooks. If it loses a race
// it calls do again, on a new stage. A rehearsal writes nothing and runs no hooks.
func Together(ctx context.Context, ws *workspace.Workspace, begin Begin, rehearsal bool, do func(*merge.Stage) error,
) error {
	s, err := Commit(ctx, ws, begin, rehearsal, do)
	if s == nil {
		return err
	}
	for _, job := range s.Jobs {
		defer job.Files.Tidy(ctx)
	}
	if err != nil || rehearsal {
		return err
	}
	return AnnounceAll(ctx, s)
}

// Commit is Together without the hooks. It returns the last stage.
func Commit(ctx context.Context, ws *workspace.Workspace, begin Begin, rehearsal bool, do func(*merge.Stage) error,
) (s *merge.Stage, err error) {
	if !rehearsal {
		done, err := ws.Writing(ctx)
		if err != nil {
			return nil, err
		}
		defer done()
	}
	err = tables.Retry(ctx, "the branch", func() error {
		tx, err := begin(ctx, rehearsal)
		if err != nil {
			return err
		}
		s = &merge.Stage{Workspace: ws.Staged(tx, rehearsal)}
		err = finish(ctx, s.Stage, do(s))
		if late, ok := errors.AsType[upstream.BehindError](err); ok {
			return catchUpAndRetry(ctx, ws, late.ID)
		}
		return err
	})
	return s, err
}

// finish commits a stage unless staging it failed, and cleans up after a commit that was not made.
func finish(ctx context.Context, s *workspace.Stage, staging error) error {
	var err error
	if staging != nil {
		err = fault.Errorf(tables.ErrNotCommitted, "%w", staging)
	} else {
		err = s.Tx.Finish(ctx)
	}
	if workspace.NotMade(err) {
		s.Tx.Abandon(ctx)
		for _, undo := range s.Undo {
			undo(ctx)
		}
	}
	return err
}

func catchUpAndRetry(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	h, err := ws.Load(ctx, id)
	if err != nil {
		return err
	}
	if _, _, err := CatchUp(ctx, ws, h, false); err != nil {
		return err
	}
	return tables.ErrRace
}

// AnnounceAll runs Announce for each collection that a committed stage has changed.
func AnnounceAll(ctx context.Context, s *merge.Stage) (err error) {
	if !s.Public() {
		return nil
	}
	for _, note := range s.Withdrawn {
		s.Warn(note)
	}
	announce := func(ctx context.Context, id backend.CollectionID) error {
		jobs := slices.DeleteFunc(slices.Clone(s.Jobs), func(j *publish.Job) bool { return j.ID != id })
		batch := backend.Batch{Collection: id}
		if len(jobs) > 0 {
			batch = jobs[len(jobs)-1].Batch()
		} else if h, unread := s.Load(ctx, id); unread == nil { // Announce reads it again, and reports
			batch.Version = h.Number()
		}
		err = errors.Join(err, Announce(ctx, s.Stage.Parent, batch, jobs...))
		return nil
	}
	listing := Each(ctx, s.Stage.Parent, slices.Sorted(maps.Keys(s.Stage.Changed)), announce)
	if err == nil { // Otherwise it has most likely failed for the same cause.
		return listing
	}
	return err
}
