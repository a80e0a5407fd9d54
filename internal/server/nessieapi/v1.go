package nessieapi

import (
	"cmp"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/graph"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/repo/branches"
	"portolan/internal/server/httpjson"
)

// This file is version 1 of the API. It has no rules of its own: each route puts its request in the
// terms of version 2, calls the handler of that version, and puts the reply in its own terms.

// PathV1 is where version 1 of the API is.
const PathV1 = "/api/v1"

var routesV1 = []httpjson.Route[*request]{
	{Pattern: "GET config", Handle: (*request).configV1},
	{Pattern: "GET trees", Handle: v1("", (*request).listRefs)},
	{Pattern: "GET trees/tree", Handle: v1("", (*request).getRef)},
	{Pattern: "POST trees/tree", Handle: v1("", (*request).createRefV1)},
	{Pattern: "GET trees/tree/{ref}", Handle: v1("", (*request).getRef)},
	{Pattern: "GET trees/tree/{ref}/entries", Handle: v1("hashOnRef", atRef((*request).entriesV1))},
	{Pattern: "GET trees/tree/{ref}/log", Handle: v1("endHash", atRef((*request).historyV1))},
	{Pattern: "PUT trees/branch/{ref}", Handle: refChangeV1(backend.Branch, (*request).assignRef)},
	{Pattern: "PUT trees/tag/{ref}", Handle: refChangeV1(backend.Tag, (*request).assignRef)},
	{Pattern: "DELETE trees/branch/{ref}", Handle: refChangeV1(backend.Branch, (*request).deleteRef)},
	{Pattern: "DELETE trees/tag/{ref}", Handle: refChangeV1(backend.Tag, (*request).deleteRef)},
	{Pattern: "POST trees/branch/{ref}/commit", Handle: v1(expectedHash, (*request).commit)},
	{Pattern: "POST trees/branch/{ref}/merge", Handle: v1(expectedHash, replayerV1(graph.Merge))},
	{Pattern: "POST trees/branch/{ref}/transplant", Handle: v1(expectedHash, replayerV1(graph.Transplant))},
	{Pattern: "GET contents/{key}", Handle: v1("hashOnRef", atRef((*request).content))},
	{Pattern: "POST contents", Handle: v1("hashOnRef", atRef((*request).contents)), Reads: true},
	{Pattern: "GET diffs/{refs}", Handle: v1("", (*request).diffV1)},
	{Pattern: "GET namespaces/{ref}", Handle: v1("hashOnRef", atRef((*request).listNamespaces))},
	{Pattern: "GET " + aNamespace, Handle: v1("hashOnRef", (*request).getNamespace)},
	{Pattern: "PUT " + aNamespace, Handle: v1("hashOnRef", (*request).createNamespace)},
	{Pattern: "POST " + aNamespace, Handle: v1("hashOnRef", (*request).updateNamespace)},
	{Pattern: "DELETE " + aNamespace, Handle: v1("hashOnRef", (*request).deleteNamespace)},
}

const (
	aNamespace   = "namespaces/namespace/{ref}/{key}"
	expectedHash = "expectedHash"
)

// v1 returns a route of version 1. That names a ref in its path or its query, or else means the default
// branch. The query may give a hash for the ref, in the parameter that is named here.
func v1(hashParameter string, handle handler) handler {
	return func(r *request) (any, error) {
		name := cmp.Or(r.http.PathValue("ref"), r.query.Get("ref"), backend.DefaultBranch)
		hash := r.query.Get(hashParameter)
		if hashParameter == expectedHash && hash == "" {
			return nil, graph.Invalidf("a change needs the hash at which you saw the ref, in the parameter %s", expectedHash)
		}
		if err := r.setRef("ref", name, hash); err != nil {
			return nil, err
		}
		reply, err := handle(r)
		// A reply can stand although there is an error.
		return replyV1(reply), err
	}
}

// setRef gives a name, and a hash that may be empty, to the handlers of version 2 as a part of the path.
func (r *request) setRef(part, name, hash string) error {
	if hash != "" && !graph.IsHash(hash) {
		return graph.Invalidf("%.80q is not a commit's hash, which has 8 to 64 hex digits", hash)
	}
	r.http.SetPathValue(part, name+"@"+hash)
	if hash != "" && (name == "" || name == string(backend.Detached)) {
		return nil
	}
	return graph.CheckName(name)
}

func (*request) configV1() (any, error) {
	return map[string]any{"defaultBranch": backend.DefaultBranch, "maxSupportedApiVersion": 2}, nil
}

func (r *request) createRefV1() (any, error) {
	var created wire.Reference
	if err := httpjson.Read(r.http, &created); err != nil {
		return nil, err
	}
	from, err := r.commitAt(r.query.Get("sourceRefName"), string(created.Hash))
	if err != nil {
		return nil, err
	}
	return oneReference(branches.Create(r.ctx, r.Repo, created.Type, created.Name, from))
}

// refChangeV1 returns a route that assigns or deletes a ref, and has no reply.
func refChangeV1(kind backend.RefType, change handler) handler {
	return v1(expectedHash, func(r *request) (any, error) {
		r.query.Set("type", string(kind))
		_, err := change(r)
		return nil, err
	})
}

func (r *request) historyV1(at graph.Ref) (any, error) {
	r.query.Set("limit-hash", r.query.Get("startHash"))
	return r.history(at)
}

// entriesV1 can cut keys to a depth. It then lists once the namespace of all that lies deeper, and
// nothing that lies less deep.
func (r *request) entriesV1(at graph.Ref) (any, error) {
	depth, err := httpjson.ReadPage(r.http, "namespaceDepth", r.pageToken)
	if err != nil {
		return nil, err
	}
	if depth.Size == 0 {
		return r.entries(at)
	}
	// All comes in one page, since the next might repeat a namespace.
	r.pageSize = ""
	reply, err := r.entries(at)
	listed, _ := reply.(wire.Entries)
	cut := []wire.Entry{}
	for _, e := range listed.Entries {
		if len(e.Name.Elements) > depth.Size {
			e.Name.Elements, e.Type = e.Name.Elements[:depth.Size], graph.Namespace
		}
		if len(e.Name.Elements) == depth.Size {
			cut = append(cut, e)
		}
	}
	sameKey := func(a, b wire.Entry) bool { return slices.Equal(a.Name.Elements, b.Name.Elements) }
	listed.Entries = slices.CompactFunc(cut, sameKey)
	return listed, err
}

func (r *request) diffV1() (any, error) {
	from, to, both := strings.Cut(r.http.PathValue("refs"), "...")
	if !both {
		return nil, httpjson.NoRoute(r.http, false)
	}
	for part, side := range map[string]string{"ref": from, "to": to} {
		name, hash, _ := strings.Cut(side, "*")
		if err := r.setRef(part, name, hash); err != nil {
			return nil, err
		}
	}
	return atRef((*request).diff)(r)
}

func replayerV1(kind graph.ReplayKind) handler {
	return func(r *request) (any, error) {
		var body struct {
			wire.MergeRequest
			KeepIndividualCommits *bool
		}
		if err := httpjson.Read(r.http, &body); err != nil {
			return nil, err
		}
		keeps := kind == graph.Transplant
		if body.KeepIndividualCommits != nil && *body.KeepIndividualCommits != keeps {
			return nil, graph.Invalidf("a merge makes one commit, and a transplant keeps each; leave out keepIndividualCommits")
		}
		body.Message = cmp.Or(r.query.Get("message"), body.Message)
		return r.replay(kind, body.MergeRequest)
	}
}
