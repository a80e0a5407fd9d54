// Package branches makes, resets, deletes and merges the refs of a catalog, and keeps its
// collections whole while it does.
package branches

import (
	"context"
	"fmt"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/merge"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/sharednote"
)

// Create makes a branch or a tag at the commit of from.
func Create(ctx context.Context, r *repo.Repo, t backend.RefType, name string, from graph.Ref) (graph.Ref, error) {
	ref := graph.Ref{Type: t, Name: name, Hash: from.Hash}
	if err := r.Main.Config.Ensure(repo.Name); err != nil {
		return ref, err
	}
	return ref, r.Update(ctx, func(tx *graph.Tx) error {
		if err := tx.Create(ctx, ref); err != nil {
			return err
		}
		return checkMove(ctx, r, tx, from)
	})
}

// checkMove refuses to point a ref at a commit that has lost a version or a table, and makes
// a prune that is under way look at the refs again.
func checkMove(ctx context.Context, r *repo.Repo, tx *graph.Tx, to graph.Ref) error {
	// All that is at the head of a ref is kept, so only what differs needs a look.
	whole, err := tx.Ref(ctx, to.Name)
	if err != nil {
		whole, err = tx.Ref(ctx, backend.DefaultBranch)
	}
	if err != nil {
		return err
	}
	for change, err := range tx.Diff(ctx, whole.Hash, to.Hash, "") {
		if err != nil {
			return err
		}
		if err := r.CheckUnexpired(ctx, &tx.View, change); err != nil {
			return err
		}
		id, ours := tables.CollectionAt(change.Key)
		if ours && change.To != nil {
			note, err := sharednote.Read(ctx, &tx.View, id)
			if err != nil {
				return err
			}
			if err := repo.CheckKept(note, id, change.To, to.Hash); err != nil {
				return err
			}
		}
	}
	return repo.NoteMove(ctx, tx)
}

// Delete removes a branch or a tag, if it is as expected. Its files stay until gc.
func Delete(ctx context.Context, r *repo.Repo, expected graph.Ref) (ref graph.Ref, err error) {
	// A refusal must not make a database, as a transaction would.
	if _, err := r.Graph.Expect(ctx, expected); err != nil {
		return ref, err
	}
	err = r.Update(ctx, func(tx *graph.Tx) (err error) {
		ref, err = tx.Delete(ctx, expected)
		return err
	})
	return ref, err
}

// Assign moves a branch or a tag to the commit of to, if it is as expected.
func Assign(ctx context.Context, r *repo.Repo, expected, to graph.Ref) (ref graph.Ref, err error) {
	move := func(tx *graph.Tx) (err error) {
		if err := checkMove(ctx, r, tx, to); err != nil {
			return err
		}
		ref, err = tx.Assign(ctx, expected, to.Hash)
		return err
	}
	if !expected.IsDefault() {
		err = r.Update(ctx, move)
		return ref, err
	}
	err = r.OnMain().Together(ctx, false, func(w *repo.Work, s *merge.Stage) error {
		if _, err := r.Graph.Expect(ctx, expected); err != nil {
			return err
		}
		w.Record = func(tx *graph.Tx) error {
			now, err := tx.Ref(ctx, expected.Name)
			if err != nil {
				return err
			}
			if now != w.Head {
				return tables.ErrRace
			}
			// So that the reset can be undone, gc keeps the commits that it leaves.
			if err := tx.SetNote(repo.FormerNote+string(w.Head.Hash), true); err != nil {
				return err
			}
			return move(tx)
		}
		if w.Head.Hash == to.Hash {
			return repairAll(ctx, w, s)
		}
		reason := fmt.Sprintf("%s was reset to commit %s", expected.Name, to.Hash.Short())
		for change, err := range r.Graph.Diff(ctx, w.Head.Hash, to.Hash, "") {
			if err != nil {
				return err
			}
			if err := w.Follow(ctx, s, change, to.Hash, reason); err != nil {
				return err
			}
		}
		return nil
	})
	return ref, err
}
