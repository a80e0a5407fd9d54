package nessieapi

import (
	"fmt"
	"net/http"

	"portolan/internal/graph"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/server/httpjson"
)

// This file has the routes for namespaces, which only version 1 has. Each change is an ordinary commit.

func namespaceAbsent(key graph.Key) error {
	return httpjson.Named(http.StatusNotFound, "NAMESPACE_NOT_FOUND", "the namespace %s does not exist", key)
}

func (r *request) listNamespaces(at graph.Ref) (any, error) {
	top, err := r.queryKey("name")
	if err != nil {
		return nil, err
	}
	found := []*wire.Content{}
	for e, err := range r.Graph.Entries(r.ctx, at.Hash, top) {
		if err != nil {
			return nil, err
		}
		if !e.Key.Within(top) {
			break
		}
		if e.Content.Is(graph.Namespace) {
			found = append(found, r.shown(e.Key, e.Content))
		}
	}
	return object{"namespaces": found}, nil
}

// place is the key in a request's path, at its ref.
type place struct {
	at      graph.Ref
	key     graph.Key
	content *graph.Content
}

func (r *request) place() (p place, err error) {
	p.key, err = graph.ParseKey(r.http.PathValue("key"))
	if err != nil {
		return p, err
	}
	p.at, err = r.at("ref")
	if err != nil {
		return p, err
	}
	p.content, err = r.Graph.Get(r.ctx, p.at.Hash, p.key)
	return p, err
}

// namespace is place for a key that must hold a namespace.
func (r *request) namespace() (place, error) {
	p, err := r.place()
	if err == nil && !p.content.Is(graph.Namespace) {
		err = namespaceAbsent(p.key)
	}
	return p, err
}

func (r *request) getNamespace() (any, error) {
	p, err := r.namespace()
	return r.shown(p.key, p.content), err
}

func (r *request) createNamespace() (any, error) {
	var body struct{ Properties map[string]string }
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	p, err := r.place()
	if err != nil {
		return nil, err
	}
	if p.content != nil {
		return nil, httpjson.Named(http.StatusConflict, "NAMESPACE_ALREADY_EXISTS", "%s already exists", p.key)
	}
	created := &graph.Content{Type: graph.Namespace, Properties: body.Properties}
	committed, err := r.commitNamespace(p, "create", created)
	if len(committed.Added) > 0 {
		created.ID = committed.Added[0].ID
	}
	return r.shown(p.key, created), err
}

func (r *request) updateNamespace() (any, error) {
	var body struct {
		PropertyUpdates  map[string]string
		PropertyRemovals []string
	}
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	p, err := r.namespace()
	if err != nil {
		return nil, err
	}
	updated := p.content.WithProperties(body.PropertyUpdates, body.PropertyRemovals)
	_, err = r.commitNamespace(p, "update properties for", updated)
	return nil, err
}

func (r *request) deleteNamespace() (any, error) {
	p, err := r.namespace()
	if err != nil {
		return nil, err
	}
	_, err = r.commitNamespace(p, "delete", nil)
	return nil, err
}

// commitNamespace puts a namespace in a place, or deletes the one there if next is nil.
func (r *request) commitNamespace(p place, verb string, next *graph.Content) (wire.Committed, error) {
	op := wire.PutOrDelete(p.key, r.shown(p.key, next))
	meta := &wire.CommitMeta{Message: fmt.Sprintf("%s namespace '%s'", verb, p.key)}
	committed, err := r.apply(p.at, wire.CommitRequest{Meta: meta, Operations: []wire.Operation{op}})
	conflict := graph.FirstConflict(err)
	switch conflict.Type {
	case graph.NamespaceAbsent:
		err = namespaceAbsent(conflict.Key)
	case graph.NamespaceNotEmpty:
		err = httpjson.Named(http.StatusConflict, "NAMESPACE_NOT_EMPTY", "%v", err)
	}
	return committed, err
}
