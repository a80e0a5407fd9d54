// Package catchup takes a remote's history into the catalog. Catalogs that share only a remote keep to one history
// by doing so before they plan a change.
package catchup

import (
	"cmp"
	"context"

	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/remote/target"
)

// IfBehind takes in what only the remote has of a collection, and returns the head to plan
// against and how it stands. A dry run takes in nothing, and returns the remote's head if that
// is the newer. If both sides have moved on, h comes back with an ErrConflict.
func IfBehind(ctx context.Context, ws *workspace.Workspace, h *state.Head, dryRun bool,
) (*state.Head, upstream.Standing, error) {
	s, err := upstream.Look(ctx, ws, h)
	if err != nil {
		return h, s, err
	}
	if !s.Behind() {
		return h, s, s.Refusal()
	}
	at := cmp.Or(s.RemoteVersion, "no version")
	if dryRun {
		ws.Warnf("%s is behind the remote, which is at %s; a real run takes that in first", h.ID, at)
		theirs, err := readRemote(ctx, s.Remote.Store, h.ID)
		if err != nil {
			return h, s, err
		}
		return theirs.Head, s, nil
	}

	if err := fetchLazilyIfNew(ctx, ws, s.Remote); err != nil {
		return h, s, err
	}
	ws.Warnf("taking in the remote's history of %s, which is at %s", h.ID, at)
	err = ws.Hooks.Exclusively(ctx, h.ID, func() error {
		_, err := Adopt(ctx, ws, s.Remote.Store, h.ID, Options{Unasked: true})
		return err
	})
	if err != nil {
		return h, s, err
	}
	next, err := ws.Load(ctx, h.ID)
	return next, s, err
}

// fetchLazilyIfNew makes a catalog that has no collection leave the data on the remote.
func fetchLazilyIfNew(ctx context.Context, ws *workspace.Workspace, remote *target.Remote) error {
	known, err := ws.Tables.List(ctx)
	if err != nil || len(known) > 0 || ws.Lazy() {
		return err
	}
	if err := ws.EnsureConfig(); err != nil {
		return err
	}
	return ws.Config.Set(config.FetchFrom, remote.Address.String())
}
