package nessieapi

import (
	"cmp"
	"fmt"
	"iter"
	"net/http"
	"slices"

	"portolan/internal/base/limits"
	"portolan/internal/graph"
	"portolan/internal/graph/filter"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/server/httpjson"
)

func (r *request) entries(at graph.Ref) (any, error) {
	found, p, err := chosen(r, filter.Entries,
		func(start graph.Key) iter.Seq2[graph.Entry, error] { return r.Graph.Entries(r.ctx, at.Hash, start) },
		func(e graph.Entry) (graph.Key, func() filter.Variables) {
			return e.Key, func() filter.Variables { return filter.Entry(e) }
		})
	reply := wire.Entries{Entries: make([]wire.Entry, len(found)), Effective: wire.ReferenceOf(at), Page: p}
	for i, e := range found {
		reply.Entries[i] = wire.Entry{Name: wire.KeyOf(e.Key), Type: e.Content.Type, ID: e.Content.ID}
		if r.query.Get("content") != "true" {
			continue
		}
		// A content that is pruned is listed as it was.
		usable, _ := r.Content(r.ctx, at, e.Key)
		reply.Entries[i].Content = r.shown(e.Key, cmp.Or(usable, e.Content))
	}
	return reply, err
}

func (r *request) diff(from graph.Ref) (any, error) {
	to, err := r.at("to")
	if err != nil {
		return nil, err
	}
	changes, p, err := chosen(r, filter.Keys,
		func(start graph.Key) iter.Seq2[graph.Change, error] {
			return r.Graph.Diff(r.ctx, from.Hash, to.Hash, start)
		},
		func(c graph.Change) (graph.Key, func() filter.Variables) {
			return c.Key, func() filter.Variables { return filter.Variables{"key": filter.Key(c.Key)} }
		})
	reply := wire.Differences{Diffs: []wire.Difference{}, From: wire.ReferenceOf(from), To: wire.ReferenceOf(to), Page: p}
	for _, c := range changes {
		was, is := r.shown(c.Key, c.From), r.shown(c.Key, c.To)
		reply.Diffs = append(reply.Diffs, wire.Difference{Key: wire.KeyOf(c.Key), From: was, To: is})
	}
	return reply, err
}

func (r *request) content(at graph.Ref) (any, error) {
	key, err := graph.ParseKey(r.http.PathValue("key"))
	if err != nil {
		return nil, err
	}
	c, err := r.Content(r.ctx, at, key)
	if err == nil && c == nil {
		err = &graph.Error{Code: graph.ContentNotFound, Key: key, Message: fmt.Sprintf("%s was not found on the %s", key, at)}
	}
	return wire.OneContent{Content: r.shown(key, c), Effective: wire.ReferenceOf(at)}, err
}

func (r *request) contents(at graph.Ref) (any, error) {
	keys, err := r.queryKeys()
	if err != nil {
		return nil, err
	}
	var body struct{ RequestedKeys []wire.ContentKey }
	if r.http.Method == http.MethodPost {
		if err := httpjson.Read(r.http, &body); err != nil {
			return nil, err
		}
	}
	for _, requested := range body.RequestedKeys {
		key, err := requested.Key()
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 || len(keys) > limits.Operations {
		return nil, graph.Invalidf("ask for 1 to %d keys at once", limits.Operations)
	}
	reply := wire.Contents{Contents: []wire.KeyedContent{}, Effective: wire.ReferenceOf(at)}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		c, err := r.Content(r.ctx, at, key)
		if err != nil {
			return nil, err
		}
		if c != nil {
			reply.Contents = append(reply.Contents, wire.KeyedContent{Key: wire.KeyOf(key), Content: r.shown(key, c)})
		}
	}
	return reply, nil
}
