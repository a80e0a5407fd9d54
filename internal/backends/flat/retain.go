package flat

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/retain"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/hook"
)

// Rollback implements [backend.VersioningBackend].
func (c *Catalog) Rollback(
	ctx context.Context, id backend.CollectionID, version string, opts backend.RollbackOptions,
) (none backend.Release, err error) {
	if err := opts.Validate(); err != nil {
		return none, err
	}
	if version == "" {
		return none, fault.Errorf(backend.ErrInvalid, "name the version of %s to roll back to", id)
	}
	load, err := c.inStep(ctx, id, func(s upstream.Standing, h *state.Head) error {
		return s.RollbackRefusal(h, version)
	})
	if err != nil {
		return none, err
	}
	var after *state.Head
	var current backend.Release
	err = c.ws.Attempts(ctx, id, load, func(h *state.Head) (err error) {
		after, err = retain.Rollback(ctx, c.ws, h, version, opts.Reason)
		if err != nil {
			return err
		}
		current, err = c.ws.Numbered(ctx, after, "")
		return err
	})
	if err != nil {
		return none, err
	}
	batch := publish.BatchOf(id, current)
	seen := hook.Stands(batch, basis.See(ctx, c.ws, after))
	return current, errors.Join(c.OnPostAdd(ctx, batch), seen)
}

// refusal returns why a head that the remote may have moved past cannot be changed, or nil.
type refusal func(upstream.Standing, *state.Head) error

func refuseAny(s upstream.Standing, _ *state.Head) error { return s.Refusal() }

// inStep returns a loader for a collection that has a kept version. It does not catch up.
func (c *Catalog) inStep(ctx context.Context, id backend.CollectionID, refuse refusal) (workspace.Loader, error) {
	h, err := c.ws.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	standing, err := upstream.Look(ctx, c.ws, h)
	if err != nil {
		return nil, err
	}
	if err := refuse(standing, h); err != nil {
		return nil, err
	}
	if h.Latest() == nil {
		return nil, c.ws.NotFound(ctx, h)
	}
	return workspace.StartingWith(h, c.ws.LoadKept), nil
}

// Prune implements [backend.VersioningBackend].
func (c *Catalog) Prune(
	ctx context.Context, id backend.CollectionID, opts backend.PruneOptions,
) (none backend.PruneResult, err error) {
	load, err := c.inStep(ctx, id, refuseAny)
	if err != nil {
		return none, err
	}
	var plan *retain.Prune
	var after *state.Head
	err = c.ws.Attempts(ctx, id, load, func(h *state.Head) (err error) {
		plan, err = retain.PlanPrune(ctx, c.ws, h, opts)
		if err != nil || opts.DryRun {
			return err
		}
		after, err = plan.Commit(ctx, c.ws)
		return err
	})
	if err != nil {
		return none, err
	}
	if opts.DryRun {
		return plan.Result, nil
	}
	// Files go only after the documents that link to them, whether or not those could be written.
	announced := c.postAdd(ctx, after)
	return plan.Result, errors.Join(announced, plan.DeleteFiles(ctx))
}

func (c *Catalog) postAdd(ctx context.Context, h *state.Head) error {
	return c.OnPostAdd(ctx, backend.Batch{Collection: h.ID, Version: h.Number()})
}
