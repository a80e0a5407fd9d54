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
	note, err := sharednote.Read(ctx, &r.Graph.View, id)
	if err != nil {
		return nil, err
	}
	stored, err := r.metadataAt(ctx, at, key, c, note)
	if err != nil {
		return nil, err
	}
	if err := CheckKept(note, id, c, at.Hash); err != nil {
		return nil, err
	}
	t, err := r.fenced(ctx, id, stored, note)
	if err == nil {
		t.Shared = &tables.Shared{Fields: note.Fields}
	}
	return t, err
}

// metadataAt returns the metadata file of a collection's content. At the head of the default branch that
// is the note's, which may be newer than the commit's.
func (r *Repo) metadataAt(
	ctx context.Context, at graph.Ref, key graph.Key, c *graph.Content, note *sharednote.Note,
) (string, error) {
	if !at.IsDefault() || note.Trunk == "" || note.Trunk == c.Metadata {
		return c.Metadata, nil
	}
	// The head is read after the note, so if it still has c, Trunk is not from a later commit.
	head, err := r.Graph.Ref(ctx, at.Name)
	if err != nil {
		return "", err
	}
	now, err := r.Graph.Get(ctx, head.Hash, key)
	if !now.Equal(c) {
		return c.Metadata, err
	}
	return note.Trunk, err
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

// Previous is Content for the check of a commit that follows it. Until this process has met an expiry, it does not
// ask the database for one, which would double a commit's round trips. The commit's own transaction asks in any case.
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
	mayDiffer := c.Release != 0 || e != nil || r.moved || strings.HasPrefix(c.Metadata, tables.Name+"/")
	if c.Type == graph.Table && mayDiffer {
		t, err := r.Table(ctx, at, key, c)
		if err == nil {
			now := tables.ContentOf(t.Metadata, "")
			now.ID = c.ID
			now.Metadata, err = r.fileOf(ctx, t)
			return now, err
		}
		// A client can name any file, and gets that back.
		if c.Release != 0 || !errors.Is(err, backend.ErrDamaged) {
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

// ownTable reads one of the engines' own tables.
func (r *Repo) ownTable(ctx context.Context, key graph.Key, c *graph.Content) (*tables.Table, error) {
	e, err := r.expiryOf(ctx, &r.Graph.View, c)
	if e != nil && err == nil {
		err = r.unexpired(ctx, e, key, c)
	}
	if err != nil {
		return nil, err
	}
	t, err := r.fenced(ctx, backend.CollectionID(key.String()), c.Metadata, new(sharednote.Note))
	if err != nil || e == nil {
		return t, err
	}
	return t, r.hideExpired(ctx, t, e)
}
