package tree

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
)

const trackerFormat = 1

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

	mu       sync.Mutex
	files    map[string]tracked
	claims   map[string]tracked // These are yet to be stored.
	journals []string           // These files have claims that the tracker's own file lacks.
}

type tracked struct {
	Source string `json:"source,omitempty"` // Source names what the file was made from.
	Size   int64  `json:"size"`
}

type trackerFile struct {
	Format int                `json:"format"`
	Files  map[string]tracked `json:"files"`
}

// Track loads the tracker of folder from key in home. present is a listing of the
// part of the folder that is to be tracked.
func Track(ctx context.Context, folder, home store.Store, key string, present map[string]int64) (*Tracker, error) {
	saved, revision, err := store.ReadRevision(ctx, home, key)
	if err != nil {
		return nil, err
	}
	t := &Tracker{Present: present, Folder: folder, home: home, key: key, saved: saved, revision: revision}
	t.files, t.claims = map[string]tracked{}, map[string]tracked{}
	if err := t.merge(key, saved); err != nil {
		return nil, err
	}
	return t, t.readJournals(ctx)
}

// merge takes in the entries of a stored file.
func (t *Tracker) merge(key string, data []byte) error {
	var file trackerFile
	_ = json.Unmarshal(data, &file) // If it is missing or damaged, files are only written again.
	if file.Format > trackerFormat {
		return fault.Errorf(backend.ErrNewerFormat,
			"%s is in format %d, and this release reads up to %d; upgrade portolan",
			t.home.Location(key), file.Format, trackerFormat)
	}
	maps.Copy(t.files, file.Files)
	return nil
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
			err := t.Folder.Delete(ctx, key)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		t.mu.Lock()
		delete(t.files, key)
		t.mu.Unlock()
	}
	return nil
}

// Save stores the tracker if it has changed. It returns store.ErrChanged if
// another writer has stored it since it was loaded.
func (t *Tracker) Save(ctx context.Context) error {
	if err := t.write(ctx); err != nil {
		return err
	}
	clear(t.claims)
	return t.deleteJournals(ctx)
}

func (t *Tracker) write(ctx context.Context) error {
	data, err := json.Marshal(trackerFile{Format: trackerFormat, Files: t.files})
	if err != nil || bytes.Equal(data, t.saved) || (t.saved == nil && len(t.files) == 0) {
		return err
	}
	opts := store.PutOptions{ContentType: mediatype.JSON, Expect: &t.revision}
	if err := store.Write(ctx, t.home, t.key, data, opts); err != nil {
		return err
	}
	info, err := t.home.Stat(ctx, t.key)
	// In a dry run nothing was written, so the file may not exist.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	t.saved = data
	t.revision = info.Revision
	return nil
}

// Hash returns a short source that stands for some facts.
func Hash(facts ...any) string { return digest.Bytes(fmt.Appendf(nil, "%#v", facts))[:16] }
