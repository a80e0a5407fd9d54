package nessieapi

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"portolan/backend"
	"portolan/internal/graph"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/repo/branches"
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
		err = badRequest("the namespace at %s has other elements than its key", key)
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

func replayer(kind graph.ReplayKind) func(*request) (any, error) {
	return func(r *request) (any, error) {
		var body wire.MergeRequest
		if err := httpjson.Read(r.http, &body); err != nil {
			return nil, err
		}
		return r.replay(kind, body)
	}
}

// replay merges or transplants onto the branch in the path.
func (r *request) replay(kind graph.ReplayKind, body wire.MergeRequest) (any, error) {
	target, err := r.expected()
	if err != nil {
		return nil, err
	}
	m := branches.Request{
		Into:     target.Name,
		Seen:     target.Hash,
		Kind:     kind,
		Behavior: body.Behavior,
		DryRun:   body.IsDryRun || body.DryRun,
	}
	if err := r.readMerge(&m, body); err != nil {
		return nil, err
	}
	result, err := branches.Merge(r.ctx, r.Repo, m)
	reply := wire.Merged{
		Applied: result.After != result.Before, Successful: err == nil || errors.Is(err, backend.ErrPostAdd),
		Target: m.Into, Before: result.Before, Expected: m.Seen, Ancestor: result.Base, Details: []wire.KeyDetail{},
	}
	if reply.Successful && (!m.DryRun || len(result.Details) == 0) {
		reply.After = result.After
	}
	for _, d := range result.Details {
		detail := wire.KeyDetail{Key: wire.KeyOf(d.Key), Behavior: d.Behavior}
		if len(d.Conflicts) > 0 {
			detail.Conflict = wire.ConflictOf(d.Conflicts[0])
			if body.IsConflictResult || body.ConflictResult {
				err = nil
			}
		}
		reply.Details = append(reply.Details, detail)
	}
	return reply, err
}

func (r *request) readMerge(m *branches.Request, body wire.MergeRequest) (err error) {
	m.Meta, err = body.Meta.Given()
	if err != nil {
		return err
	}
	m.Meta.Message = cmp.Or(m.Meta.Message, body.Message)
	m.Meta, m.Keys = httpjson.HeaderMeta(r.http, m.Meta), map[graph.Key]graph.KeyMode{}
	for _, mode := range body.Modes {
		key, err := mode.Key.Key()
		if err == nil {
			m.Keys[key], err = r.keyMode(m.Into, key, mode)
		}
		if err != nil {
			return err
		}
	}
	if m.Kind == graph.Merge {
		m.Source, err = r.commitAt(body.FromRef, body.FromHash)
		return err
	} else if len(body.Hashes) == 0 {
		return badRequest("a transplant needs hashesToTransplant")
	}
	for i, hash := range body.Hashes {
		at, err := r.commitAt(body.FromRef, hash)
		if err != nil {
			return err
		}
		if c, err := r.Graph.Commit(r.ctx, at.Hash); err != nil {
			return err
		} else if i > 0 && c.Parent != m.Commits[i-1] {
			return badRequest("the commits to transplant go oldest first, each the child of the one before, and %s is not",
				at.Hash.Short())
		}
		m.Commits = append(m.Commits, at.Hash)
	}
	return nil
}

func (r *request) keyMode(into string, key graph.Key, given wire.KeyMode) (mode graph.KeyMode, err error) {
	mode.Behavior = given.Behavior
	mode.Resolved, err = r.accepted(key, given.Resolved)
	if err != nil {
		return mode, err
	}
	head, err := r.Graph.Ref(r.ctx, into)
	if err != nil {
		return mode, err
	}
	if err := r.checkTable(head, key, mode.Resolved); err != nil {
		return mode, err
	}
	mode.Expected, err = given.Expected.Content()
	if mode.Expected == nil {
		return mode, err
	}
	if mode.Resolved != nil {
		mode.Resolved.ID = cmp.Or(mode.Resolved.ID, mode.Expected.ID)
	}
	// What clients are shown of a content is not quite what its commit has.
	shown, err := r.Content(r.ctx, head, key)
	same := reflect.DeepEqual(wire.ContentOf(key, shown, r.Absolute), wire.ContentOf(key, mode.Expected, r.Absolute))
	if err == nil && same {
		mode.Expected, err = r.Graph.Get(r.ctx, head.Hash, key)
	}
	return mode, err
}
