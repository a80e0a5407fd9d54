package upstream

import (
	"context"
	"os"

	"portolan/backend"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/reconcile"
)

// This file gives a change the gates and the terms that colleagues have put on the remote.

// Rules returns the rules for the collection's next version, with what colleagues have changed
// of them. Unless it is a dry run, the catalog's settings take those changes too.
func (s Standing) Rules(ctx context.Context, ws *workspace.Workspace, dryRun bool) (contents.Rules, error) {
	if s.Remote == nil {
		return contents.RulesOf(ws.Config, s.id)
	}
	changes, err := reconcile.With(s.Remote).IncomingGates(ctx, s.id, backend.Normal)
	if err != nil {
		return contents.Rules{}, err
	}
	if dryRun {
		return RulesAfter(ws, s.id, changes)
	}
	if err := s.TakeDescriptions(ctx); err != nil {
		return contents.Rules{}, err
	}
	if err := changes.Take(); err != nil {
		return contents.Rules{}, err
	}
	return contents.RulesOf(ws.Config, s.id)
}

// TakeDescriptions takes in what colleagues have changed in metadata.yaml, so that the next
// version is released under the terms that hold now.
func (s Standing) TakeDescriptions(ctx context.Context) error {
	if s.Remote == nil {
		return nil
	}
	return reconcile.With(s.Remote).TakeDescriptions(ctx, s.id)
}

// RulesAfter returns the rules that a collection would have after some changes. It does not make those.
func RulesAfter(ws *workspace.Workspace, id backend.CollectionID, changes reconcile.GateChanges,
) (none contents.Rules, err error) {
	if len(changes) == 0 {
		return contents.RulesOf(ws.Config, id)
	}
	dir, err := os.MkdirTemp("", "portolan-")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(dir)
	preview, err := changes.Preview(dir)
	if err != nil {
		return none, err
	}
	return contents.RulesOf(preview, id)
}
