package upstream

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// Comparer compares collections' folders with the versions that their next publishes would follow.
// It changes nothing.
type Comparer struct {
	Workspace *workspace.Workspace

	offline bool // The remote has failed to answer, and is not asked again.
}

// Compare returns the status of a collection's folder, and the remote's version if the catalog is behind.
func (c *Comparer) Compare(ctx context.Context, id backend.CollectionID) (_ basis.Status, ahead string, _ error) {
	local, err := c.Workspace.Load(ctx, id)
	if err != nil {
		return basis.Status{}, "", err
	}
	newest, ahead, err := c.newest(ctx, local)
	if err != nil {
		return basis.Status{}, "", err
	}
	status, err := basis.StatusOf(ctx, c.Workspace, local, newest)
	return status, ahead, err
}

// newest returns the remote's head and its version if only that has moved on, and else local.
func (c *Comparer) newest(ctx context.Context, local *state.Head) (*state.Head, string, error) {
	if c.offline {
		return local, "", nil
	}
	standing, err := Look(ctx, c.Workspace, local)
	if err != nil {
		return nil, "", err
	}
	c.offline = standing.Remote == nil
	if !standing.Behind() {
		return local, "", nil
	}
	theirs, err := Read(ctx, standing.Remote.Store, local.ID)
	if errors.Is(err, backend.ErrUnsupported) { // A remote that the Python tool wrote has no table.
		return local, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	return theirs.Head, standing.RemoteVersion, nil
}
