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

// keyRange is the keys that a request asks for.
type keyRange struct {
	keys             []graph.Key // The keys are sorted.
	min, max, prefix graph.Key
}

func (r *request) queryKeys() (keys []graph.Key, err error) {
	for _, text := range r.query["key"] {
		key, err := graph.ParseKey(text)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func (r *request) keyRange() (k keyRange, err error) {
	for name, into := range map[string]*graph.Key{"min-key": &k.min, "max-key": &k.max, "prefix-key": &k.prefix} {
		if text := r.query.Get(name); text != "" && err == nil {
			*into, err = graph.ParseKey(text)
		}
	}
	if err == nil {
		k.keys, err = r.queryKeys()
	}
	slices.Sort(k.keys)
	return k, err
}

func (k keyRange) start(l listing) graph.Key {
	start := max(k.min, k.prefix, graph.Key(l.From))
	if len(k.keys) > 0 {
		return max(start, k.keys[0])
	}
	return start
}

// place says of a key from start on whether it is asked for, and whether no later one can be.
func (k keyRange) place(key graph.Key) (wanted, past bool) {
	_, listed := slices.BinarySearch(k.keys, key)
	pastMax := k.max != "" && key > k.max
	pastList := len(k.keys) > 0 && key > k.keys[len(k.keys)-1]
	return listed || len(k.keys) == 0, !key.Within(k.prefix) || pastMax || pastList
}

// chosen returns a page of the items that a request asks for.
func chosen[T any](
	r *request,
	subject filter.Subject,
	from func(graph.Key) iter.Seq2[T, error],
	see func(T) (graph.Key, func() filter.Variables),
) (items []T, p wire.Page, err error) {
	l, err := r.listing(subject)
	if err != nil {
		return nil, p, err
	}
	k, err := r.keyRange()
	if err != nil {
		return nil, p, err
	}
	for item, err := range from(k.start(l)) {
		if err != nil {
			return nil, p, err
		}
		key, variables := see(item)
		wanted, past := k.place(key)
		if past {
			break
		}
		if !wanted {
			continue
		}
		switch matches, err := l.filter.Match(r.ctx, variables); {
		case err != nil:
			return nil, p, err
		case matches && l.Full(len(items)):
			return items, pageFrom(key), nil
		case matches:
			items = append(items, item)
		}
	}
	return items, p, nil
}

func (r *request) entries() (any, error) {
	at, err := r.at("ref")
	if err != nil {
		return nil, err
	}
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
		reply.Entries[i].Content = wire.ContentOf(e.Key, cmp.Or(usable, e.Content), r.Absolute)
	}
	return reply, err
}

func (r *request) diff() (any, error) {
	from, err := r.at("ref")
	if err != nil {
		return nil, err
	}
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
		was, is := wire.ContentOf(c.Key, c.From, r.Absolute), wire.ContentOf(c.Key, c.To, r.Absolute)
		reply.Diffs = append(reply.Diffs, wire.Difference{Key: wire.KeyOf(c.Key), From: was, To: is})
	}
	return reply, err
}

func (r *request) content() (any, error) {
	key, err := graph.ParseKey(r.http.PathValue("key"))
	if err != nil {
		return nil, err
	}
	at, err := r.at("ref")
	if err != nil {
		return nil, err
	}
	c, err := r.Content(r.ctx, at, key)
	if err == nil && c == nil {
		err = &graph.Error{Code: graph.ContentNotFound, Key: key, Message: fmt.Sprintf("%s was not found on the %s", key, at)}
	}
	return wire.OneContent{Content: wire.ContentOf(key, c, r.Absolute), Effective: wire.ReferenceOf(at)}, err
}

func (r *request) contents() (any, error) {
	keys, err := r.queryKeys()
	if err != nil {
		return nil, err
	}
	at, err := r.at("ref")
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
		return nil, badRequest("ask for 1 to %d keys at once", limits.Operations)
	}
	reply := wire.Contents{Contents: []wire.KeyedContent{}, Effective: wire.ReferenceOf(at)}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		c, err := r.Content(r.ctx, at, key)
		if err != nil {
			return nil, err
		}
		if c != nil {
			found := wire.KeyedContent{Key: wire.KeyOf(key), Content: wire.ContentOf(key, c, r.Absolute)}
			reply.Contents = append(reply.Contents, found)
		}
	}
	return reply, nil
}
