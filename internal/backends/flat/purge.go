package flat

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/catchup"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/purge"
	"portolan/internal/collection/redact"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upload"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
)

// Purge implements [backend.Curator].
func (c *Catalog) Purge(
	ctx context.Context, id backend.CollectionID, opts backend.PurgeOptions,
) (result backend.PurgeResult, err error) {
	if err := opts.Validate(); err != nil {
		return result, err
	}
	ws, h, err := c.toPurge(ctx, id, opts.DryRun)
	if err != nil {
		return result, err
	}
	if len(opts.Features) > 0 {
		return purgeFeatures(ctx, ws, h, opts)
	}
	var plan *purge.Plan
	err = ws.Attempts(ctx, id, workspace.StartingWith(h, ws.LoadIssued), func(h *state.Head) (err error) {
		plan, err = purge.PlanVersions(ctx, ws, h, opts)
		if err != nil || opts.DryRun {
			return err
		}
		return plan.Commit(ctx, ws)
	})
	if plan != nil {
		result = plan.Result
	}
	if err != nil || opts.DryRun {
		return result, err
	}

	return result, finishPurge(ctx, ws, id, func() error { return plan.Erase(ctx, ws) })
}

// purgeFeatures takes features out of the versions that can lose them, and then names those that cannot.
func purgeFeatures(ctx context.Context, ws *workspace.Workspace, h *state.Head, opts backend.PurgeOptions,
) (none backend.PurgeResult, err error) {
	if err := purge.CheckSeesAllRefs(ws, h); err != nil {
		return none, err
	}
	var plan *redact.Plan
	err = ws.Attempts(ctx, h.ID, workspace.StartingWith(h, ws.LoadIssued), func(h *state.Head) (err error) {
		plan, err = redact.PlanFeatures(ctx, ws, h, opts)
		if err != nil || opts.DryRun {
			return err
		}
		return plan.Commit(ctx, ws)
	})
	if err != nil {
		return none, err
	}
	if !opts.DryRun && plan.Erases() {
		ws.Warnf("your own exports of %s still have the features, in its folder too; delete or mend those", h.ID)
		err = finishPurge(ctx, ws, h.ID, func() error { return purge.EraseFeatures(ctx, ws, h.ID) })
	}
	return plan.Result, errors.Join(err, plan.Remaining())
}

// toPurge returns where a purge is committed, and the head there. That is the default branch,
// unless only this one has the collection.
func (c *Catalog) toPurge(
	ctx context.Context, id backend.CollectionID, dryRun bool,
) (*workspace.Workspace, *state.Head, error) {
	ws := c.ws.Main
	h, err := ws.Load(ctx, id)
	if err == nil && len(h.Ledger) == 0 && h.Shared != nil && len(h.Shared.Issued) > 0 {
		ws = c.ws
		h, err = ws.Load(ctx, id)
	}
	if err != nil {
		return nil, nil, err
	}
	h, _, err = catchup.IfBehind(ctx, ws, h, dryRun)
	if errors.Is(err, backend.ErrConflict) { // The copies here can go at once, and the upload will fail.
		ws.Warnf("the purge cannot reach the remote yet: %v", err)
	} else if err != nil {
		return nil, nil, err
	}
	if len(h.Ledger) == 0 {
		return nil, nil, ws.NotFound(ctx, h)
	}
	return ws, h, nil
}

// finishPurge does what follows the commit of a purge. It goes on past a failure, because each step takes
// copies away.
func finishPurge(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, erase func() error) error {
	ws.Warnf("copies outside the catalog and its remote remain: in a bucket's own versioning, in caches and backups, " +
		"in clones until they sync, and wherever it was pulled")
	err := ws.Hooks.Exclusively(ctx, id, func() error {
		erased := erase()
		if !ws.Public() {
			return erased
		}
		refreshed := derive.Refresh(ctx, ws, id)
		uploaded := upload.AfterChange(ctx, ws, id, mirror.Options{Thorough: true})
		return errors.Join(erased, refreshed, uploaded)
	})
	if err != nil {
		return fault.Errorf(backend.ErrPostAdd,
			"the versions of %s are marked as purged, but not every copy is gone: %w; run the purge again", id, err)
	}
	return nil
}
