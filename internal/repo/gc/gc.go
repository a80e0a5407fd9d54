// Package gc collects the garbage of a catalog with branches.
package gc

import (
	"context"
	"errors"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/garbage"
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

	commits map[graph.Hash]changed // These are all the stored commits that have been read.
	reached map[graph.Hash]bool    // A ref has these.
	heads   []graph.Ref
	former  []graph.Hash // The default branch was reset from these commits.

	staying  map[string]staying // The keys are metadata files.
	retired  map[int64]bool     // These are the snapshots of the pre-releases that this run has pruned.
	unswept  []string
	complete map[string]bool // Every snapshot of these metadata files is kept.
}

// Run forgets the commits and the pre-releases that no ref has, and then
// deletes the files that nothing needs. Forgetting comes first, so that a ref or a
// merge that is made meanwhile either keeps them alive or fails.
func Run(ctx context.Context, r *repo.Repo, opts backend.CollectOptions) (none backend.CollectResult, err error) {
	c := &collector{
		Repo: r, dryRun: opts.DryRun, commits: map[graph.Hash]changed{}, reached: map[graph.Hash]bool{},
		retired: map[int64]bool{}, complete: map[string]bool{}, staying: map[string]staying{},
	}
	c.sweep, err = garbage.NewSweep(r.Main, opts)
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
	if err != nil || opts.DryRun {
		return result, err
	}
	if err := c.tidyEngines(ctx); err != nil {
		return result, err
	}
	if result.Spared > 0 || len(c.unswept) == 0 {
		return result, nil
	}
	return result, c.noteSwept(ctx)
}

// noteSwept takes out of the note of unswept folders those that this run has swept.
func (c *collector) noteSwept(ctx context.Context) error {
	swept := func(folder string) bool { return slices.Contains(c.unswept, folder) }
	return c.Update(ctx, func(tx *graph.Tx) error {
		return graph.EditNote(ctx, tx, unsweptNote, func(now []string) []string { return slices.DeleteFunc(now, swept) })
	})
}

// foldersOf returns the folders in the warehouse of the contents that are not yet reached.
func (c *collector) foldersOf(more []string) []string {
	for _, content := range c.contents(false) {
		folder := layout.TableFolder(content.Metadata)
		if folder != "" && !repo.IsAbsolute(folder) {
			more = append(more, folder)
		}
	}
	slices.Sort(more)
	return slices.Compact(more)
}

// list gives the sweep the files of every folder that a commit or a note names.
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
	for id, note := range all {
		folders = append(folders, c.Relative(c.Folder(id, note)))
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
	if err != nil {
		return err
	}
	for id, note := range all {
		if len(note.Origins) == 0 {
			continue
		}
		if err := tables.Retry(ctx, string(id), func() error { return c.retireIn(ctx, id) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) retireIn(ctx context.Context, id backend.CollectionID) error {
	w, err := c.OnMain().Start(ctx, c.dryRun)
	if err != nil {
		return err
	}
	others, err := w.OthersOf(ctx, id)
	if errors.Is(err, backend.ErrDamaged) { // The step keep reports it, and spares the folder.
		return nil
	}
	if err != nil {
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
	w.RecordNoCommit()
	if err := w.Finish(ctx); err != nil {
		return err
	}
	maps.Copy(c.retired, orphans)
	for _, t := range others.Tables { // What cannot be read just waits for its grace.
		_ = state.EachNeed(ctx, t, func(snapshot int64) bool { return orphans[snapshot] }, c.sweep.Settle)
	}
	return nil
}
