// Package backend defines how versions of a collection are kept: the
// [VersioningBackend] interface, a registry of implementations by name, and the
// rules for names and version numbers that all of them share.
//
// Import an implementation for its side effect, then call [Open]:
//
//	import _ "portolan/backend/iceberg"
package backend

import (
	"context"
	"io"
)

// VersioningBackend keeps the versions of a catalog's collections.
//
// Its methods are safe for concurrent use. Each change is all or nothing, and a
// version number is issued once. Publish, Rollback and Prune call OnPostAdd
// themselves; if only that fails, they return their result with an error that
// matches [ErrPostAdd].
//
// Package backendtest checks an implementation against this contract. Further
// abilities are separate interfaces, such as [Browser] and [io.Closer].
type VersioningBackend interface {
	// CurrentVersion returns the version that readers get by default, or
	// ErrNotFound if the collection has none.
	CurrentVersion(ctx context.Context, id CollectionID) (Release, error)

	// ListVersions returns the kept versions, oldest first. It returns none, and
	// no error, for an unknown collection.
	ListVersions(ctx context.Context, id CollectionID) ([]Version, error)

	// Publish makes a new version, creating the collection if need be. If nothing
	// would change and no number is asked for, it returns the current version
	// with Published false. A call that loses a race plans again.
	Publish(ctx context.Context, id CollectionID, opts PublishOptions) (PublishResult, error)

	// Rollback makes a kept version the current one, and withdraws the versions
	// that it does not descend from. It returns ErrNotFound for any other number.
	Rollback(ctx context.Context, id CollectionID, version string, opts RollbackOptions) (Release, error)

	// Prune deletes old versions for good, but never the current one.
	Prune(ctx context.Context, id CollectionID, opts PruneOptions) (PruneResult, error)

	// Pull downloads a version of a collection from a remote to localRoot/<href>,
	// checks it, and records it in localRoot/portolan.lock. It does not change the
	// catalog. A backend that reads no remotes returns ErrUnsupported.
	Pull(ctx context.Context, remote, localRoot string, id CollectionID, opts PullOptions) (PullResult, error)

	// CheckDrift compares a collection with its copy on the catalog's remote. With
	// no remote there is no drift, but a remote that cannot be read is an error.
	CheckDrift(ctx context.Context, id CollectionID) (Drift, error)

	// OnPostAdd brings what is derived from the batch's collection, such as STAC
	// documents, in step with its present state. Calling it again is harmless.
	OnPostAdd(ctx context.Context, batch Batch) error

	// SupportsPush reports whether versions reach a remote by a separate push.
	SupportsPush() bool

	// PushBlockedMessage says why push is not supported and what to run instead.
	PushBlockedMessage() string
}

// Browser is a backend that can list its collections and show any kept version.
type Browser interface {
	// Collections returns the names of all collections, sorted.
	Collections(ctx context.Context) ([]CollectionID, error)

	// Release returns a kept version, or the current one if version is empty.
	// It returns ErrNotFound for an unknown or pruned one.
	Release(ctx context.Context, id CollectionID, version string) (Release, error)
}

// AssetOpener is a backend that can return the bytes that were published.
type AssetOpener interface {
	// OpenAsset opens an asset of a [Release] of the collection. The caller checks
	// the bytes against asset.SHA256, unless it is incremental: the rows of that are
	// checked before it is opened. It returns ErrNotFound if they are not kept.
	OpenAsset(ctx context.Context, id CollectionID, asset Asset) (io.ReadCloser, error)
}

// Releaser is a backend whose tables engines such as Spark can write to.
type Releaser interface {
	// Unreleased reports whether an engine has changed a collection's rows or columns
	// since its current version.
	Unreleased(ctx context.Context, id CollectionID) (bool, error)

	// ReleaseWrites is Publish for those changes: the table's data files become the
	// version's tabular assets, less any rows that it has deleted. opts names no assets.
	ReleaseWrites(ctx context.Context, id CollectionID, opts PublishOptions) (PublishResult, error)
}
