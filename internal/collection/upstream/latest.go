package upstream

import (
	"context"

	"portolan/backend"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// Latest returns the head that the next publish will follow: the remote's if only that has moved on, and
// else the catalog's own. It changes nothing.
func Latest(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) (*state.Head, error) {
	h, err := ws.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	s, err := Look(ctx, ws, h)
	if err != nil || !s.Behind() {
		return h, err
	}
	theirs, err := Read(ctx, s.Remote.Store, id)
	if err != nil {
		return nil, err
	}
	return theirs.Head, nil
}
