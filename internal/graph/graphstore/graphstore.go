// Package graphstore is the database under the commit graph: an ordered map of names to
// values. It is in SQLite or PostgreSQL, or in what package packs can write to.
package graphstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	"portolan/backend"
	"portolan/internal/base/fault"
)

// Store is safe for concurrent use, by several processes too.
type Store interface {
	// Get returns the value of a name, or nil if it has none.
	Get(ctx context.Context, name string) ([]byte, error)

	// Scan returns, as of one moment, every value whose name starts with prefix.
	Scan(ctx context.Context, prefix string) (map[string][]byte, error)

	// Write stores the changes that build returns, if what build read still holds. A
	// store either keeps other writers out meanwhile, or calls build again after losing
	// to one. The changes are stored durably, all or none, and a nil value deletes its
	// name. An error that matches ErrUnsettled leaves the outcome unknown; after any
	// other, nothing has changed.
	Write(ctx context.Context, build func() (map[string][]byte, error)) error

	// String names the database, without credentials.
	String() string

	Close() error
}

// Tidier is a store that keeps deleted and replaced values until it is told to drop them.
type Tidier interface {
	Tidy(ctx context.Context) error
}

// ErrUnsettled means that a write was sent, and no answer came.
var ErrUnsettled = errors.New("the change may or may not have been stored, so check or try again")

// ErrNotEmpty means that a copy would replace another graph.
var ErrNotEmpty = errors.New("it already holds other commits")

// Damaged returns the error for a value or an object that a database no longer has as it was stored.
func Damaged(database fmt.Stringer, name string) error {
	return fault.Errorf(backend.ErrDamaged,
		"the catalog database %s has lost or damaged %s; restore it from a backup, or clone the remote", database, name)
}

// NewerFormat returns the error for a database that a later release has written.
func NewerFormat(database fmt.Stringer, found, newest int) error {
	return fault.Errorf(backend.ErrNewerFormat,
		"%s is in format %d, and this release reads up to %d; upgrade portolan", database, found, newest)
}

type (
	recentKey   struct{}
	buildingKey struct{}
)

// Recent returns a context whose reads may be answered from the last state that the
// store has seen, which spares a request. Within Write's build that loses nothing.
func Recent(ctx context.Context) context.Context { return context.WithValue(ctx, recentKey{}, true) }

// IsRecent reports whether a context came from Recent.
func IsRecent(ctx context.Context) bool { return ctx.Value(recentKey{}) != nil }

// Building returns the context for the reads of Write's build, which must still hold when it is stored.
func Building(ctx context.Context) context.Context {
	return context.WithValue(Recent(ctx), buildingKey{}, true)
}

// Copy copies all that a store holds at one moment to an empty one, in one write. It
// does nothing if that has the same values already, so it can be run again.
func Copy(ctx context.Context, from, to Store) error {
	values, err := from.Scan(ctx, "")
	if err != nil {
		return err
	}
	return to.Write(ctx, func() (map[string][]byte, error) {
		held, err := to.Scan(Recent(ctx), "")
		if err != nil || maps.EqualFunc(held, values, bytes.Equal) {
			return nil, err
		}
		if len(held) > 0 {
			return nil, fmt.Errorf("%s: %w", to, ErrNotEmpty)
		}
		return values, nil
	})
}
