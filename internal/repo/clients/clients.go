// Package clients makes the commits that engines and other Nessie clients ask for.
package clients

import (
	"context"
	"slices"

	"portolan/internal/collection/admit"
	"portolan/internal/collection/merge"
	"portolan/internal/graph"
	"portolan/internal/repo"
)

// Request asks for operations on keys, as a Nessie client does.
type Request struct {
	Branch     string
	Seen       graph.Hash // the commit that the operations were made against
	Meta       graph.Meta
	Operations []graph.Operation
	Writer     admit.Writer
}

// Commit makes a commit, and returns its changes with their content IDs.
func Commit(ctx context.Context, r *repo.Repo, c Request) (head graph.Ref, changes []graph.Change, err error) {
	head, err = r.Graph.Seen(ctx, c.Branch, c.Seen)
	if err != nil {
		return head, nil, err
	}
	changes, err = r.Graph.Prepare(ctx, c.Seen, c.Operations)
	if err != nil {
		return head, nil, err
	}
	for i, change := range changes {
		if change.To != nil && change.To != change.From {
			changes[i].To = new(*change.To)
			changes[i].To.Metadata = r.Relative(change.To.Metadata)
		}
	}
	finish := func(tx *graph.Tx, changes []graph.Change) error {
		made, err := tx.Append(ctx, c.Branch, graph.Draft{Meta: r.Signed(ctx, c.Meta), Changes: changes})
		if err == nil {
			head.Hash = made.Hash
		}
		return err
	}
	if !slices.ContainsFunc(changes, touchesCollection) {
		err = r.Update(ctx, func(tx *graph.Tx) error { return finish(tx, changes) })
		return head, changes, err
	}
	e, err := r.OnBranch(ctx, c.Branch)
	if err != nil {
		return head, nil, err
	}
	err = e.Together(ctx, false, func(w *repo.Work, s *merge.Stage) error {
		admitted := slices.Clone(changes)
		for i, change := range changes {
			if touchesCollection(change) {
				admitted[i].To, err = admitChange(ctx, w, s, change, c.Writer)
				if err != nil {
					return err
				}
			}
		}
		w.Record = func(tx *graph.Tx) error { return finish(tx, admitted) }
		return nil
	})
	return head, changes, err
}
