package statements

import (
	"context"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/branches"
	"portolan/internal/repo/clients"
)

// Local is the catalog in a folder.
type Local struct{ *repo.Repo }

// Refs implements Catalog.
func (l Local) Refs(ctx context.Context) ([]graph.Ref, error) { return l.Graph.Refs(ctx) }

// Resolve implements Catalog.
func (l Local) Resolve(ctx context.Context, spec string) (graph.Ref, error) {
	return l.Graph.Resolve(ctx, spec)
}

// Log implements Catalog.
func (l Local) Log(ctx context.Context, at graph.Ref, limit int) (commits []*graph.Commit, err error) {
	for c, err := range l.Graph.Log(ctx, at.Hash) {
		if err != nil {
			return nil, err
		}
		commits = append(commits, c)
		if len(commits) == limit {
			break
		}
	}
	return commits, nil
}

// Entries implements Catalog.
func (l Local) Entries(ctx context.Context, at graph.Ref) (entries []graph.Entry, err error) {
	for e, err := range l.Graph.Entries(ctx, at.Hash, "") {
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// Create implements Catalog.
func (l Local) Create(ctx context.Context, t backend.RefType, name string, from graph.Ref) (graph.Ref, error) {
	return branches.Create(ctx, l.Repo, t, name, from)
}

// Assign implements Catalog.
func (l Local) Assign(ctx context.Context, expected, to graph.Ref) (graph.Ref, error) {
	return branches.Assign(ctx, l.Repo, expected, to)
}

// Delete implements Catalog.
func (l Local) Delete(ctx context.Context, expected graph.Ref) (graph.Ref, error) {
	return branches.Delete(ctx, l.Repo, expected)
}

// Commit implements Catalog.
func (l Local) Commit(ctx context.Context, c clients.Request) (graph.Ref, []graph.Change, error) {
	return clients.Commit(ctx, l.Repo, c)
}

// Merge implements Catalog.
func (l Local) Merge(ctx context.Context, m branches.Request) (branches.Merged, error) {
	return branches.Merge(ctx, l.Repo, m)
}

// RestoreKeys implements Catalog.
func (l Local) RestoreKeys(
	ctx context.Context, branch string, keys []graph.Key, from graph.Hash, message string, dryRun bool,
) (branches.Merged, error) {
	return branches.RestoreKeys(ctx, l.Repo, branch, keys, from, message, dryRun)
}
