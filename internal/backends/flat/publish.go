package flat

import (
	"context"

	"portolan/backend"
	"portolan/internal/collection/request"
)

// Publish implements [backend.VersioningBackend].
func (c *Catalog) Publish(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions,
) (backend.PublishResult, error) {
	return request.Publish(ctx, c.ws, id, opts)
}

// ReleaseWrites implements [backend.Releaser].
func (c *Catalog) ReleaseWrites(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions,
) (backend.PublishResult, error) {
	return request.Release(ctx, c.ws, id, opts)
}
