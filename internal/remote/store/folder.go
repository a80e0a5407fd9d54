package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
)

// Folder is a store in a local folder, given by its absolute path.
//
// It is not gocloud's fileblob, which does not sync, escapes some names and has no
// atomic conditional write.
type Folder string

// FolderLock serialises the conditional writes to a folder.
const FolderLock = ".portolan-lock"

// Path returns the file of a key.
func (f Folder) Path(key string) (string, error) {
	if err := location.CheckNames(key); err != nil {
		return "", err
	}
	if !ValidKey(key) || !filepath.IsLocal(filepath.FromSlash(key)) {
		return "", errKey(key)
	}
	return f.Join(key), nil
}

// Join is Path for a key that is known to be valid.
func (f Folder) Join(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

// IsRemote reports whether the folder is the root of a remote.
func (f Folder) IsRemote() bool {
	_, err := os.Stat(f.Join(FolderLock))
	return err == nil
}

// Location implements Store.
func (f Folder) Location(key string) string { return location.FromPath(f.Join(key)) }

// Open implements Store.
func (f Folder) Open(_ context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	path, err := f.Path(key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if offset == 0 && length < 0 {
		return file, nil
	}
	if length < 0 {
		length = math.MaxInt64 - offset
	}
	return readCloser{io.NewSectionReader(file, offset, length), file}, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// Stat implements Store.
func (f Folder) Stat(ctx context.Context, key string) (Info, error) {
	path, err := f.Path(key)
	if err != nil {
		return Info{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Info{}, err
	}
	revision := fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	// Two writes can share a time, and only documents are written conditionally.
	if isDocument(key) {
		revision, err = hashOf(ctx, path, info)
	}
	return Info{Size: info.Size(), Revision: revision, Modified: info.ModTime()}, err
}

func isDocument(key string) bool {
	lists := []string{layout.Landing, layout.Feed, layout.Sitemap, layout.DCATAP}
	return filepath.Ext(key) == ".json" || slices.Contains(lists, filepath.Base(key))
}

// Put implements Store. The file and its folder are synced when it returns.
func (f Folder) Put(ctx context.Context, key string, body io.Reader, opts PutOptions) error {
	path, err := f.Path(key)
	if err != nil {
		return err
	}
	pending, err := durable.Begin(path)
	if err != nil {
		return err
	}
	defer pending.Discard()
	if _, inMemory := body.(*bytes.Reader); !inMemory || ctx.Err() != nil { // That one is written in one call.
		body = cancellable{ctx, body}
	}
	_, err = io.Copy(pending.File, body)
	if err != nil {
		return err
	}
	if err := pending.Finish(); err != nil {
		return err
	}
	if err := f.commit(ctx, key, pending, opts.Expect); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}

// turns has a channel for each folder. This process's writers queue there, and so do not poll for the lock.
var turns sync.Map

// commit moves a file into place, if its key has the revision that is expected or none is.
func (f Folder) commit(ctx context.Context, key string, pending *durable.Pending, expected *string) error {
	if expected == nil {
		return pending.Commit()
	}
	shared, _ := turns.LoadOrStore(f, make(chan struct{}, 1))
	turn := shared.(chan struct{})
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	unlock, err := durable.Lock(ctx, filepath.Join(string(f), FolderLock))
	if err != nil {
		return err
	}
	defer unlock()
	if err := checkRevision(ctx, f, key, *expected); err != nil {
		return err
	}
	return pending.Commit()
}

func checkRevision(ctx context.Context, s Store, key, expected string) error {
	info, err := s.Stat(ctx, key)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if info.Revision != expected {
		return fmt.Errorf("%s: %w", s.Location(key), ErrChanged)
	}
	return nil
}

type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// Delete implements Store. It also removes the folders that it leaves empty.
func (f Folder) Delete(_ context.Context, key string) error {
	path, err := f.Path(key)
	if err != nil {
		return err
	}
	if err := durable.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	durable.RemoveEmptyDirs(filepath.Dir(path), string(f))
	return nil
}

// List implements Store.
func (f Folder) List(_ context.Context, dir string) (map[string]int64, error) {
	sizes := map[string]int64{}
	if dir == "" {
		dir = "."
	}
	root := os.DirFS(string(f))
	err := fs.WalkDir(root, dir, func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			info, err = entry.Info()
			if err == nil {
				sizes[key] = info.Size()
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			// The folder was never made, or was removed during the listing.
			return nil
		}
		return err
	})
	return sizes, err
}
