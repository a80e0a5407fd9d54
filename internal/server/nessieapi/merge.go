package nessieapi

import (
	"cmp"
	"errors"
	"reflect"

	"portolan/backend"
	"portolan/internal/graph"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/repo/branches"
	"portolan/internal/server/httpjson"
)

// This file has merges and transplants.

func replayer(kind graph.ReplayKind) handler {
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
	m.Meta = httpjson.HeaderMeta(r.http, m.Meta)
	m.Keys = map[graph.Key]graph.KeyMode{}
	for _, mode := range body.Modes {
		key, err := mode.Key.Key()
		if err != nil {
			return err
		}
		m.Keys[key], err = r.keyMode(m.Into, key, mode)
		if err != nil {
			return err
		}
	}
	if m.Kind == graph.Merge {
		m.Source, err = r.commitAt(body.FromRef, body.FromHash)
		return err
	}
	if len(body.Hashes) == 0 {
		return graph.Invalidf("a transplant needs hashesToTransplant")
	}
	for i, hash := range body.Hashes {
		at, err := r.commitAt(body.FromRef, hash)
		if err != nil {
			return err
		}
		c, err := r.Graph.Commit(r.ctx, at.Hash)
		if err != nil {
			return err
		}
		if i > 0 && c.Parent != m.Commits[i-1] {
			return graph.Invalidf("the commits to transplant go oldest first, each the child of the one before, and %s is not",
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
	if err := r.checkTable(head, key, key, mode.Resolved); err != nil {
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
	same := reflect.DeepEqual(r.shown(key, shown), r.shown(key, mode.Expected))
	if err == nil && same {
		mode.Expected, err = r.Graph.Get(r.ctx, head.Hash, key)
	}
	return mode, err
}
