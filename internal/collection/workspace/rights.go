package workspace

import (
	"context"

	"portolan/backend"
	"portolan/internal/base/rights"
)

// CheckApart refuses a first version for a table that an engine has made, if its folder would
// overlap that of a collection on any ref.
func (w *Workspace) CheckApart(ctx context.Context, id backend.CollectionID) error {
	known, err := w.Everywhere(ctx)
	if err != nil {
		return err
	}
	for _, other := range known {
		if other == id {
			continue
		}
		if err := CheckApart(id, other); err != nil {
			return err
		}
	}
	return nil
}

// permit refuses a caller who may not change a catalog that has no branches, and so counts as the
// default one. A commit graph checks its refs itself.
func (w *Workspace) permit(ctx context.Context) error {
	if w.Ref != nil {
		return nil
	}
	return rights.Check(ctx, backend.DefaultBranch)
}
