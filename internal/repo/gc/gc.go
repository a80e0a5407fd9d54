// Package gc collects the garbage of a catalog with branches.
package gc

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/tables"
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

	commits  map[graph.Hash][]graph.Change // what each one changed
	reached  map[graph.Hash]bool
	heads    []graph.Ref
	retired  map[int64]bool // pre-releases
	unswept  []string
	complete map[string]bool // the metadata files whose every snapshot is kept
}

// Run forgets the commits and the pre-releases that no ref has, and then
// deletes the files that nothing needs. Forgetting comes first, so that a ref or a
// merge that is made meanwhile either keeps them alive or fails.
func Run(
	ctx context.Context, r *repo.Repo, opts backend.CollectOptions,
) (none backend.CollectResult, err error) {
	c := &collector{
		Repo: r, dryRun: opts.DryRun, commits: map[graph.Hash][]graph.Change{}, reached: map[graph.Hash]bool{},
		retired: map[int64]bool{}, complete: map[string]bool{},
	}
	c.sweep, err = retain.NewSweep(r.Main, opts)
	if err != nil {
		return none, err
	}
	if r.Frozen() != nil && !opts.DryRun {
		return none, r.Frozen()
	}
	for _, step := range []func(context.Context) error{c.list, c.retire, c.forget, c.keep} {
		if err := step(ctx); err != nil {
			return none, err
		}
	}
	result, err := c.sweep.Finish(ctx)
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

func (c *collector) read(ctx context.Context, v *graph.View, commit *graph.Commit) (err error) {
	if _, known := c.commits[commit.Hash]; !known {
		c.commits[commit.Hash], err = v.Changes(ctx, commit.Parent, commit.Hash)
	}
	return err
}

// contents yields the tables and views that the reached commits, or the others, have put.
func (c *collector) contents(reached bool) iter.Seq2[graph.Key, *graph.Content] {
	return func(yield func(graph.Key, *graph.Content) bool) {
		for h, changes := range c.commits {
			for _, change := range changes {
				if c.reached[h] == reached && change.To != nil && change.To.Metadata != "" && !yield(change.Key, change.To) {
					return
				}
			}
		}
	}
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
	hashes, err := c.Graph.Hashes(ctx, "")
	if err != nil {
		return err
	}
	if err := c.Graph.Note(ctx, unsweptNote, &c.unswept); err != nil {
		return err
	}
	read := func(commit *graph.Commit) error { return c.read(ctx, &c.Graph.View, commit) }
	if err := c.Graph.Mark(ctx, map[graph.Hash]bool{}, hashes, read); err != nil {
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

func (c *collector) forget(ctx context.Context) error {
	mark := func(v *graph.View) (err error) {
		c.heads, err = v.Refs(ctx)
		if err != nil {
			return err
		}
		former, err := graph.Notes[bool](ctx, v, repo.FormerNote)
		if err != nil {
			return err
		}
		var roots []graph.Hash
		for h := range former {
			roots = append(roots, graph.Hash(h))
		}
		for _, ref := range c.heads {
			roots = append(roots, ref.Hash)
		}
		return v.Mark(ctx, c.reached, roots, func(commit *graph.Commit) error { return c.read(ctx, v, commit) })
	}
	// Most of the marking is done first, so that writers wait only for the rest.
	if err := mark(&c.Graph.View); err != nil || c.dryRun || len(c.reached) == len(c.commits) {
		return err
	}
	return c.Update(ctx, func(tx *graph.Tx) error {
		if err := mark(&tx.View); err != nil {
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

// keep tells the sweep what is needed: every kept version, every snapshot at the head
// of a ref, and for each older commit its metadata and its own snapshot.
func (c *collector) keep(ctx context.Context) error {
	all, err := sharednote.All(ctx, &c.Graph.View)
	if err != nil {
		return err
	}
	for id, b := range all {
		all[id] = b.Without(c.retired) // a dry run has not stored that
		c.keepNoted(ctx, id, all[id])
	}
	for _, content := range c.contents(false) {
		c.sweep.Settle(c.Absolute(content.Metadata))
	}
	main := c.heads[slices.IndexFunc(c.heads, graph.Ref.IsDefault)]
	for _, ref := range c.heads {
		from := main.Hash
		if ref.IsDefault() {
			from = graph.Origin
		}
		for change, err := range c.Graph.Diff(ctx, from, ref.Hash, "") {
			if err != nil {
				return err
			}
			c.keepTable(ctx, all, change.Key, change.To, true)
		}
	}
	for key, content := range c.contents(true) {
		c.sweep.Keep(c.Absolute(content.Metadata))
		if content.Snapshot != content.Release {
			c.keepTable(ctx, all, key, content, false)
		}
	}
	return ctx.Err()
}

func (c *collector) keepNoted(ctx context.Context, id backend.CollectionID, b *sharednote.Note) {
	c.sweep.Keep(c.Absolute(b.Closed))
	h := repo.Holdings{Repo: c.Repo, ID: id, Note: b, Read: map[string]*tables.Table{}}
	err := c.checkSole(ctx, id, b)
	if err == nil {
		err = h.AddOrigins(ctx)
	}
	for stored, t := range h.Read {
		c.sweep.Keep(c.Absolute(stored))
		if err == nil {
			err = state.EachNeed(ctx, t, func(snapshot int64) bool { return b.Origins[snapshot] != "" }, c.sweep.Keep)
		}
	}
	for _, origin := range b.Origins {
		c.sweep.Keep(c.Absolute(origin))
	}
	if b.Trunk != "" && err == nil {
		var trunk *tables.Table
		trunk, err = c.ReadTable(ctx, id, b.Trunk, b)
		if err == nil {
			if c.dryRun {
				trunk.Frozen = nil
			}
			err = retain.KeepCurrent(ctx, c.Main, c.sweep, trunk)
		}
	}
	if err != nil {
		c.skip(ctx, c.Folder(id, b), err)
	}
}

// checkSole refuses a collection's folder if another database has claimed it.
func (c *collector) checkSole(ctx context.Context, id backend.CollectionID, b *sharednote.Note) error {
	files, err := c.Main.OpenStore(ctx, c.Folder(id, b))
	if err != nil {
		return err
	}
	c.sweep.Issued(files, b.Issued)
	return c.Main.CheckSole(ctx, &tables.Table{ID: id, Files: files})
}

func (c *collector) keepTable(
	ctx context.Context, all map[backend.CollectionID]*sharednote.Note, key graph.Key, content *graph.Content, every bool,
) {
	if !content.Is(graph.Table) || c.complete[content.Metadata] {
		return
	}
	id, ours := tables.CollectionAt(key)
	b := cmp.Or(all[id], new(sharednote.Note))
	if !ours {
		id, b = backend.CollectionID(key.String()), new(sharednote.Note)
	}
	if !every && repo.CheckKept(b, id, content, "") != nil {
		return
	}
	c.complete[content.Metadata] = every
	t, err := c.ReadTable(ctx, id, content.Metadata, b)
	if err == nil {
		// A version's files are kept through the note. Here it may be one that has just been pruned.
		issued := b.Issued.BySnapshot()
		chosen := func(snapshot int64) bool {
			return issued[snapshot].Version == "" && (every || snapshot == content.Snapshot)
		}
		if err = state.EachNeed(ctx, t, chosen, c.sweep.Keep); err == nil && !c.dryRun {
			err = t.Frozen
		}
	}
	if t == nil && content.Release == 0 && errors.Is(err, backend.ErrDamaged) { // a client can name any file
		c.Main.Warnf("%v", err)
		c.skip(ctx, c.Absolute(layout.TableFolder(content.Metadata)), nil)
	} else if err != nil {
		c.skip(ctx, c.Absolute(layout.TableFolder(content.Metadata)), err)
	}
}

func (c *collector) skip(ctx context.Context, folder string, why error) {
	files, _ := c.Main.OpenStore(ctx, folder) // if it cannot be opened, it was not listed
	c.sweep.Skip(files, why)
}
