package replicate

import (
	"context"

	"portolan/backend"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/site/catalogs"
)

// Each calls change for each collection until it fails, and writes the catalogs above them once, at the
// end. It does not if the publisher has commands to run after each, because those expect a remote that is whole.
func Each(ctx context.Context, ws *workspace.Workspace, ids []backend.CollectionID, change catalogs.Visit) error {
	commands, _ := ws.Config.Commands(config.PostPublish) // A change reports what is wrong with them.
	visit := change
	if len(commands) > 0 {
		visit = func(ctx context.Context, id backend.CollectionID) error { return change(catalogs.Alone(ctx), id) }
	}
	return catalogs.Each(ctx, ids, visit, func(ctx context.Context, id backend.CollectionID) error {
		h, err := ws.Load(ctx, id)
		if err != nil || len(h.Ledger) == 0 { // Its first version may have been refused.
			return err
		}
		return PostAdd(ctx, ws, backend.Batch{Collection: id, Version: h.Number()})
	})
}
