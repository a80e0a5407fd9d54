package nessieapi

import (
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/graph/filter"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/repo/branches"
	"portolan/internal/server/httpjson"
)

func oneReference(ref graph.Ref, err error) (any, error) {
	return wire.OneReference{Reference: wire.ReferenceOf(ref)}, err
}

func (r *request) refType() backend.RefType {
	return backend.RefType(strings.ToUpper(r.query.Get("type")))
}

// described returns a ref with its metadata, and what a filter sees of that. main is the default branch.
func (r *request) described(ref, main graph.Ref) (wire.Reference, filter.Variables, error) {
	reply, variables := wire.ReferenceOf(ref), filter.Ref(ref)
	head, err := r.Graph.Commit(r.ctx, ref.Hash)
	if err != nil {
		return reply, nil, err
	}
	metadata := &wire.RefMetadata{Total: head.Height, Head: wire.MetaOf(head)}
	if ref.Hash != graph.Origin {
		reply.Metadata, variables["commit"] = metadata, filter.Commit(head)
	}
	var d graph.Divergence
	if ref.Type == backend.Branch && !ref.IsDefault() {
		d, err = r.Graph.Diverge(r.ctx, ref.Hash, main.Hash)
		metadata.Ahead, metadata.Behind, metadata.Ancestor = &d.Ahead, &d.Behind, d.Base
	}
	variables["refMeta"] = filter.Variables{
		"numCommitsAhead": d.Ahead, "numCommitsBehind": d.Behind, "commonAncestorHash": string(d.Base),
		"numTotalCommits": head.Height, "commitMetaOfHEAD": variables["commit"],
	}
	return reply, variables, err
}

func (r *request) listRefs() (any, error) {
	l, err := r.listing(filter.Refs)
	if err != nil {
		return nil, err
	}
	refs, err := r.Graph.Refs(r.ctx)
	if err != nil {
		return nil, err
	}
	main := refs[slices.IndexFunc(refs, graph.Ref.IsDefault)]
	reply := wire.References{References: []wire.Reference{}}
	for _, ref := range refs {
		if ref.Name < l.From {
			continue
		}
		listed, variables := wire.ReferenceOf(ref), filter.Variables(nil)
		if l.all || l.filter != nil {
			listed, variables, err = r.described(ref, main)
			if err != nil {
				return nil, err
			}
		}
		matches, err := l.filter.Match(r.ctx, func() filter.Variables { return variables })
		switch {
		case err != nil:
			return nil, err
		case matches && l.Full(len(reply.References)):
			reply.Page = pageFrom(ref.Name)
			return reply, nil
		case matches && l.all:
			reply.References = append(reply.References, listed)
		case matches:
			reply.References = append(reply.References, wire.ReferenceOf(ref))
		}
	}
	return reply, nil
}

func (r *request) getRef() (any, error) {
	spec, err := graph.ParseSpec(r.http.PathValue("ref"))
	if err != nil {
		return nil, err
	}
	all, err := r.fetchesAll()
	if err != nil {
		return nil, err
	}
	if !spec.IsHead() {
		return nil, graph.Invalidf("this route takes a ref's name, without a hash")
	}
	ref, err := r.at("ref")
	if err != nil || !all {
		return oneReference(ref, err)
	}
	main, err := r.Graph.Ref(r.ctx, backend.DefaultBranch)
	if err != nil {
		return nil, err
	}
	reply, _, err := r.described(ref, main)
	return wire.OneReference{Reference: reply}, err
}

// source reads the commit that a body names. Its type is not checked, because the Java
// client calls every source a branch.
func (r *request) source() (graph.Ref, error) {
	var body wire.Reference
	if err := httpjson.Read(r.http, &body); err != nil {
		return graph.Ref{}, err
	}
	return r.commitAt(body.Name, string(body.Hash))
}

func (r *request) createRef() (any, error) {
	from, err := r.source()
	if err != nil {
		return nil, err
	}
	return oneReference(branches.Create(r.ctx, r.Repo, r.refType(), r.query.Get("name"), from))
}

func (r *request) assignRef() (any, error) {
	expected, err := r.expected()
	if err != nil {
		return nil, err
	}
	to, err := r.source()
	if err != nil {
		return nil, err
	}
	return oneReference(branches.Assign(r.ctx, r.Repo, expected, to))
}

func (r *request) deleteRef() (any, error) {
	expected, err := r.expected()
	if err != nil {
		return nil, err
	}
	return oneReference(branches.Delete(r.ctx, r.Repo, expected))
}
