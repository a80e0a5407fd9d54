package gc

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/expire"
	"portolan/internal/collection/garbage"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/sharednote"
)

// This file finds what is needed in the collections' folders.

// notes has what all refs share of each collection.
type notes = map[backend.CollectionID]*sharednote.Note

// keep tells the sweep what is needed: every kept version, every snapshot at the head
// of a ref, and for each older commit its metadata and its own snapshot.
func (c *collector) keep(ctx context.Context) error {
	all, err := sharednote.All(ctx, &c.Graph.View)
	if err != nil {
		return err
	}
	for id, note := range all {
		all[id] = note.Without(c.retired) // A dry run has not stored that.
		if err := c.keepNoted(ctx, id, all[id]); err != nil {
			c.skip(ctx, c.Folder(id, note), err)
		}
	}
	for _, content := range c.contents(false) {
		c.sweep.Settle(c.Absolute(content.Metadata))
	}
	inUse, err := c.keepHeads(ctx, all)
	if err != nil {
		return err
	}
	gone := goneOf(all)
	bases, err := c.bases(ctx, gone)
	if err != nil {
		return err
	}
	for key, content := range c.contents(true) {
		if gone.has(key, content) && !bases[content.Metadata] {
			c.sweep.Discard(c.Absolute(content.Metadata))
			continue
		}
		c.sweep.Keep(c.Absolute(content.Metadata))
		id, _ := tables.CollectionAt(key)
		isPast := content.Release != 0 && !inUse[content.Metadata]
		if isPast && gone.outnumber(key, all[id]) && content.Metadata != all[id].Trunk {
			c.staying[content.Metadata] = staying{content.Release, gone[key], all[id]}
		}
		if content.Snapshot != content.Release {
			c.keepTable(ctx, all, key, content, false)
		}
	}
	return ctx.Err()
}

// keepHeads keeps the collections' tables as the refs have them now. It returns the metadata files on
// top of which an engine may be writing.
func (c *collector) keepHeads(ctx context.Context, all notes) (map[string]bool, error) {
	inUse := map[string]bool{}
	main := c.heads[slices.IndexFunc(c.heads, graph.Ref.IsDefault)]
	for _, ref := range c.heads {
		from := main.Hash
		if ref.IsDefault() {
			from = graph.Origin
		}
		for change, err := range c.Graph.Diff(ctx, from, ref.Hash, "") {
			if err != nil {
				return nil, err
			}
			if c.isCollections(change) {
				inUse[change.To.Metadata] = inUse[change.To.Metadata] || ref.Type == backend.Branch
				c.keepTable(ctx, all, change.Key, change.To, true)
			}
		}
	}
	return inUse, nil
}

// keepNoted keeps the versions that a collection's note has. After an error its folder must be spared.
func (c *collector) keepNoted(ctx context.Context, id backend.CollectionID, note *sharednote.Note) error {
	c.sweep.Keep(c.Absolute(note.Closed))
	for _, origin := range note.Origins {
		c.sweep.Keep(c.Absolute(origin))
	}
	if err := c.checkSole(ctx, id, note); err != nil {
		return err
	}
	h := repo.Holdings{Repo: c.Repo, ID: id, Note: note, Read: map[string]*tables.Table{}}
	if err := h.AddOrigins(ctx); err != nil {
		return err
	}
	isPreRelease := func(snapshot int64) bool { return note.Origins[snapshot] != "" }
	for _, t := range h.Read {
		if err := state.EachNeed(ctx, t, isPreRelease, c.sweep.Keep); err != nil {
			return err
		}
	}
	if note.Trunk == "" {
		return nil
	}
	trunk, err := c.ReadTable(ctx, id, note.Trunk, note)
	if err != nil {
		return err
	}
	if c.dryRun {
		trunk.Frozen = nil
	}
	return garbage.KeepCurrent(ctx, c.Main, c.sweep, trunk)
}

// checkSole refuses a collection's folder if another database has claimed it.
func (c *collector) checkSole(ctx context.Context, id backend.CollectionID, note *sharednote.Note) error {
	files, err := c.Main.OpenStore(ctx, c.Folder(id, note))
	if err != nil {
		return err
	}
	c.sweep.Issued(files, note.Issued)
	return c.Main.CheckSole(ctx, &tables.Table{ID: id, Files: files})
}

// keepTable keeps a content's own snapshot, or with every all that its table lists. It spares the
// folder of a table that cannot be read.
func (c *collector) keepTable(ctx context.Context, all notes, key graph.Key, content *graph.Content, every bool) {
	if !content.Is(graph.Table) || c.complete[content.Metadata] {
		return
	}
	id, ours := tables.CollectionAt(key)
	note := cmp.Or(all[id], new(sharednote.Note))
	if !ours {
		id, note = backend.CollectionID(key.String()), new(sharednote.Note)
	}
	if !every && repo.CheckKept(note, id, content, "") != nil {
		return
	}
	c.complete[content.Metadata] = every
	folder := c.Absolute(layout.TableFolder(content.Metadata))
	t, err := c.ReadTable(ctx, id, content.Metadata, note)
	if t == nil && content.Release == 0 && errors.Is(err, backend.ErrDamaged) { // A client can name any file.
		c.Main.Warnf("%v", err)
		c.skip(ctx, folder, nil)
		return
	}
	if err != nil {
		c.skip(ctx, folder, err)
		return
	}
	// A version's files are kept through the note. Here it may be one that has just been pruned.
	issued := note.Issued.BySnapshot()
	chosen := func(snapshot int64) bool {
		return issued[snapshot].Version == "" && (every || snapshot == content.Snapshot)
	}
	if err := state.EachNeed(ctx, t, chosen, c.sweep.Keep); err != nil {
		c.skip(ctx, folder, err)
	} else if t.Frozen != nil && !c.dryRun {
		c.skip(ctx, folder, t.Frozen)
	}
}

func (c *collector) skip(ctx context.Context, folder string, why error) {
	files, _ := c.Main.OpenStore(ctx, folder) // If it cannot be opened, it was not listed.
	c.sweep.Skip(files, why)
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
