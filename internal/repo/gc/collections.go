package gc

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/retain"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/sharednote"
)

// This file finds what is needed in the collections' folders.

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
	inUse := map[string]bool{} // An engine may be writing on top of these metadata files.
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
			if c.isCollections(change) {
				inUse[change.To.Metadata] = inUse[change.To.Metadata] || ref.Type == backend.Branch
				c.keepTable(ctx, all, change.Key, change.To, true)
			}
		}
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
