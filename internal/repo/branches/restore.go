package branches

import (
	"context"

	"portolan/backend"
	"portolan/internal/collection/merge"
	"portolan/internal/graph"
	"portolan/internal/repo"
)

// RestoreKeys makes one commit that gives keys the contents that they have at a
// commit. A collection goes back to the version that it had there.
func RestoreKeys(
	ctx context.Context, r *repo.Repo, branch string, keys []graph.Key, from graph.Hash, message string, dryRun bool,
) (Merged, error) {
	into, err := r.OnBranch(ctx, branch)
	if err != nil {
		return Merged{}, err
	}
	a := new(attempt)
	err = into.Together(ctx, dryRun, func(w *repo.Work, s *merge.Stage) error {
		a = newAttempt(Request{}, w, s)
		d := graph.Draft{Meta: graph.Meta{Message: message}}
		replay := graph.Replay{Base: w.Head.Hash, Source: from, Meta: d.Meta, Kind: graph.Revert}
		for _, key := range keys {
			change, err := a.restore(ctx, key, replay)
			if err != nil {
				return err
			}
			if !change.From.Equal(change.To) {
				d.Changes = append(d.Changes, change)
			}
		}
		if len(d.Changes) > 0 {
			a.commitAll(ctx, []graph.Draft{d}, []graph.Replay{replay})
		}
		return nil
	})
	a.noteRenumbered()
	return a.result, err
}

// restore returns the change that takes a key from a replay's base to its source.
func (a *attempt) restore(ctx context.Context, key graph.Key, replay graph.Replay) (graph.Change, error) {
	was, err := a.work.Graph.Get(ctx, replay.Source, key)
	if err != nil {
		return graph.Change{}, err
	}
	is, err := a.work.Graph.Get(ctx, replay.Base, key)
	if err != nil {
		return graph.Change{}, err
	}
	sides := graph.Sides{Key: key, Base: is, Source: was, Target: is, Behavior: backend.Force, Replay: replay}
	outcome, err := a.collection(ctx, sides, nil)
	if err != nil {
		return graph.Change{}, err
	}
	if outcome == nil {
		outcome = sides.ByPointer()
	}
	return graph.Change{Key: key, From: is, To: outcome.Content}, graph.Refuse(outcome.Conflicts)
}
