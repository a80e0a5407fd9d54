package repo

import (
	"context"
	"slices"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/merge"
	"portolan/internal/graph"
)

// Follow stages a key of the default branch as it was at another commit, if it is a
// collection that has had a version.
func (w *Work) Follow(ctx context.Context, s *merge.Stage, change graph.Change, at graph.Hash, reason string) error {
	id, versioned, err := w.Versioned(ctx, change.Key, change.From, change.To)
	if err != nil || !versioned {
		return err
	}
	source, err := w.TableOf(ctx, id, change.To, at)
	if err != nil {
		return err
	}
	w.States[id].Changed = true // Its note is checked even if the table stays as it is.
	return s.Restore(ctx, id, source, reason)
}

// Versioned reports whether a key is a collection that has versions in one of these
// contents, or on the work's branch.
func (w *Work) Versioned(
	ctx context.Context, key graph.Key, contents ...*graph.Content,
) (backend.CollectionID, bool, error) {
	id, ours := tables.CollectionAt(key)
	if !ours {
		return id, false, nil
	}
	s, err := w.Peek(ctx, id)
	if err != nil {
		return id, false, err
	}
	released := func(c *graph.Content) bool { return ReleaseOf(c) != 0 }
	return id, slices.ContainsFunc(contents, released) || (w.IsDefault() && s.Note.Trunk != ""), nil
}

// ReleaseOf returns the snapshot of the version that a content is at, or 0 if it has none.
func ReleaseOf(c *graph.Content) int64 {
	if c == nil {
		return 0
	}
	return c.Release
}
