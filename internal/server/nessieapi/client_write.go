package nessieapi

import (
	"cmp"
	"context"
	"net/http"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/repo/branches"
	"portolan/internal/repo/clients"
)

// Commit makes a commit. It does not return the changes.
func (c *Client) Commit(ctx context.Context, commit clients.Request) (graph.Ref, []graph.Change, error) {
	body := commitRequest{Meta: metaOf(&graph.Commit{Meta: commit.Meta})}
	for _, op := range commit.Operations {
		content := contentOf(op.Key, op.Content, func(at string) string { return at })
		body.Operations = append(body.Operations, operation{op.Action, keyOf(op.Key), content})
	}
	var reply committed
	path := tree(graph.Ref{Name: commit.Branch, Hash: commit.Seen}) + "/history/commit"
	err := c.call(ctx, http.MethodPost, path, body, &reply)
	return reply.Target.ref(), nil, err
}

// Merge merges a branch. The API does not tell which versions that makes.
func (c *Client) Merge(ctx context.Context, m branches.Request) (branches.Merged, error) {
	body := mergeRequest{
		FromRef: cmp.Or(m.Source.Name, string(backend.Detached)), FromHash: string(m.Source.Hash),
		Behavior: m.Behavior, IsDryRun: m.DryRun, IsConflictResult: true,
	}
	for key, mode := range m.Keys {
		body.Modes = append(body.Modes, keyMode{Key: keyOf(key), Behavior: mode.Behavior})
	}
	var reply merged
	path := tree(graph.Ref{Name: m.Into, Hash: m.Seen}) + "/history/merge"
	if err := c.call(ctx, http.MethodPost, path, body, &reply); err != nil {
		return branches.Merged{}, err
	}
	result := branches.Merged{Before: reply.Before, After: cmp.Or(reply.After, reply.Before), Base: reply.Ancestor}
	var plan graph.Plan
	for _, d := range reply.Details {
		detail := graph.Detail{Key: graph.KeyOf(d.Key.Elements...), Behavior: d.Behavior}
		if d.Conflict != nil {
			detail.Conflicts = []graph.Conflict{{Type: d.Conflict.Type, Key: detail.Key, Message: d.Conflict.Message}}
		}
		plan.Details = append(plan.Details, detail)
	}
	result.Details = plan.Details
	return result, graph.Refuse(plan.Conflicts())
}

// RestoreKeys gives keys the contents that they have at a commit.
func (c *Client) RestoreKeys(
	ctx context.Context, branch string, keys []graph.Key, from graph.Hash, message string, dryRun bool,
) (branches.Merged, error) {
	head, err := c.Resolve(ctx, branch)
	if err != nil {
		return branches.Merged{}, err
	}
	result := branches.Merged{Before: head.Hash, After: head.Hash}
	commit := clients.Request{Branch: branch, Seen: head.Hash, Meta: graph.Meta{Message: message}}
	for _, key := range keys {
		was, err := c.Content(ctx, graph.Ref{Hash: from}, key)
		if err != nil {
			return result, err
		}
		is, err := c.Content(ctx, head, key)
		if err != nil {
			return result, err
		}
		op := graph.Operation{Action: graph.Delete, Key: key}
		if was != nil {
			was.ID = valueOf(is).ID
			op = graph.Operation{Action: graph.Put, Key: key, Content: was}
		}
		if !was.Equal(is) {
			result.Keys = append(result.Keys, key)
			commit.Operations = append(commit.Operations, op)
		}
	}
	if dryRun || len(commit.Operations) == 0 {
		return result, nil
	}
	head, _, err = c.Commit(ctx, commit)
	result.After = cmp.Or(head.Hash, result.After)
	return result, err
}
