package nessiewire

import (
	"context"
	"fmt"
	"net/http"

	"portolan/internal/base/limits"
	"portolan/internal/base/words"
	"portolan/internal/graph"
)

// This file reads a server's commits whole, for an import.

// Commits returns a commit and some of its ancestors along first parents, at most so many in all.
// A content that a graph cannot hold counts as absent, and skipped is told why.
func (c *Client) Commits(ctx context.Context, at graph.Ref, most int, skipped func(key string, why error),
) (commits []graph.Foreign, err error) {
	var reply History
	path := fmt.Sprintf("%s/history?fetch=ALL&max-records=%d", Tree(at), most)
	if err := c.Call(ctx, http.MethodGet, path, nil, &reply); err != nil {
		return nil, err
	}
	for _, e := range reply.Entries {
		f, err := c.foreign(e)
		if err != nil {
			return nil, err
		}
		var inherited []Operation
		if f.Parents[0] == graph.Origin {
			// A server can cut its history short, and its first commit then has more than it changed.
			inherited, err = c.asPuts(ctx, graph.Ref{Name: at.Name, Hash: f.Hash})
		}
		if err != nil {
			return nil, err
		}
		f.Changes = changesOf(append(inherited, e.Operations...), skipped)
		commits = append(commits, f)
	}
	if len(commits) == 0 || commits[0].Hash != at.Hash {
		return nil, fmt.Errorf("%s does not give commit %.64s when it is asked for it", c.Address(), at.Hash)
	}
	return commits, nil
}

func (c *Client) foreign(e LogEntry) (graph.Foreign, error) {
	m := ValueOf(e.Meta)
	f := graph.Foreign{Hash: m.Hash, Parents: []graph.Hash{e.Parent}, Meta: m.meta(), Time: m.CommitTime}
	if len(m.Parents) > 0 {
		f.Parents = m.Parents[:min(len(m.Parents), 2)]
	}
	for _, h := range append([]graph.Hash{f.Hash}, f.Parents...) {
		if !graph.IsHash(string(h)) {
			return f, fmt.Errorf("%s gives %.80q as a commit's hash, which is none; check the address", c.Address(), h)
		}
	}
	f.Meta.Message = words.Clip(m.Message, limits.CommitBytes/8)
	return f, nil
}

// asPuts returns the operations that would make all of a commit's keys.
func (c *Client) asPuts(ctx context.Context, at graph.Ref) (puts []Operation, err error) {
	err = Pages(ctx, c, Tree(at)+"/entries?content=true&", func(reply Entries) Page {
		for _, e := range reply.Entries {
			if e.Content != nil {
				puts = append(puts, Operation{Type: graph.Put, Key: e.Name, Content: e.Content})
			}
		}
		return reply.Page
	})
	return puts, err
}

func changesOf(operations []Operation, skipped func(key string, why error)) map[graph.Key]*graph.Content {
	changes := map[graph.Key]*graph.Content{}
	for _, op := range operations {
		key, err := op.Key.Key()
		switch {
		case err != nil:
		case op.Type == graph.Put:
			changes[key], err = op.Content.Content()
		case op.Type == graph.Delete && changes[key] == nil: // A key can be dropped and made again in one commit.
			changes[key] = nil
		}
		if err != nil {
			skipped(graph.KeyOf(op.Key.Elements...).String(), err)
		}
	}
	return changes
}
