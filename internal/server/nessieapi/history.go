package nessieapi

import (
	"cmp"
	"sync"

	"portolan/internal/graph"
	"portolan/internal/graph/filter"
	wire "portolan/internal/graph/nessiewire"
)

// longestHistory is the most commits in one reply.
const longestHistory = 250

func (r *request) history(at graph.Ref) (any, error) {
	l, err := r.listing(filter.Commits)
	if err != nil {
		return nil, err
	}
	var last graph.Ref
	if limit := r.query.Get("limit-hash"); limit != "" {
		last, err = r.Graph.Resolve(r.ctx, at.Name+"@"+limit)
		if err != nil {
			return nil, err
		}
	}
	l.Size = min(cmp.Or(l.Size, longestHistory), longestHistory)
	reply := wire.History{Entries: []wire.LogEntry{}}
	for c, err := range r.Graph.Log(r.ctx, cmp.Or(graph.Hash(l.From), at.Hash)) {
		if err != nil {
			return nil, err
		}
		listed, matches, err := r.logEntry(c, l)
		switch {
		case err != nil:
			return nil, err
		case matches && l.Full(len(reply.Entries)):
			reply.Page = pageFrom(c.Hash)
			return reply, nil
		case matches:
			reply.Entries = append(reply.Entries, listed)
		}
		if c.Hash == last.Hash {
			break
		}
	}
	return reply, nil
}

// logEntry returns a commit as a log has it, and whether the filter chooses it. It reads the
// commit's operations only if the filter or the reply needs them.
func (r *request) logEntry(c *graph.Commit, l listing) (listed wire.LogEntry, matches bool, err error) {
	var unread error
	operations := sync.OnceValue(func() []wire.Operation {
		var changes []graph.Change
		changes, unread = r.Graph.Changes(r.ctx, c.Parent, c.Hash)
		return each(changes, func(c graph.Change) wire.Operation { return wire.PutOrDelete(c.Key, r.shown(c.Key, c.To)) })
	})
	matches, err = l.filter.Match(r.ctx, func() filter.Variables {
		return filter.Variables{
			"commit":     filter.Commit(c),
			"operations": func() any { return each(operations(), filter.Operation) },
		}
	})
	listed = wire.LogEntry{Meta: wire.MetaOf(c), Parent: c.Parent}
	if matches && l.all {
		listed.Operations = operations()
	}
	if unread != nil {
		return listed, false, unread
	}
	return listed, matches, err
}
