package request

import (
	"context"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/release"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// Release gives a version to what engines have written to a collection's table, as [backend.Releaser] says.
func Release(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, opts backend.PublishOptions,
) (backend.PublishResult, error) {
	if len(opts.Assets)+len(opts.Removed) > 0 || opts.Replace {
		return backend.PublishResult{}, fault.Errorf(backend.ErrInvalid,
			"a release takes the table as it is; publish other changes to its assets afterwards")
	}
	r, err := Prepare(ctx, ws, id, opts)
	if err != nil {
		return backend.PublishResult{}, err
	}
	return r.run(ctx, ws, func(h *state.Head) error {
		r.Files.Tidy(ctx) // An earlier attempt was on another state of the table.
		switch {
		case h.Table == nil:
			return ws.NotFound(ctx, h)
		case h.Unreleased():
			return r.releaseWrites(ctx, ws, h)
		case h.Latest() == nil:
			return fault.Errorf(backend.ErrNotFound,
				"the table of %s has no version and no rows yet, so there is nothing to release", id)
		}
		return r.Attempt(ctx, ws, h)
	})
}

func (r *Request) releaseWrites(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	if err := r.check(ctx, ws, h); err != nil {
		return err
	}
	if len(h.Ledger) == 0 {
		if err := ws.CheckApart(ctx, h.ID); err != nil {
			return err
		}
	}
	return release.Make(ctx, ws, r.Job, h)
}
