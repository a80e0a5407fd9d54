package nessieapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"portolan/backend"
	"portolan/internal/graph"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/repo/branches"
	"portolan/internal/repo/clients"
)

// Client is a catalog that a server has, with the merges that statements ask for.
type Client struct{ *wire.Client }

// Connect reaches a server by its address, or by that of either of its APIs.
func Connect(ctx context.Context, address, token string) (*Client, error) {
	client, err := wire.Connect(ctx, address, token)
	if err != nil {
		return nil, err
	}
	return &Client{client}, nil
}

// Commit makes a commit. It does not return the changes.
func (c *Client) Commit(ctx context.Context, commit clients.Request) (graph.Ref, []graph.Change, error) {
	seen := graph.Ref{Name: commit.Branch, Hash: commit.Seen}
	head, err := c.Client.Commit(ctx, seen, commit.Meta, commit.Operations)
	return head, nil, err
}

// Merge merges a branch. The API does not tell which versions that makes.
func (c *Client) Merge(ctx context.Context, m branches.Request) (branches.Merged, error) {
	body := wire.MergeRequest{
		FromRef: cmp.Or(m.Source.Name, string(backend.Detached)), FromHash: string(m.Source.Hash),
		Behavior: m.Behavior, IsDryRun: m.DryRun, IsConflictResult: true,
	}
	for key, mode := range m.Keys {
		body.Modes = append(body.Modes, wire.KeyMode{Key: wire.KeyOf(key), Behavior: mode.Behavior})
	}
	var reply wire.Merged
	path := wire.Tree(graph.Ref{Name: m.Into, Hash: m.Seen}) + "/history/merge"
	err := c.Call(ctx, http.MethodPost, path, body, &reply)
	if err != nil && !errors.Is(err, backend.ErrPostAdd) {
		return branches.Merged{}, err
	}
	result := branches.Merged{Before: reply.Before, After: cmp.Or(reply.After, reply.Before), Base: reply.Ancestor}
	var conflicts []graph.Conflict
	for _, d := range reply.Details {
		detail := graph.Detail{Key: graph.KeyOf(d.Key.Elements...), Behavior: d.Behavior}
		if d.Conflict != nil {
			detail.Conflicts = []graph.Conflict{{Type: d.Conflict.Type, Key: detail.Key, Message: d.Conflict.Message}}
		}
		result.Details = append(result.Details, detail)
		conflicts = append(conflicts, detail.Conflicts...)
	}
	if conflicts != nil {
		return result, graph.Refuse(conflicts)
	}
	return result, err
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
			was.ID = wire.ValueOf(is).ID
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
