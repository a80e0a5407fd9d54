package tables

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/format/columns"
)

// ErrPruned marks a table at an old commit, whose current version is no longer kept.
var ErrPruned = errors.New("pruned")

// Ref is a catalog that is one of several, each with its own state of the same
// collections. They share files, version numbers and field IDs.
type Ref interface {
	Catalog

	// IsDefault reports whether it is the head of the default branch.
	IsDefault() bool

	// Look is Load, and also returns what the refs share, even if this one has no
	// table. A Commit returns ErrRace unless its table's Shared still holds.
	Look(ctx context.Context, id backend.CollectionID) (*Table, *Shared, error)

	// Everywhere returns the collections that have a kept version on any ref.
	Everywhere(ctx context.Context) ([]backend.CollectionID, error)

	// Others returns what the other refs need of a table. Committing to it then
	// returns ErrRace if that has changed.
	Others(ctx context.Context, t *Table) (*Others, error)

	// LeavePurged moves this branch to the version before, if its version of a collection is purged.
	LeavePurged(ctx context.Context, id backend.CollectionID) error

	// Begin starts a commit to several tables. In a rehearsal nothing is written.
	Begin(ctx context.Context, rehearsal bool) (Transaction, error)

	// Branches returns the heads of all branches but the default one.
	Branches(ctx context.Context) ([]Ref, error)
}

// Transaction is a Ref whose commits nobody else sees until it finishes.
type Transaction interface {
	Ref

	// Finish makes all its commits or none, with the errors of Commit.
	Finish(ctx context.Context) error

	// Stale reports whether another writer has changed a collection since it was read.
	Stale(ctx context.Context, id backend.CollectionID) bool

	// Abandon deletes the metadata of commits that are known not to have been made.
	Abandon(ctx context.Context)
}

// Shared is what belongs to a collection and to none of its refs.
type Shared struct {
	Branch string        // This is the ref's branch, if its versions are pre-releases.
	Issued ledger.Ledger // This has every number, from any ref.
	Fields *columns.Registry
	Frozen error // This says why Commit will fail, if that is known.
	Sweeps int   // So often has a sweep interrupted its writers.

	// Reader is the transaction that read all this, and so knows what a commit must assert.
	Reader Transaction
}

// Others is what other refs need of a collection.
type Others struct {
	Pins   map[int64]string // This says who holds each version that may not be pruned.
	Tables []*Table         // Between them, they have every snapshot that is kept.
}
