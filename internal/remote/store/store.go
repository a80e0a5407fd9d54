// Package store reads and writes named objects in a folder, a bucket or a web site.
package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
)

// ErrChanged means that a conditional write found another state than it expected.
var ErrChanged = errors.New("another writer changed it first")

// Store holds objects under keys, which are relative paths with forward slashes.
// A missing object gives fs.ErrNotExist; one that may not be read never does.
type Store interface {
	// Location returns the address of a key, without credentials.
	Location(key string) string

	// Open reads length bytes from offset, or the rest if length is negative.
	Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error)

	// Stat describes an object.
	Stat(ctx context.Context, key string) (Info, error)

	// Put writes an object, whole or not at all. If reading body fails, nothing is written.
	Put(ctx context.Context, key string, body io.Reader, opts PutOptions) error

	// Delete removes an object. A missing one is no error.
	Delete(ctx context.Context, key string) error

	// List returns the sizes, by key, of the objects anywhere below a folder.
	List(ctx context.Context, dir string) (map[string]int64, error)
}

// Info describes an object.
type Info struct {
	Size     int64
	Revision string    // Revision changes whenever the object does.
	Modified time.Time // Modified is zero for a web site.
}

// PutOptions says how an object is served, and when it may be written.
type PutOptions struct {
	ContentType string
	Size        int64 // Size is that of the body, so that an upload can choose its parts.
	Immutable   bool  // An immutable object will never change, so caches may keep it.

	// Expect, if not nil, makes the write fail with ErrChanged unless the object
	// has that revision. An empty revision means that it must not exist.
	Expect *string
}

// ValidKey reports whether a key names something inside a store.
func ValidKey(key string) bool {
	return fs.ValidPath(key) && key != "." && !strings.ContainsAny(key, "\\\x00")
}

func errKey(key string) error {
	return fault.Errorf(backend.ErrInvalid, "%q is not a path inside its folder", key)
}

// Sub returns the store of what lies below a folder of s.
func Sub(s Store, dir string) Store {
	if dir == "" {
		return s
	}
	return sub{s, dir + "/"}
}

type sub struct {
	parent Store
	prefix string
}

func (s sub) Location(key string) string {
	return s.parent.Location(strings.TrimSuffix(s.prefix+key, "/"))
}

func (s sub) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	return s.parent.Open(ctx, s.prefix+key, offset, length)
}

func (s sub) Stat(ctx context.Context, key string) (Info, error) {
	return s.parent.Stat(ctx, s.prefix+key)
}

func (s sub) Put(ctx context.Context, key string, body io.Reader, opts PutOptions) error {
	return s.parent.Put(ctx, s.prefix+key, body, opts)
}

func (s sub) Delete(ctx context.Context, key string) error { return s.parent.Delete(ctx, s.prefix+key) }

func (s sub) List(ctx context.Context, dir string) (map[string]int64, error) {
	all, err := s.parent.List(ctx, strings.TrimSuffix(s.prefix+dir, "/"))
	sizes := make(map[string]int64, len(all))
	for key, size := range all {
		sizes[strings.TrimPrefix(key, s.prefix)] = size
	}
	return sizes, err
}

// Linger returns a context for tidying up, which ends a moment after ctx does. That is
// time for most jobs to finish, and a silent server or a long job cannot hold up Ctrl-C.
func Linger(ctx context.Context) (context.Context, context.CancelFunc) {
	const moment = 600 * time.Millisecond
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(moment, cancel) })
	return later, func() { stop(); cancel() }
}

// DeleteAll deletes objects that nothing refers to, even if ctx has just ended. It
// ignores failures, because a leftover costs only space.
func DeleteAll(ctx context.Context, s Store, keys []string) {
	ctx, done := Linger(ctx)
	defer done()
	for _, key := range keys {
		_ = s.Delete(ctx, key)
	}
}

// ReaderAt reads parts of an object, each with a request of its own.
func ReaderAt(ctx context.Context, s Store, key string) io.ReaderAt { return readerAt{ctx, s, key} }

type readerAt struct {
	ctx   context.Context
	store Store
	key   string
}

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) {
	part, err := r.store.Open(r.ctx, r.key, offset, int64(len(p)))
	if err != nil {
		return 0, err
	}
	defer part.Close()
	return io.ReadFull(part, p)
}
