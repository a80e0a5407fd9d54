package nessiewire

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"

	"portolan/backend"
	"portolan/internal/graph"
)

// This file has the client's calls on refs, commits and keys.

// historyPage is how many commits are asked for at once.
const historyPage = 250

// Tree returns the path of a ref.
func Tree(ref graph.Ref) string {
	if ref.Hash == "" {
		return "trees/" + url.PathEscape(ref.Name)
	}
	return "trees/" + url.PathEscape(ref.Name+"@"+string(ref.Hash))
}

// Refs returns all branches and tags.
func (c *Client) Refs(ctx context.Context) (refs []graph.Ref, err error) {
	err = Pages(ctx, c, "trees?", func(reply References) Page {
		for _, r := range reply.References {
			refs = append(refs, r.Ref())
		}
		return reply.Page
	})
	return refs, err
}

// Resolve returns what a spec names.
func (c *Client) Resolve(ctx context.Context, spec string) (graph.Ref, error) {
	var reply Entries
	err := c.Call(ctx, http.MethodGet, "trees/"+url.PathEscape(spec)+"/entries?max-records=1", nil, &reply)
	return reply.Effective.Ref(), err
}

// Create makes a branch or a tag.
func (c *Client) Create(ctx context.Context, t backend.RefType, name string, from graph.Ref) (graph.Ref, error) {
	var reply OneReference
	query := url.Values{"name": {name}, "type": {string(t)}}
	err := c.Call(ctx, http.MethodPost, "trees?"+query.Encode(), ReferenceOf(from), &reply)
	return reply.Reference.Ref(), err
}

func (c *Client) move(ctx context.Context, method string, expected graph.Ref, body any) (graph.Ref, error) {
	now, err := c.Resolve(ctx, expected.Name)
	if err != nil {
		return now, err
	}
	var reply OneReference
	expected.Hash = cmp.Or(expected.Hash, now.Hash)
	err = c.Call(ctx, method, Tree(expected)+"?type="+string(expected.Type), body, &reply)
	return reply.Reference.Ref(), err
}

// Assign moves a branch or a tag.
func (c *Client) Assign(ctx context.Context, expected, to graph.Ref) (graph.Ref, error) {
	return c.move(ctx, http.MethodPut, expected, ReferenceOf(to))
}

// Delete removes a branch or a tag.
func (c *Client) Delete(ctx context.Context, expected graph.Ref) (graph.Ref, error) {
	return c.move(ctx, http.MethodDelete, expected, nil)
}

// Log returns commits, newest first. A limit of zero is none.
func (c *Client) Log(ctx context.Context, at graph.Ref, limit int) (commits []*graph.Commit, err error) {
	path := fmt.Sprintf("%s/history?max-records=%d&", Tree(at), cmp.Or(limit, historyPage))
	err = Pages(ctx, c, path, func(reply History) Page {
		for _, e := range reply.Entries {
			m := ValueOf(e.Meta)
			commits = append(commits, &graph.Commit{Hash: m.Hash, Meta: m.meta(), Time: m.CommitTime, Parent: e.Parent})
			if len(commits) == limit {
				return Page{}
			}
		}
		return reply.Page
	})
	return commits, err
}

// Entries returns the keys of a commit, with their contents' types and IDs.
func (c *Client) Entries(ctx context.Context, at graph.Ref) (found []graph.Entry, err error) {
	err = Pages(ctx, c, Tree(at)+"/entries?", func(reply Entries) Page {
		for _, e := range reply.Entries {
			content := &graph.Content{Type: e.Type, ID: e.ID}
			found = append(found, graph.Entry{Key: graph.KeyOf(e.Name.Elements...), Content: content})
		}
		return reply.Page
	})
	return found, err
}

// Content returns what a key holds, or nil.
func (c *Client) Content(ctx context.Context, at graph.Ref, key graph.Key) (*graph.Content, error) {
	var reply struct{ Contents []OneContent }
	body := map[string]any{"requestedKeys": []ContentKey{KeyOf(key)}}
	err := c.Call(ctx, http.MethodPost, Tree(at)+"/contents", body, &reply)
	if err != nil || len(reply.Contents) == 0 {
		return nil, err
	}
	return reply.Contents[0].Content.Content()
}

// Commit makes a commit on a branch, against the hash at which it was seen. It returns the new head.
func (c *Client) Commit(ctx context.Context, seen graph.Ref, meta graph.Meta, operations []graph.Operation,
) (graph.Ref, error) {
	body := CommitRequest{Meta: MetaOf(&graph.Commit{Meta: meta})}
	for _, op := range operations {
		content := ContentOf(op.Key, op.Content, func(at string) string { return at })
		body.Operations = append(body.Operations, Operation{op.Action, KeyOf(op.Key), content})
	}
	var reply Committed
	err := c.Call(ctx, http.MethodPost, Tree(seen)+"/history/commit", body, &reply)
	return reply.Target.Ref(), err
}
