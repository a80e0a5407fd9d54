package restapi

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"portolan/internal/graph"
	"portolan/internal/server/httpjson"
)

type namespace struct {
	Namespace  []string          `json:"namespace"`
	Properties map[string]string `json:"properties"`
}

// namespaceOf gives a location to a namespace that has none. That is not stored, so it follows a moved warehouse.
func (r *request) namespaceOf(key graph.Key, c *graph.Content) namespace {
	folder := cmp.Or(c.Properties[locationProperty], r.plainFolder(key))
	return namespace{key.Elements(), c.WithProperties(map[string]string{locationProperty: folder}, nil).Properties}
}

func (r *request) listNamespaces() (_ any, err error) {
	var parent graph.Key
	if text := r.http.URL.Query().Get("parent"); text != "" {
		// Some clients escape the separator a second time.
		parent, err = graph.NewKey(strings.Split(strings.ReplaceAll(text, "%1F", "\x1f"), "\x1f")...)
		if err != nil {
			return nil, err
		}
	}
	keys, next, err := r.children(parent, graph.Namespace)
	namespaces := make([][]string, len(keys))
	for i, key := range keys {
		namespaces[i] = key.Elements()
	}
	return map[string]any{"namespaces": namespaces, "next-page-token": next}, err
}

func (r *request) loadNamespace() (any, error) {
	_, c, err := r.found(graph.Namespace)
	if err != nil {
		return nil, err
	}
	return r.namespaceOf(r.path.key, c), nil
}

func (r *request) createNamespace() (any, error) {
	var body namespace
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	key, err := graph.NewKey(body.Namespace...)
	if err != nil {
		return nil, err
	}
	c := &graph.Content{Type: graph.Namespace, Properties: body.Properties}
	return r.namespaceOf(key, c), r.change(r.ref, func(e *edit) error {
		e.message = "update namespace " + key.String()
		e.add(graph.Put, key, c)
		return r.checkFree(e, graph.Namespace, key)
	})
}

func (r *request) updateNamespace() (any, error) {
	var body struct {
		Removals []string
		Updates  map[string]string
	}
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	for _, name := range body.Removals {
		if _, both := body.Updates[name]; both {
			return nil, httpjson.Named(http.StatusUnprocessableEntity, "UnprocessableEntityException",
				"the property %.80q is both updated and removed", name)
		}
	}
	var reply map[string][]string
	err := r.change(r.path.ref, func(e *edit) error {
		c, err := r.find(e, graph.Namespace, r.path.key)
		if err != nil {
			return err
		}
		updated := slices.AppendSeq([]string{}, maps.Keys(body.Updates))
		slices.Sort(updated)
		reply = map[string][]string{"updated": updated, "removed": {}, "missing": {}}
		for _, name := range body.Removals {
			list := "missing"
			if _, had := c.Properties[name]; had {
				list = "removed"
			}
			reply[list] = append(reply[list], name)
		}
		e.message = "update namespace " + r.path.key.String()
		e.add(graph.Put, r.path.key, c.WithProperties(body.Updates, body.Removals))
		return nil
	})
	return reply, err
}
