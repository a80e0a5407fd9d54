package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/graph"
	"portolan/internal/repo"
)

// This file copies a server's commits.

const (
	// Most branches have few commits of their own, so the first request for one is small.
	firstPage, largestPage = 16, 250
	commitsAtOnce          = 500
)

// recall finds the commits that earlier runs have imported, even ones that were interrupted.
func (i *importer) recall(ctx context.Context) error {
	i.known = map[graph.Hash]graph.Hash{graph.Origin: graph.Origin}
	hashes, err := i.Graph.Hashes(ctx, "")
	if err != nil {
		return err
	}
	return i.Graph.Mark(ctx, map[graph.Hash]bool{}, hashes, func(c *graph.Commit) error {
		if c.Imported != "" {
			i.known[c.Imported] = c.Hash
		}
		return nil
	})
}

// importHistory stores the commits of a ref that are not here yet, parents first.
func (i *importer) importHistory(ctx context.Context, ref graph.Ref) error {
	ordered, err := i.fetch(ctx, ref)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(ordered, commitsAtOnce) {
		if err := i.store(ctx, batch); err != nil {
			return err
		}
		i.commits += len(batch)
	}
	return nil
}

// fetch returns the new commits that a ref reaches over both kinds of parent, each after its parents.
func (i *importer) fetch(ctx context.Context, ref graph.Ref) (ordered []*graph.Foreign, err error) {
	fetched, placed, waiting := map[graph.Hash]*graph.Foreign{}, map[graph.Hash]bool{}, map[graph.Hash]bool{}
	isNew := func(h graph.Hash) bool {
		_, known := i.known[h]
		return !known && !placed[h]
	}
	for stack, page := []graph.Hash{ref.Hash}, firstPage; isNew(ref.Hash); {
		h := stack[len(stack)-1]
		if fetched[h] == nil {
			err = i.fetchPage(ctx, graph.Ref{Name: ref.Name, Hash: h}, page, fetched)
			page = min(4*page, largestPage)
		}
		if errors.Is(err, backend.ErrNotFound) && len(stack) > 1 && fetched[stack[len(stack)-2]].Parents[0] != h {
			// The server has cleaned up the source of a merge. The merge itself has all that it changed.
			stack = stack[:len(stack)-1]
			merge := fetched[stack[len(stack)-1]]
			merge.Parents, err = merge.Parents[:1], nil
			continue
		}
		if err != nil {
			return nil, err
		}
		waiting[h] = true
		next := slices.IndexFunc(fetched[h].Parents, isNew)
		if next < 0 {
			ordered = append(ordered, fetched[h])
			stack = stack[:len(stack)-1]
			placed[h], page = true, firstPage
			continue
		}
		parent := fetched[h].Parents[next]
		if waiting[parent] {
			return nil, fmt.Errorf("%s says that commit %s is its own ancestor", i.server.Address(), parent)
		}
		stack = append(stack, parent)
	}
	return ordered, nil
}

func (i *importer) fetchPage(ctx context.Context, at graph.Ref, most int, into map[graph.Hash]*graph.Foreign) error {
	if len(into) > limits.ImportedCommits {
		return fault.Errorf(backend.ErrInvalid, "it has more new commits than the limit of %d; "+
			"give an older commit a tag on the server whose name sorts before it", limits.ImportedCommits)
	}
	skip := func(key string, why error) { i.skipped[why.Error()] = append(i.skipped[why.Error()], key) }
	commits, err := i.server.Commits(ctx, at, most, skip)
	for _, f := range commits {
		if _, known := i.known[f.Hash]; !known && into[f.Hash] == nil {
			i.adapt(&f)
			into[f.Hash] = &f
		}
	}
	return err
}

// adapt gives a commit's contents the form that they are stored in, and leaves out what cannot be here.
func (i *importer) adapt(f *graph.Foreign) {
	for key, c := range f.Changes {
		why := ""
		switch {
		case c == nil:
			continue
		case key.Within(repo.Top) && c.Is(graph.Namespace):
			f.Changes[key] = nil
			continue
		case key.Within(repo.Top):
			why = "that namespace is for collections, which 'portolan clone' copies"
		case c.Metadata != "" && (!repo.IsAbsolute(c.Metadata) || strings.HasPrefix(strings.ToLower(c.Metadata), "http")):
			why = "metadata must be named by a whole path, on a disk or in a bucket"
		}
		if why != "" {
			f.Changes[key] = nil
			i.skipped[why] = append(i.skipped[why], key.String())
			continue
		}
		c.Metadata = i.Relative(c.Metadata)
		if c.ID == "" {
			c.ID = graph.ImpliedNamespace(key).ID
		}
	}
}

// store writes some commits, together with the note that keeps gc out of their tables' folders.
func (i *importer) store(ctx context.Context, batch []*graph.Foreign) error {
	if i.dryRun {
		for _, f := range batch {
			i.known[f.Hash] = ""
		}
		return nil
	}
	return i.Update(ctx, func(tx *graph.Tx) error {
		for _, f := range batch {
			var parents []graph.Hash
			for _, parent := range f.Parents {
				parents = append(parents, i.known[parent])
			}
			c, err := tx.Import(ctx, *f, parents)
			if err != nil {
				return err
			}
			i.known[f.Hash] = c.Hash
		}
		if err := tx.Extend(ctx); err != nil {
			return err
		}
		return i.Borrow(ctx, tx, i.foldersOf(batch))
	})
}
