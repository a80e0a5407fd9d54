package request

import (
	"context"
	"errors"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/announce"
	"portolan/internal/collection/catchup"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/state"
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
	return announce.Stage(ctx, s)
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
	_, standing, err := catchup.IfBehind(ctx, ws, h, false)
	if err != nil && !standing.Diverged() { // The next attempt judges that.
		return err
	}
	return tables.ErrRace
}

// PublishAll publishes to several collections in one commit. ws must be on a ref.
func PublishAll(ctx context.Context, ws *workspace.Workspace, changes map[backend.CollectionID]backend.PublishOptions,
) (map[backend.CollectionID]backend.PublishResult, error) {
	rehearsal := false
	for _, opts := range changes {
		rehearsal = rehearsal || opts.DryRun
	}
	var requests []*Request
	for _, id := range slices.Sorted(maps.Keys(changes)) {
		opts := changes[id]
		opts.DryRun = rehearsal
		r, err := Prepare(ctx, ws, id, opts)
		if err != nil {
			return nil, err
		}
		requests = append(requests, r)
	}

	s, err := Commit(ctx, ws, ws.Ref.Begin, rehearsal, func(s *merge.Stage) error { return stageAll(ctx, s, requests) })
	for _, r := range requests {
		if workspace.NotMade(err) {
			r.Files.Unuse()
		}
		defer r.Files.Tidy(ctx)
	}
	if err != nil {
		return nil, err
	}
	if !rehearsal {
		err = announce.Stage(ctx, s)
	}
	results := map[backend.CollectionID]backend.PublishResult{}
	for _, r := range requests {
		if r.Result.Number != "" {
			results[r.ID] = r.Result
		}
		if !rehearsal {
			err = errors.Join(err, r.remember(ctx))
		}
	}
	return results, err
}

func stageAll(ctx context.Context, s *merge.Stage, requests []*Request) error {
	for _, r := range requests { // The attempt before was not made after all.
		r.Files.Unuse()
	}
	for _, r := range requests {
		err := s.Attempt(ctx, r.ID, func(h *state.Head) error {
			if s.Rehearsing() {
				h = r.Head
			}
			return r.Attempt(ctx, s.Workspace, h)
		})
		if errors.Is(err, intake.ErrNothing) && len(r.Options.Found) > 0 { // All its files are another branch's.
			continue
		}
		if err != nil {
			return err
		}
		s.Jobs = append(s.Jobs, r.Job)
		s.Stage.Changed[r.ID] = true // Even an unchanged publish repairs what is derived.
	}
	return nil
}
