package flat

import (
	"context"

	"portolan/backend"
	"portolan/internal/collection/replicate"
	"portolan/internal/collection/state"
)

// Publish implements [backend.VersioningBackend].
func (c *Catalog) Publish(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions,
) (backend.PublishResult, error) {
	r, err := replicate.Prepare(ctx, c.ws, id, opts)
	if err != nil {
		return backend.PublishResult{}, err
	}
	return r.Run(ctx, c.ws, func(h *state.Head) error { return r.Attempt(ctx, c.ws, h) })
}

// ReleaseWrites implements [backend.Releaser].
func (c *Catalog) ReleaseWrites(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions,
) (backend.PublishResult, error) {
	return replicate.Release(ctx, c.ws, id, opts)
}
