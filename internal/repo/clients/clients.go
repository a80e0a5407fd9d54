// Package clients makes the commits that engines and other Nessie clients ask for.
package clients

import (
	"context"
	"errors"
	"slices"

	"portolan/internal/collection/admit"
	"portolan/internal/collection/merge"
	"portolan/internal/graph"
	"portolan/internal/repo"
)

// Request asks for operations on keys, as a Nessie client does.
type Request struct {
	Branch     string
	Seen       graph.Hash // This is the commit that the operations were made against.
	Meta       graph.Meta
	Operations []graph.Operation
	Writer     admit.Writer
}

// Commit makes a commit, and returns its changes with their content IDs. If all that it does is
// ask for a release, that is made in its place.
func Commit(ctx context.Context, r *repo.Repo, c Request) (graph.Ref, []graph.Change, error) {
	head, changes, err := Record(ctx, r, c)
	asked, isRelease := errors.AsType[*admit.ReleaseAsked](err)
	if !isRelease || len(changes) > 1 {
		return head, changes, err
	}
	unfinished := Releaser{r.Main, r}.InPlaceOfCommit(ctx, c.Branch, asked)
	head, err = r.Graph.Ref(ctx, c.Branch)
	if err != nil {
		return head, nil, err
	}
	return head, changes, unfinished
}

// Record is Commit, but leaves an admit.ReleaseAsked to its caller.
func Record(ctx context.Context, r *repo.Repo, c Request) (head graph.Ref, changes []graph.Change, err error) {
	changes, err = r.Graph.Prepare(ctx, c.Seen, c.Operations)
	isPlain := err == nil && !slices.ContainsFunc(changes, touchesCollection)
	if !isPlain { // A plain commit reads its branch only in its transaction, to spare a round trip.
		if _, err := r.Graph.Seen(ctx, c.Branch, c.Seen); err != nil {
			return head, nil, err
		}
	}
	if err != nil {
		return head, nil, err
	}
	for i, change := range changes {
		if change.To != nil && change.To != change.From {
			changes[i].To = new(*change.To)
			changes[i].To.Metadata = r.Relative(change.To.Metadata)
		}
	}
	checkUnexpired := r.Vet(ctx, changes)
	finish := func(tx *graph.Tx, changes []graph.Change) (err error) {
		head, err = tx.Seen(ctx, c.Branch, c.Seen)
		if err != nil {
			return err
		}
		if err := checkUnexpired(&tx.View); err != nil {
			return err
		}
		made, err := tx.Append(ctx, c.Branch, graph.Draft{Meta: r.Signed(ctx, c.Meta), Changes: changes})
		if err == nil {
			head.Hash = made.Hash
		}
		return err
	}
	if isPlain {
		err = r.Update(ctx, func(tx *graph.Tx) error { return finish(tx, changes) })
		return head, changes, err
	}
	branch, err := r.OnBranch(ctx, c.Branch)
	if err != nil {
		return head, nil, err
	}
	err = branch.Together(ctx, false, func(w *repo.Work, s *merge.Stage) error {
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
