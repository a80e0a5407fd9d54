package branched

import (
	"cmp"
	"context"
	"strings"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/repo/branches"
)

func public(r graph.Ref, err error) (backend.Reference, error) {
	return backend.Reference{Type: r.Type, Name: r.Name, Hash: string(r.Hash)}, err
}

// resolve reads a ref. One that is only steps back, such as "~1", starts at the
// catalog's own.
func (c *Catalog) resolve(ctx context.Context, ref string) (graph.Ref, error) {
	rest := strings.TrimPrefix(ref, "HEAD")
	if rest == "" || strings.ContainsAny(rest[:1], "~^*") {
		ref = cmp.Or(c.ref, backend.DefaultBranch) + rest
	}
	return c.repo.Graph.Resolve(ctx, ref)
}

func (c *Catalog) Resolve(ctx context.Context, ref string) (backend.Reference, error) {
	return public(c.resolve(ctx, ref))
}

func (c *Catalog) References(ctx context.Context) ([]backend.Reference, error) {
	refs, err := c.repo.Graph.Refs(ctx)
	references := make([]backend.Reference, len(refs))
	for i, r := range refs {
		references[i], _ = public(r, nil)
	}
	return references, err
}

func (c *Catalog) CreateReference(
	ctx context.Context, t backend.RefType, name, from string,
) (backend.Reference, error) {
	source, err := c.resolve(ctx, from)
	if err != nil {
		return backend.Reference{}, err
	}
	return public(branches.Create(ctx, c.repo, t, name, source))
}

func (c *Catalog) ResetReference(ctx context.Context, t backend.RefType, name, to string) (backend.Reference, error) {
	target, err := graph.ResolveTarget(ctx, c.resolve, to)
	if err != nil {
		return backend.Reference{}, err
	}
	return public(branches.Assign(ctx, c.repo, graph.Ref{Type: t, Name: name}, target))
}

func (c *Catalog) DeleteReference(ctx context.Context, t backend.RefType, name string) (backend.Reference, error) {
	return public(branches.Delete(ctx, c.repo, graph.Ref{Type: t, Name: name}))
}

func (c *Catalog) Log(ctx context.Context, ref string, limit int) (commits []backend.Commit, err error) {
	head, err := c.resolve(ctx, ref)
	if err != nil {
		return nil, err
	}
	for commit, err := range c.repo.Graph.Log(ctx, head.Hash) {
		if err != nil {
			return nil, err
		}
		entry, err := c.describe(ctx, commit)
		if err != nil {
			return nil, err
		}
		commits = append(commits, entry)
		if len(commits) == limit {
			break
		}
	}
	return commits, nil
}

func (c *Catalog) describe(ctx context.Context, commit *graph.Commit) (backend.Commit, error) {
	entry := backend.Commit{
		Hash: string(commit.Hash), Author: strings.Join(commit.Authors, ", "), Committer: commit.Committer,
		Time: commit.Time, Message: commit.Message,
	}
	for _, parent := range commit.Parents() {
		if parent != graph.Origin || commit.Merged != "" {
			entry.Parents = append(entry.Parents, string(parent))
		}
	}
	changes, err := c.repo.Graph.Changes(ctx, commit.Parent, commit.Hash)
	for _, change := range changes {
		if !change.IsImplied() {
			entry.Keys = append(entry.Keys, change.Key.String())
		}
	}
	return entry, err
}
