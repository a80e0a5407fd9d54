package nessieapi

import (
	"iter"
	"slices"
	"strings"

	"portolan/internal/graph"
	"portolan/internal/graph/filter"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/server/httpjson"
)

// This file has what the routes that list share: pages, filters and ranges of keys.

func (r *request) fetchesAll() (bool, error) {
	fetch := strings.ToUpper(r.query.Get("fetch"))
	if fetch != "" && fetch != "ALL" && fetch != "MINIMAL" {
		return false, graph.Invalidf("fetch must be ALL or MINIMAL")
	}
	return fetch == "ALL", nil
}

// listing is what every list takes.
type listing struct {
	httpjson.Page
	filter *filter.Filter
	all    bool
}

func (r *request) listing(subject filter.Subject) (l listing, err error) {
	l.Page, err = httpjson.ReadPage(r.http, r.pageSize, r.pageToken)
	if err != nil {
		return l, err
	}
	l.all, err = r.fetchesAll()
	if err != nil {
		return l, err
	}
	l.filter, err = filter.Compile(r.query.Get("filter"), subject)
	return l, err
}

func pageFrom[T ~string](next T) wire.Page {
	return wire.Page{HasMore: true, Token: httpjson.Token(next)}
}

// keyRange is the keys that a request asks for.
type keyRange struct {
	keys             []graph.Key // The keys are sorted.
	min, max, prefix graph.Key
}

func (r *request) keyRange() (k keyRange, err error) {
	for name, into := range map[string]*graph.Key{"min-key": &k.min, "max-key": &k.max, "prefix-key": &k.prefix} {
		*into, err = r.queryKey(name)
		if err != nil {
			return k, err
		}
	}
	k.keys, err = r.queryKeys()
	slices.Sort(k.keys)
	return k, err
}

// queryKey returns the key in a parameter, or the root if there is none.
func (r *request) queryKey(name string) (graph.Key, error) {
	if r.query.Get(name) == "" {
		return "", nil
	}
	return graph.ParseKey(r.query.Get(name))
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
		matches, err := l.filter.Match(r.ctx, variables)
		switch {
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

// each translates items. Its result is never nil, so that JSON shows an empty list.
func each[T, U any](items []T, translate func(T) U) []U {
	translated := make([]U, len(items))
	for i, item := range items {
		translated[i] = translate(item)
	}
	return translated
}
