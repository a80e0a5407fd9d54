// Package gc collects the garbage of a catalog with branches.
package gc

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/expire"
	"portolan/internal/collection/retain"
	"portolan/internal/collection/state"
	"portolan/internal/collection/sweep"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/sharednote"
)

// unsweptNote is the graph's note of the folders of forgotten tables that may still hold files.
const unsweptNote = "unswept"

// collector is one collection of garbage.
type collector struct {
	*repo.Repo
	sweep  *sweep.Sweep
	dryRun bool

	engines

	commits  map[graph.Hash]changed
	reached  map[graph.Hash]bool
	heads    []graph.Ref
	former   []graph.Hash       // the commits that the default branch was reset from
	staying  map[string]staying // by metadata file
	retired  map[int64]bool     // pre-releases
	unswept  []string
	complete map[string]bool // the metadata files whose every snapshot is kept
}

// changed is a commit, with what it changed.
type changed struct {
	*graph.Commit
	changes []graph.Change
}

// Run forgets the commits and the pre-releases that no ref has, and then
// deletes the files that nothing needs. Forgetting comes first, so that a ref or a
// merge that is made meanwhile either keeps them alive or fails.
func Run(
	ctx context.Context, r *repo.Repo, opts backend.CollectOptions,
) (none backend.CollectResult, err error) {
	c := &collector{
		Repo: r, dryRun: opts.DryRun, commits: map[graph.Hash]changed{}, reached: map[graph.Hash]bool{},
		retired: map[int64]bool{}, complete: map[string]bool{}, staying: map[string]staying{},
	}
	c.sweep, err = retain.NewSweep(r.Main, opts)
	if err != nil {
		return none, err
	}
	c.engines, err = newEngines(r, c.sweep)
	if err != nil {
		return none, err
	}
	if r.Frozen() != nil && !opts.DryRun {
		return none, r.Frozen()
	}
	steps := []func(context.Context) error{c.checkPolicy, c.list, c.retire, c.forget, c.keep, c.expire, c.slim}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return none, err
		}
	}
	result, err := c.sweep.Finish(ctx)
	result.Expired = c.plan.Tables()
	if err == nil && !opts.DryRun {
		err = c.tidyEngines(ctx)
	}
	if err == nil && result.Spared == 0 && len(c.unswept) > 0 && !opts.DryRun {
		err = r.Update(ctx, func(tx *graph.Tx) error {
			var now []string
			if err := tx.Note(ctx, unsweptNote, &now); err != nil {
				return err
			}
			swept := func(folder string) bool { return slices.Contains(c.unswept, folder) }
			return tx.SetNote(unsweptNote, slices.DeleteFunc(now, swept))
		})
	}
	return result, err
}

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

// contents yields what the reached commits, or the others, have put in the collections' keys and folders.
func (c *collector) contents(reached bool) iter.Seq2[graph.Key, *graph.Content] {
	return func(yield func(graph.Key, *graph.Content) bool) {
		for h, commit := range c.commits {
			for _, change := range commit.changes {
				if c.reached[h] == reached && c.isCollections(change) && !yield(change.Key, change.To) {
					return
				}
			}
		}
	}
}

// isCollections reports whether a change puts a table in a collection's key, or any file in a collection's folder.
func (c *collector) isCollections(change graph.Change) bool {
	if change.To == nil || change.To.Metadata == "" {
		return false
	}
	_, ours := tables.CollectionAt(change.Key)
	return (ours && change.To.Is(graph.Table)) || c.amongCollections(change.To)
}

func (c *collector) amongCollections(content *graph.Content) bool {
	return strings.HasPrefix(content.Metadata, tables.Name+"/") || c.collections[expire.Folder(content.Metadata)]
}

// foldersOf returns the folders in the warehouse of the contents that are not yet reached.
func (c *collector) foldersOf(more []string) []string {
	for _, content := range c.contents(false) {
		if folder := layout.TableFolder(content.Metadata); folder != "" && !repo.IsAbsolute(folder) {
			more = append(more, folder)
		}
	}
	slices.Sort(more)
	return slices.Compact(more)
}

func (c *collector) list(ctx context.Context) error {
	if err := c.Graph.Note(ctx, unsweptNote, &c.unswept); err != nil {
		return err
	}
	if err := c.readAll(ctx, &c.Graph.View); err != nil {
		return err
	}
	all, err := sharednote.All(ctx, &c.Graph.View)
	if err != nil {
		return err
	}
	folders := slices.Clone(c.unswept)
	for id, b := range all {
		folders = append(folders, c.Relative(c.Folder(id, b)))
	}
	for _, folder := range c.foldersOf(folders) {
		files, err := c.Main.OpenStore(ctx, c.Absolute(folder))
		if err != nil {
			return err
		}
		c.sweep.List(ctx, files)
		c.collections[folder] = true
	}
	if err := c.listEngines(ctx); err != nil {
		return err
	}
	return c.sweep.Listed(ctx)
}

// retire marks as pruned the pre-releases that no ref pins.
func (c *collector) retire(ctx context.Context) error {
	all, err := sharednote.All(ctx, &c.Graph.View)
	for id, b := range all {
		if len(b.Origins) > 0 && err == nil {
			err = tables.Retry(ctx, string(id), func() error { return c.retireIn(ctx, id) })
		}
	}
	return err
}

func (c *collector) retireIn(ctx context.Context, id backend.CollectionID) error {
	w, err := c.OnMain().Start(ctx, c.dryRun)
	if err != nil {
		return err
	}
	others, err := w.OthersOf(ctx, id)
	if errors.Is(err, backend.ErrDamaged) { // keep reports it, and spares the folder
		return nil
	} else if err != nil {
		return err
	}
	s, orphans := w.States[id], map[int64]bool{}
	for snapshot := range s.Note.Origins {
		if others.Pins[snapshot] == "" {
			orphans[snapshot] = true
		}
	}
	if len(orphans) == 0 {
		return nil
	}
	s.Note = s.Note.Without(orphans)
	s.Changed = true
	w.Record = func(*graph.Tx) error { return nil }
	if err := w.Finish(ctx); err != nil {
		return err
	}
	maps.Copy(c.retired, orphans)
	for _, t := range others.Tables { // what cannot be read just waits for its grace
		_ = state.EachNeed(ctx, t, func(snapshot int64) bool { return orphans[snapshot] }, c.sweep.Settle)
	}
	return nil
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

func (c *collector) forget(ctx context.Context) error {
	// Most of the marking is done first, so that writers wait only for the rest.
	if err := c.mark(ctx, &c.Graph.View); err != nil || c.dryRun || len(c.reached) == len(c.commits) {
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
