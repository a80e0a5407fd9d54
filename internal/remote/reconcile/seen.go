package reconcile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"

	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/tree"
)

// Seen has, by key, the remote's files from which colleagues' edits were taken. One that was missing is nil.
// An upload that writes over a later edit would undo it for good, since its author would take that for a change.
type Seen map[string][]byte

// Has reports whether edits were looked for in a file. A folder's tracker has none. It tells which pages
// publishers have written, and the others are not read.
func (s Seen) Has(key string) bool {
	if slices.Contains(site.EditablePages, path.Base(key)) {
		_, seen := s[path.Join(path.Dir(key), tree.RemoteTracker)]
		return seen
	}
	_, seen := s[key]
	return seen && !tree.IsTracker(key)
}

// IsEdited reports whether a file now differs from what was seen in anything that a publisher decides.
func (s Seen) IsEdited(key string, now []byte) bool {
	was, name := s[key], path.Base(key)
	switch {
	case bytes.Equal(was, now):
		return false
	case name == layout.Collection || name == layout.Catalog:
		return stacdoc.Edits(was) != stacdoc.Edits(now)
	case slices.Contains(site.EditablePages, name):
		return !site.IsGenerated(name, was) || !site.IsGenerated(name, now)
	}
	return true
}

// noting is a store that notes the documents that are read from it whole, by one goroutine.
type noting struct {
	store.Store
	seen Seen
}

func (n noting) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if offset != 0 || length >= 0 {
		return n.Store.Open(ctx, key, offset, length)
	}
	data, err := store.Read(ctx, n.Store, key)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		n.seen[key] = data
	}
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}
