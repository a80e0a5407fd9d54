package backend

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"portolan/internal/base/fault"
)

// Options is what a backend is opened with.
type Options struct {
	// Dir is the catalog's folder. It need not exist before the first publish.
	Dir string
	// Settings override the environment and the catalog's own settings.
	Settings map[string]string
	// DryRun says that only dry runs will follow, so opening must write nothing either.
	DryRun bool
	// Warn receives warnings and hints. It may be called concurrently.
	Warn func(message string)
	// Progress is told how far a long transfer is. It may be called concurrently.
	Progress func(Progress)
}

// Progress is the state of one transfer.
type Progress struct {
	Name        string
	Done, Total int64 // bytes
}

// Opener opens a backend. The functions in opts are never nil.
type Opener func(ctx context.Context, opts Options) (VersioningBackend, error)

var registry = struct {
	sync.RWMutex
	openers map[string]Opener
}{openers: map[string]Opener{}}

// Register makes a backend available under name, usually from an init function.
// It panics if the name is empty or taken, or open is nil.
func Register(name string, open Opener) {
	registry.Lock()
	defer registry.Unlock()
	if _, taken := registry.openers[name]; taken || name == "" || open == nil {
		panic("backend: Register needs an unused name and an opener, got " + name)
	}
	registry.openers[name] = open
}

// Names returns the names of the registered backends, sorted.
func Names() []string {
	registry.RLock()
	defer registry.RUnlock()
	return slices.Sorted(maps.Keys(registry.openers))
}

// Open opens a catalog with the named backend. Release it with [Close].
func Open(ctx context.Context, name string, opts Options) (VersioningBackend, error) {
	registry.RLock()
	open := registry.openers[name]
	registry.RUnlock()
	if open == nil {
		return nil, fault.Errorf(ErrNotFound, "there is no backend named %q; this program has: %s",
			name, strings.Join(Names(), ", "))
	}
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	if opts.Progress == nil {
		opts.Progress = func(Progress) {}
	}
	return open(ctx, opts)
}

// Close releases what a backend holds open, if anything.
func Close(b VersioningBackend) error {
	if c, ok := b.(io.Closer); ok {
		return c.Close()
	}
	return nil
}
