package gc

import (
	"context"
	"slices"

	"portolan/internal/graph"
	"portolan/internal/repo"
)

// This file finds the commits that refs reach, and forgets the others.

// changed is a commit, with what it changed.
type changed struct {
	*graph.Commit
	changes []graph.Change
}

// read adds a commit to those that have been read.
func (c *collector) read(ctx context.Context, v *graph.View, commit *graph.Commit) error {
	if _, known := c.commits[commit.Hash]; known {
		return nil
	}
	changes, err := v.Changes(ctx, commit.Parent, commit.Hash)
	if err == nil {
		c.commits[commit.Hash] = changed{commit, changes}
	}
	return err
}

// readAll reads every commit that is stored.
func (c *collector) readAll(ctx context.Context, v *graph.View) error {
	hashes, err := v.Hashes(ctx, "")
	if err != nil {
		return err
	}
	seen := map[graph.Hash]bool{}
	for h := range c.commits {
		seen[h] = true
	}
	return v.Mark(ctx, seen, hashes, func(commit *graph.Commit) error { return c.read(ctx, v, commit) })
}

// mark reads the refs, and adds what they reach to what has been reached.
func (c *collector) mark(ctx context.Context, v *graph.View) (err error) {
	c.heads, err = v.Refs(ctx)
	if err != nil {
		return err
	}
	former, err := graph.Notes[bool](ctx, v, repo.FormerNote)
	if err != nil {
		return err
	}
	c.former = nil
	for h := range former {
		c.former = append(c.former, graph.Hash(h))
	}
	roots := slices.Clone(c.former)
	for _, ref := range c.heads {
		roots = append(roots, ref.Hash)
	}
	return v.Mark(ctx, c.reached, roots, func(commit *graph.Commit) error { return c.read(ctx, v, commit) })
}

// forget deletes the commits that no ref reaches, and notes the folders that only they named.
func (c *collector) forget(ctx context.Context) error {
	// Most of the marking is done first, so that writers wait only for the rest.
	err := c.mark(ctx, &c.Graph.View)
	if err != nil || c.dryRun || len(c.reached) == len(c.commits) {
		return err
	}
	return c.Update(ctx, func(tx *graph.Tx) error {
		// A commit that was made meanwhile, and is on no ref, must not outlive its parent.
		if err := c.readAll(ctx, &tx.View); err != nil {
			return err
		}
		if err := c.mark(ctx, &tx.View); err != nil {
			return err
		}
		if err := c.noteForgotten(ctx, tx); err != nil {
			return err
		}
		if err := tx.Note(ctx, unsweptNote, &c.unswept); err != nil {
			return err
		}
		for h := range c.commits {
			if !c.reached[h] {
				tx.Forget(h)
			}
		}
		c.unswept = c.foldersOf(c.unswept)
		return tx.SetNote(unsweptNote, c.unswept)
	})
}
