package nessieapi

import (
	"slices"

	"portolan/internal/graph"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/repo/clients"
	"portolan/internal/server/httpjson"
)

// accepted returns a content that a client offers for a key, as a commit stores it.
func (r *request) accepted(key graph.Key, offered *wire.Content) (*graph.Content, error) {
	c, err := offered.Content()
	switch {
	case c == nil:
		return nil, err
	case c.Type == graph.Function && c.Metadata == "":
		// Its text is in the content itself.
	case c.Type != graph.Namespace:
		err = r.Confine(r.ctx, c.Metadata, r.Warehouse())
		c.Metadata = r.Relative(c.Metadata)
	case offered.Elements != nil && !slices.Equal(offered.Elements, key.Elements()):
		err = graph.Invalidf("the namespace at %s has other elements than its key", key)
	}
	return c, err
}

func (r *request) commit() (any, error) {
	var body wire.CommitRequest
	branch, err := r.expected()
	if err != nil {
		return nil, err
	}
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	return r.apply(branch, body)
}

// apply commits operations that were made against a hash of a branch.
func (r *request) apply(branch graph.Ref, body wire.CommitRequest) (reply wire.Committed, err error) {
	c := clients.Request{Branch: branch.Name, Seen: branch.Hash}
	c.Meta, err = body.Meta.Given()
	if err != nil {
		return reply, err
	}
	c.Meta = httpjson.HeaderMeta(r.http, c.Meta)
	isNew := map[graph.Key]bool{}
	for _, op := range body.Operations {
		key, err := op.Key.Key()
		if err != nil {
			return reply, err
		}
		operation := graph.Operation{Action: op.Type, Key: key}
		if op.Type == graph.Put {
			operation.Content, err = r.accepted(key, op.Content)
			if err != nil {
				return reply, err
			}
			isNew[key] = op.Content != nil && op.Content.ID == ""
		}
		c.Operations = append(c.Operations, operation)
	}
	if err := r.checkPuts(branch, c.Operations); err != nil {
		return reply, err
	}
	head, changes, err := clients.Commit(r.ctx, r.Repo, c)
	reply.Target = wire.ReferenceOf(head)
	for _, change := range changes {
		if isNew[change.Key] {
			reply.Added = append(reply.Added, wire.AddedContent{Key: wire.KeyOf(change.Key), ID: change.To.ID})
		}
	}
	return reply, err
}
