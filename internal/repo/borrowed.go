package repo

import (
	"context"
	"slices"
	"strings"

	"portolan/internal/base/location"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/expire"
	"portolan/internal/graph"
)

// The tables that were imported from another server stay in their folders, which that server may
// still use. Clients may write there, wherever they are, and gc deletes nothing there.

// borrowedNote has those folders, sorted, as location.Spelling gives them.
const borrowedNote = "borrowed"

// Borrowed returns the locations of the folders of imported tables.
func (r *Repo) Borrowed(ctx context.Context, v *graph.View) (folders []string, err error) {
	err = v.Note(ctx, borrowedNote, &folders)
	for i, folder := range folders {
		folders[i] = r.Absolute(folder)
	}
	return folders, err
}

// Borrow adds to the folders of imported tables.
func (r *Repo) Borrow(ctx context.Context, tx *graph.Tx, more []string) error {
	var folders []string
	if err := tx.Note(ctx, borrowedNote, &folders); err != nil {
		return err
	}
	before := len(folders)
	for _, folder := range more {
		folders = append(folders, r.Relative(location.Spelling(folder)))
	}
	slices.Sort(folders)
	folders = slices.Compact(folders)
	if len(folders) == before {
		return nil
	}
	return tx.SetNote(borrowedNote, folders)
}

// BorrowedFolder returns the folder of an imported table that is at a location or holds it, or "".
// It may be called on nil, which has none.
func (r *Repo) BorrowedFolder(ctx context.Context, at string) (string, error) {
	if r == nil {
		return "", nil
	}
	at = location.Spelling(at)
	last := r.borrowed.Load()
	if last != nil && holder(*last, at) != "" {
		return holder(*last, at), nil
	}
	// Folders are only ever added, so only a miss needs a fresh look.
	folders, err := r.Borrowed(ctx, &r.Graph.View)
	if err != nil {
		return "", err
	}
	known := map[string]bool{}
	for _, folder := range folders {
		known[location.Spelling(folder)] = true
	}
	r.borrowed.Store(&known)
	return holder(known, at), nil
}

// holder returns the folder that is at a location or holds it, or "".
func holder(folders map[string]bool, at string) string {
	for above := at; strings.Contains(above, "/"); above = above[:strings.LastIndex(above, "/")] {
		if folders[above] && (above == at || tables.Confine(at, above) == nil) {
			return above
		}
	}
	return ""
}

// Confine refuses a location that a client gives, unless it is in the warehouse or in an imported table's folder.
func (r *Repo) Confine(ctx context.Context, at, warehouse string) error {
	refusal := tables.Confine(at, warehouse)
	if refusal == nil || slices.Contains(strings.Split(at, "/"), "..") {
		return refusal
	}
	folder, err := r.BorrowedFolder(ctx, at)
	if err != nil || folder != "" {
		return err
	}
	return refusal
}

// CheckNotBorrowed refuses to make a collection of an imported table, because prune and purge
// would then delete its files.
func (r *Repo) CheckNotBorrowed(ctx context.Context, key graph.Key, c *graph.Content) error {
	if !c.Is(graph.Table) || strings.HasPrefix(c.Metadata, tables.Name+"/") {
		return nil
	}
	folder, err := r.BorrowedFolder(ctx, expire.Folder(r.Absolute(c.Metadata)))
	if err != nil || folder == "" {
		return err
	}
	return graph.Invalidf(
		"%s cannot be a collection while its files are in %s, which another server may use; copy its rows to a new table",
		key, folder)
}
