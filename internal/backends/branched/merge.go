package branched

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/repo/branches"
)

func (c *Catalog) Merge(ctx context.Context, source string, opts backend.MergeOptions) (backend.MergeResult, error) {
	from, err := c.resolve(ctx, source)
	if err != nil {
		return backend.MergeResult{}, err
	}
	// BRANCH@HASH names the commit that was reviewed.
	spec, _ := graph.ParseSpec(source) // What is no spec, such as HEAD, names no hash.
	if spec.Hash == "" && strings.Contains(source, "@") {
		return backend.MergeResult{}, fault.Errorf(backend.ErrInvalid,
			"%q has no hash after the @; give the commit that was reviewed, or name the branch alone", source)
	}
	pinned := spec.Name != "" && spec.Hash != "" && spec.Steps == ""
	into := cmp.Or(opts.Into, c.ref, backend.DefaultBranch)
	if from.Type == backend.Branch && (into == source || (pinned && into == from.Name)) {
		return backend.MergeResult{}, fault.Errorf(backend.ErrInvalid,
			"%s cannot be merged into itself; name the branch to change with --into", into)
	}
	return c.replay(ctx, branches.Request{Kind: graph.Merge, Source: from, Pinned: pinned}, nil, opts)
}

func (c *Catalog) CherryPick(
	ctx context.Context, commits []string, opts backend.MergeOptions,
) (backend.MergeResult, error) {
	if len(commits) == 0 {
		return backend.MergeResult{}, fault.Errorf(backend.ErrInvalid, "name at least one commit to pick")
	}
	return c.replay(ctx, branches.Request{Kind: graph.Transplant}, commits, opts)
}

func (c *Catalog) Revert(ctx context.Context, commit string, opts backend.MergeOptions) (backend.MergeResult, error) {
	return c.replay(ctx, branches.Request{Kind: graph.Revert}, []string{commit}, opts)
}

func (c *Catalog) replay(
	ctx context.Context, m branches.Request, commits []string, opts backend.MergeOptions,
) (backend.MergeResult, error) {
	if err := (backend.PublishOptions{Message: opts.Message, Allow: opts.Allow}).Validate(); err != nil {
		return backend.MergeResult{}, err
	}
	for _, commit := range commits {
		ref, err := c.resolve(ctx, commit)
		if err != nil {
			return backend.MergeResult{}, err
		}
		m.Commits = append(m.Commits, ref.Hash)
	}
	m.Into, m.Meta.Message = cmp.Or(opts.Into, c.ref, backend.DefaultBranch), opts.Message
	m.Behavior = opts.Behavior
	m.ByAsset = true
	m.DryRun = opts.DryRun
	m.SkipGates = opts.SkipGates
	m.Allow = opts.Allow
	merged, err := branches.Merge(ctx, c.repo, m)
	result := backend.MergeResult{
		Into: m.Into, Applied: merged.After != merged.Before, Hash: string(merged.After), Versions: merged.Versions,
	}
	for _, key := range merged.Keys {
		result.Keys = append(result.Keys, key.String())
	}
	if refusal, ok := errors.AsType[*graph.Error](err); ok {
		for _, conflict := range refusal.Conflicts {
			result.Conflicts = append(result.Conflicts, publicConflict(conflict))
		}
	}
	return result, err
}

func publicConflict(c graph.Conflict) backend.MergeConflict {
	conflict := backend.MergeConflict{
		Key: c.Key.String(), Asset: c.Part, Type: string(c.Type), Message: c.Message, Feature: c.Feature,
	}
	if id, ours := tables.CollectionAt(c.Key); ours {
		conflict.Collection = id
	}
	return conflict
}
