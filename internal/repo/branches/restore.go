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
) (result Merged, err error) {
	e, err := r.OnBranch(ctx, branch)
	if err != nil {
		return result, err
	}
	err = e.Together(ctx, dryRun, func(w *repo.Work, s *merge.Stage) (err error) {
		d := graph.Draft{Meta: graph.Meta{Message: message}}
		result, w.Sources = Merged{Before: w.Head.Hash, After: w.Head.Hash}, []graph.Hash{from}
		for _, key := range keys {
			sides := graph.Sides{
				Key: key, Behavior: backend.Force,
				Replay: graph.Replay{Base: w.Head.Hash, Source: from, Meta: d.Meta, Kind: graph.Revert},
			}
			sides.Source, err = r.Graph.Get(ctx, from, key)
			if err != nil {
				return err
			}
			sides.Target, err = r.Graph.Get(ctx, w.Head.Hash, key)
			if err != nil {
				return err
			}
			sides.Base = sides.Target
			outcome, err := Request{}.collection(ctx, w, s, sides, nil)
			if err != nil {
				return err
			}
			if outcome == nil {
				outcome = sides.ByPointer()
			}
			if outcome.Conflicts != nil {
				return graph.Refuse(outcome.Conflicts)
			}
			if !outcome.Content.Equal(sides.Target) {
				d.Changes = append(d.Changes, graph.Change{Key: key, From: sides.Target, To: outcome.Content})
			}
		}
		if len(d.Changes) > 0 {
			Request{}.commitAll(ctx, w, []graph.Draft{d}, &result)
		}
		return nil
	})
	return result, err
}
