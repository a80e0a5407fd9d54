package flat

import (
	"context"
	"fmt"

	"portolan/backend"
	"portolan/internal/collection/announce"
	"portolan/internal/collection/clone"
	"portolan/internal/collection/syncer"
	"portolan/internal/remote/pull"
)

// Only the default branch has derived files and a remote, so these concern it on any ref.

// OnPostAdd implements [backend.VersioningBackend].
func (c *Catalog) OnPostAdd(ctx context.Context, batch backend.Batch) error {
	return announce.PostAdd(ctx, c.ws, batch)
}

// CheckDrift implements [backend.VersioningBackend].
func (c *Catalog) CheckDrift(ctx context.Context, id backend.CollectionID) (backend.Drift, error) {
	return syncer.Drift(ctx, c.ws.Main, id)
}

// Sync implements [backend.Syncer].
func (c *Catalog) Sync(
	ctx context.Context, id backend.CollectionID, opts backend.SyncOptions,
) (backend.SyncResult, error) {
	return syncer.Sync(ctx, c.ws.Main, id, opts)
}

// Clone implements [backend.Cloner].
func (c *Catalog) Clone(ctx context.Context, remote string) ([]backend.CollectionID, error) {
	return clone.From(ctx, c.ws.Main, remote)
}

// Pull implements [backend.VersioningBackend].
func (c *Catalog) Pull(
	ctx context.Context, remote, localRoot string, id backend.CollectionID, opts backend.PullOptions,
) (backend.PullResult, error) {
	puller := &pull.Puller{Opener: c.ws.Sources, Warn: c.ws.Warn, Progress: c.ws.Progress}
	return puller.Pull(ctx, remote, localRoot, id, opts)
}

// SupportsPush implements [backend.VersioningBackend].
func (c *Catalog) SupportsPush() bool { return false }

// PushBlockedMessage implements [backend.VersioningBackend].
func (c *Catalog) PushBlockedMessage() string {
	return fmt.Sprintf("Push is not needed with the '%s' backend.\nEvery publish, rollback and prune uploads to the "+
		"remote by itself. If an upload failed, run 'portolan sync'.", c.ws.Backend)
}
