package team

import (
	"context"
	"fmt"

	"portolan/backend"
	"portolan/internal/base/address"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/collection/workspace"
	"portolan/internal/graph/graphstore/packs"
	"portolan/internal/remote/store"
	"portolan/internal/site/tree"
)

// This file refuses an address that is unfit for a team.

func (c *Candidate) checkConditional(ctx context.Context) error {
	medium, err := packs.Bucket(ctx, c.At, c.settings.Iceberg())
	if err != nil {
		return err
	}
	defer medium.Close()
	if err := medium.Prepare(ctx); err != nil {
		return fmt.Errorf("the team's address cannot be used: %w", err)
	}
	return nil
}

// checkAbove refuses an address in the folders of a catalog, a remote or another team.
// The credentials may well not reach above the address, so a folder that cannot be read passes.
func (c *Candidate) checkAbove(ctx context.Context) error {
	start, err := address.FollowLinks(c.At)
	if err != nil {
		return err
	}
	for at, more := start, true; more; at, more = at.Parent() {
		above, err := c.team.Main.Warehouse.Open(ctx, at)
		if err != nil {
			return err
		}
		has := func(key string) bool {
			_, err := above.Stat(ctx, key)
			return err == nil
		}
		switch {
		case at.String() != start.String() && (has(workspace.TeamClaim) || has(layout.Config)):
			return fault.Errorf(backend.ErrInvalid,
				"%s is inside %s, which is another team's or a catalog's; choose a folder or a prefix of its own", c.At, at)
		case has(tree.RemoteTracker) || (has(layout.Catalog) && !has(layout.Config)):
			return fault.Errorf(backend.ErrInvalid,
				"%s is a catalog's remote, so a team at %s would be public; choose a private folder or bucket", at, c.At)
		}
	}
	return nil
}

// checkUnused refuses an address that belongs to something else, and one whose warehouse is not a team's.
func (c *Candidate) checkUnused(ctx context.Context) error {
	if err := c.checkAbove(ctx); err != nil {
		return err
	}
	files, err := c.files().List(ctx, workspace.TeamWarehouse)
	if err != nil {
		return err
	}
	_, notCatalog := c.files().Stat(ctx, layout.Config)
	// The claim is read last, because a colleague writes it first.
	claimed, err := store.ReadOptional(ctx, c.files(), workspace.TeamClaim)
	if err == nil && claimed == nil && (len(files) > 0 || notCatalog == nil) {
		return fault.Errorf(backend.ErrConflict,
			"%s has a catalog or a warehouse that is no team's; choose an empty folder or prefix", c.At)
	}
	return err
}
