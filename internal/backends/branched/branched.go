// Package branched implements the nessie backend. It adds branches, tags and merges to what
// package flat does on one ref.
package branched

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/request"
	"portolan/internal/collection/sweep"
	"portolan/internal/collection/workspace"
	"portolan/internal/repo"
	"portolan/internal/repo/gc"
)

// Catalog is the flat backend on a ref, and the graph around it.
type Catalog struct {
	*flat.Catalog
	ws   *workspace.Workspace
	repo *repo.Repo
	ref  string
}

var _ interface {
	backend.Brancher
	backend.Merger
	backend.BatchPublisher
} = (*Catalog)(nil)

// New returns the backend on a ref of an open repository, and its workspace. It closes the
// repository if it fails.
func New(r *repo.Repo, ref string) (*Catalog, *workspace.Workspace, error) {
	ws, err := r.At(ref)
	if err != nil {
		return nil, nil, errors.Join(err, r.Close())
	}
	return &Catalog{Catalog: flat.New(ws), ws: ws, repo: r, ref: ref}, ws, nil
}

func (c *Catalog) CollectGarbage(ctx context.Context, opts backend.CollectOptions) (backend.CollectResult, error) {
	if err := c.ws.Agree(ctx); err != nil { // The team's policy says what is kept.
		return backend.CollectResult{}, err
	}
	others := c.ws.Unseen()
	if c.ws.Mount != nil { // Nobody else has tables in a team's warehouse.
		var err error
		others.Warehouse, err = c.ws.OpenStore(ctx, c.repo.Warehouse())
		if err != nil {
			return backend.CollectResult{}, err
		}
	}
	result, err := sweep.Twice(ctx, others, func(ctx context.Context) (backend.CollectResult, error) {
		return gc.Run(ctx, c.repo, opts)
	})
	if opts.DryRun {
		return result, err
	}
	return result, errors.Join(err, c.repo.Graph.Tidy(ctx))
}

// Verify first writes the derived files that a colleague's change has left behind, which are no damage.
func (c *Catalog) Verify(ctx context.Context, id backend.CollectionID, opts backend.VerifyOptions,
) (backend.VerifyResult, error) {
	_ = derive.FollowColleagues(ctx, c.ws, id) // Whatever stops that is about to be reported.
	return c.Catalog.Verify(ctx, id, opts)
}

// Purge also has the graph drop its older values, which takes them out of each member's cache.
func (c *Catalog) Purge(ctx context.Context, id backend.CollectionID, opts backend.PurgeOptions,
) (backend.PurgeResult, error) {
	result, err := c.Catalog.Purge(ctx, id, opts)
	if opts.DryRun || len(result.Purged)+len(result.Redacted) == 0 {
		return result, err
	}
	if failure := c.repo.Graph.Tidy(ctx); failure != nil {
		c.ws.Warnf("the graph's older states could not be deleted, which 'portolan gc' does too: %v", failure)
	}
	return result, err
}

func (c *Catalog) PublishAll(
	ctx context.Context, changes map[backend.CollectionID]backend.PublishOptions,
) (map[backend.CollectionID]backend.PublishResult, error) {
	return request.PublishAll(ctx, c.ws, changes)
}
