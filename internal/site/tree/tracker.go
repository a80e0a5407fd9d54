package tree

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"portolan/internal/base/digest"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
)

// Tracker remembers which files of a folder Portolan wrote, and from what. Only
// those are ever deleted, and one whose inputs have not changed is not made again.
type Tracker struct {
	// Present has the sizes of the files that were there at the start.
	Present map[string]int64
	// Folder is the one that is tracked.
	Folder store.Store

	home     store.Store // home holds the tracker's own file.
	key      string
	saved    []byte
	revision string

	format, savedFormat int
	pieces              []piece  // The oldest comes first.
	spare               []string // The next write of the tracker's own file makes these pieces useless.

	mu       sync.Mutex
	files    entries
	claims   entries  // These are yet to be stored.
	journals []string // These files have claims that the tracker's own file lacks.
}

// entries has the tracked files, by key.
type entries map[string]tracked

type tracked struct {
	Source string `json:"source,omitempty"` // Source names what the file was made from.
	Size   int64  `json:"size"`
}

// Owns reports whether Portolan wrote a file, or was about to.
func (t *Tracker) Owns(key string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, owned := t.files[key]
	return owned
}

// Owned returns the keys that Owns is true of, sorted.
func (t *Tracker) Owned() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.files))
}

// Source returns what a file was made from, or "" if it is not there as it was written.
func (t *Tracker) Source(key string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	size, present := t.Present[key]
	if !present || (size != t.files[key].Size && t.files[key].Size >= 0) {
		return ""
	}
	return t.files[key].Source
}

// Noted returns the source that was last recorded for a file, whatever has become of the file.
func (t *Tracker) Noted(key string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.files[key].Source
}

// Has reports whether a file was there at the start.
func (t *Tracker) Has(key string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, present := t.Present[key]
	return present
}

// Note records a file. The source must not be empty; a negative size is unknown.
func (t *Tracker) Note(key, source string, size int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.files[key] = tracked{Source: source, Size: size}
}

// found records the size of a file that the listing may not have covered.
func (t *Tracker) found(key string, size int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Present[key] = int64(size)
}

// Put writes what render returns, unless the file was made from the same source.
func (t *Tracker) Put(ctx context.Context, key, source string, immutable bool, render func() ([]byte, error)) error {
	if t.Source(key) == source {
		return nil
	}
	data, err := render()
	if err != nil {
		return err
	}
	opts := store.PutOptions{ContentType: mediatype.Of(key), Immutable: immutable}
	if err := store.Write(ctx, t.Folder, key, data, opts); err != nil {
		return err
	}
	t.Note(key, source, int64(len(data)))
	return nil
}

// Sweep deletes the owned files for which unwanted is true.
func (t *Tracker) Sweep(ctx context.Context, unwanted func(key, source string) bool) error {
	for _, key := range t.Owned() {
		if !unwanted(key, t.files[key].Source) {
			continue
		}
		_, present := t.Present[key]
		if present {
			if err := t.Folder.Delete(ctx, key); err != nil {
				return err
			}
		}
		t.mu.Lock()
		delete(t.files, key)
		t.mu.Unlock()
	}
	return nil
}

// Hash returns a short source that stands for some facts.
func Hash(facts ...any) string { return digest.Bytes(fmt.Appendf(nil, "%#v", facts))[:16] }
