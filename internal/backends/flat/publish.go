package flat

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/release"
	"portolan/internal/collection/replicate"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// Publish implements [backend.VersioningBackend].
func (c *Catalog) Publish(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions,
) (backend.PublishResult, error) {
	r, err := replicate.Prepare(ctx, c.ws, id, opts)
	if err != nil {
		return backend.PublishResult{}, err
	}
	return c.run(ctx, r, func(h *state.Head) error { return r.Attempt(ctx, c.ws, h) })
}

// ReleaseWrites implements [backend.Releaser].
func (c *Catalog) ReleaseWrites(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions,
) (backend.PublishResult, error) {
	if len(opts.Assets)+len(opts.Removed) > 0 || opts.Replace {
		return backend.PublishResult{}, fault.Errorf(backend.ErrInvalid,
			"a release takes the table as it is; publish other changes to its assets afterwards")
	}
	r, err := replicate.Prepare(ctx, c.ws, id, opts)
	if err != nil {
		return backend.PublishResult{}, err
	}
	return c.run(ctx, r, func(h *state.Head) error {
		r.Files.Tidy(ctx) // an earlier attempt was on another state of the table
		switch {
		case h.Table == nil:
			return c.ws.NotFound(ctx, h)
		case h.Unreleased():
			if err := r.Check(ctx, c.ws, h); err != nil {
				return err
			}
			return release.Make(ctx, c.ws, r.Job, h)
		case h.Latest() == nil:
			return fault.Errorf(backend.ErrNotFound,
				"the table of %s has no version and no rows yet, so there is nothing to release", id)
		}
		return r.Attempt(ctx, c.ws, h)
	})
}

// run makes attempts until one does not lose a race, and then does what follows a version.
func (c *Catalog) run(
	ctx context.Context, r *replicate.Request, attempt func(*state.Head) error,
) (none backend.PublishResult, err error) {
	if !r.Options.DryRun {
		done, err := c.ws.Writing(ctx)
		if err != nil {
			return none, err
		}
		defer done()
	}
	err = c.ws.Attempts(ctx, r.ID, workspace.StartingWith(r.Head, c.ws.Load), attempt)
	defer r.Files.Tidy(ctx)
	if err != nil {
		return none, err
	}
	if r.Options.DryRun {
		return r.Result, nil
	}
	err = replicate.Announce(ctx, c.ws, r.Batch(), r.Job)
	if err != nil && !errors.Is(err, backend.ErrPostAdd) {
		return none, err
	}
	return r.Result, errors.Join(err, r.Remember(ctx))
}
