package repo

import (
	"context"
	"errors"
	"strings"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/repo/sharednote"
)

// This file shows tables to engines.

// Table returns the table of a content at a commit, as it can be used now. Its Shared
// has the field IDs of all refs.
func (r *Repo) Table(ctx context.Context, at graph.Ref, key graph.Key, c *graph.Content) (*tables.Table, error) {
	id, ours := tables.CollectionAt(key)
	if !ours {
		return r.ownTable(ctx, key, c)
	}
	b, err := sharednote.Read(ctx, &r.Graph.View, id)
	if err != nil {
		return nil, err
	}
	stored := c.Metadata
	if at.IsDefault() && b.Trunk != "" && b.Trunk != stored {
		// The head is read after the note, so if it still has c, Trunk is not from a later commit.
		head, err := r.Graph.Ref(ctx, at.Name)
		if err != nil {
			return nil, err
		}
		if now, err := r.Graph.Get(ctx, head.Hash, key); err != nil {
			return nil, err
		} else if now.Equal(c) {
			stored = b.Trunk
		}
	}
	if err := CheckKept(b, id, c, at.Hash); err != nil {
		return nil, err
	}
	t, err := r.fenced(ctx, id, stored, b)
	if err == nil {
		t.Shared = &tables.Shared{Fields: b.Fields}
	}
	return t, err
}

// Content returns what a key holds at a commit as clients need it, with the location
// of metadata that can be read now. It is nil if there is nothing.
func (r *Repo) Content(ctx context.Context, at graph.Ref, key graph.Key) (*graph.Content, error) {
	c, err := r.Graph.Get(ctx, at.Hash, key)
	if c == nil || c.Metadata == "" {
		return c, err
	}
	e, err := r.expiryOf(ctx, &r.Graph.View, c)
	if e != nil && err == nil && c.Type == graph.SQLView {
		err = r.unexpired(ctx, e, key, c)
	}
	if err != nil {
		return nil, err
	}
	return r.present(ctx, at, key, c, e)
}

// Previous is Content for the check of a commit that follows it. Until this process has met an expiry, it spares
// the database a request for one. The commit's own transaction asks in any case.
func (r *Repo) Previous(ctx context.Context, at graph.Ref, key graph.Key) (*graph.Content, error) {
	if r.expiring.Load() {
		return r.Content(ctx, at, key)
	}
	c, err := r.Graph.Get(ctx, at.Hash, key)
	if c == nil || c.Metadata == "" {
		return c, err
	}
	return r.present(ctx, at, key, c, nil)
}

// present returns a stored content as clients see it. e is nil unless something has expired in its folder.
func (r *Repo) present(
	ctx context.Context, at graph.Ref, key graph.Key, c *graph.Content, e *expiry,
) (*graph.Content, error) {
	if c.Type == graph.Table && (c.Release != 0 || e != nil || r.moved || strings.HasPrefix(c.Metadata, tables.Name+"/")) {
		t, err := r.Table(ctx, at, key, c)
		if err == nil {
			now := tables.ContentOf(t.Metadata, "")
			now.ID = c.ID
			now.Metadata, err = r.fileOf(ctx, t)
			return now, err
		} else if c.Release != 0 || !errors.Is(err, backend.ErrDamaged) { // a client can name any file
			return nil, err
		}
	}
	c.Metadata = r.Absolute(c.Metadata)
	return c, nil
}

var _ tables.Hosting = (*OnRef)(nil)

// EnginesTables implements tables.Hosting.
func (r *Repo) EnginesTables(ctx context.Context) (map[string]graph.Key, error) {
	refs, err := r.Graph.Refs(ctx)
	if err != nil {
		return nil, err
	}
	found, last := map[string]graph.Key{}, graph.Origin
	for _, ref := range refs {
		for change, err := range r.Graph.Diff(ctx, last, ref.Hash, "") {
			if err != nil {
				return nil, err
			}
			if tables.IsEngines(change.Key, change.To) {
				found[r.Absolute(change.To.Metadata)] = change.Key
			}
		}
		last = ref.Hash
	}
	return found, nil
}
