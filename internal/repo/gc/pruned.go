package gc

import (
	"context"

	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/sharednote"
)

// Each commit to a collection has a metadata file that lists all the versions until then. This file
// frees what those hold of pruned versions. A commit whose own version is gone cannot be read, so
// its file is needed only if a merge may compare with it.

// goneVersions has the versions that are no longer kept, by collection and snapshot.
type goneVersions map[graph.Key]map[int64]ledger.Entry

func goneOf(all notes) goneVersions {
	gone := goneVersions{}
	for id, note := range all {
		versions := note.Gone()
		if len(versions) > 0 {
			gone[tables.KeyOf(id)] = versions
		}
	}
	return gone
}

// has reports whether a key's content is at such a version.
func (g goneVersions) has(key graph.Key, content *graph.Content) bool {
	return g[key][repo.ReleaseOf(content)].Version != ""
}

// outnumber reports whether most of a collection's versions are gone.
func (g goneVersions) outnumber(key graph.Key, note *sharednote.Note) bool {
	return len(g[key]) > 0 && 2*len(g[key]) > len(note.Issued)
}

// bases returns the metadata files that a merge, a cherry-pick or a revert may still compare with.
func (c *collector) bases(ctx context.Context, gone goneVersions) (map[string]bool, error) {
	bases := map[string]bool{}
	if len(gone) == 0 {
		return bases, nil
	}
	add := func(key graph.Key, content *graph.Content) {
		if gone.has(key, content) {
			bases[content.Metadata] = true
		}
	}
	for h := range c.reached {
		for _, change := range c.commits[h].changes {
			if gone.has(change.Key, change.From) != gone.has(change.Key, change.To) {
				add(change.Key, change.From)
				add(change.Key, change.To)
			}
		}
	}
	for h := range c.forks() {
		for key := range gone {
			content, err := c.Graph.Get(ctx, h, key)
			if err != nil {
				return nil, err
			}
			add(key, content)
		}
	}
	return bases, nil
}

// forks returns the heads of the refs, and the commits at which work that is not on the default branch parts.
func (c *collector) forks() map[graph.Hash]bool {
	forks, onMain := map[graph.Hash]bool{}, map[graph.Hash]bool{graph.Origin: true}
	var stack []graph.Hash
	for _, ref := range c.heads {
		forks[ref.Hash] = true
		if ref.IsDefault() {
			stack = append(stack, ref.Hash)
		}
	}
	for len(stack) > 0 {
		h := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if !onMain[h] {
			onMain[h] = true
			stack = append(stack, c.commits[h].Parents()...)
		}
	}
	hasChild := map[graph.Hash]bool{}
	for h := range c.reached {
		if onMain[h] {
			continue
		}
		for _, parent := range c.commits[h].Parents() {
			if onMain[parent] || hasChild[parent] {
				forks[parent] = true
			}
			hasChild[parent] = true
		}
	}
	return forks
}
