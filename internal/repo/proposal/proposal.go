// Package proposal works out what a merge would do, for somebody to review. It watches a dry
// run of that very merge, so the two cannot disagree.
package proposal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/branches"
	"portolan/internal/review/diffpage"
)

// Side is a commit, and the user's name for it.
type Side struct {
	Label string
	graph.Ref
}

// proposal is one review in the making.
type proposal struct {
	repo           *repo.Repo
	review         *diffpage.Review
	target, source Side

	several  int // It is how many keys share the page.
	mapBytes int
	// These have what the last attempt found of each key.
	collections map[graph.Key]*diffpage.Collection
	others      map[graph.Key]diffpage.Other
}

// Review returns what merging source would do to target. If target is not the head of a branch,
// or source has nothing new for it, it returns how the two differ. It changes nothing. Nothing
// else may use the repository meanwhile.
func Review(ctx context.Context, r *repo.Repo, target, source Side) (*diffpage.Review, error) {
	p := &proposal{
		repo: r, target: target, source: source,
		collections: map[graph.Key]*diffpage.Collection{}, others: map[graph.Key]diffpage.Other{},
		review: &diffpage.Review{
			Source: source.Label, SourceHash: string(source.Hash), Target: target.Label, TargetHash: string(target.Hash),
			Verdict: diffpage.NewVerdict(), Collections: []*diffpage.Collection{},
		},
	}
	parted, err := r.Graph.Diverge(ctx, source.Hash, target.Hash)
	if err != nil {
		return nil, err
	}
	targetIsHead, err := p.isBranchHead(ctx, target)
	if err != nil {
		return nil, err
	}
	if !targetIsHead || parted.Base == source.Hash {
		return p.review, p.compareCommits(ctx)
	}
	if err := p.rehearse(ctx, parted.Base); err != nil {
		return nil, err
	}
	if err := p.listLeftAlone(ctx, parted.Base); err != nil {
		return nil, err
	}
	if err := p.listCommits(ctx); err != nil {
		return nil, err
	}
	return p.review, p.nameCommand(ctx)
}

func (p *proposal) isBranchHead(ctx context.Context, s Side) (bool, error) {
	if s.Type != backend.Branch {
		return false, nil
	}
	if s.Label == s.Name { // It stays a review of that branch, even if that has just moved.
		return true, nil
	}
	now, err := p.repo.Graph.Ref(ctx, s.Name)
	return now.Hash == s.Hash, err
}

// compareCommits is the review when there is no merge.
func (p *proposal) compareCommits(ctx context.Context) error {
	d, err := p.repo.Diff(ctx, p.target.Hash, p.source.Hash)
	if err != nil {
		return err
	}
	p.several = len(d.Collections)
	for _, changed := range d.Collections {
		c := newCollection(changed.Collection)
		c.Current, c.Version = changed.From, changed.To
		if err := p.showStored(ctx, c, p.target.Hash); err != nil {
			return err
		}
		p.review.Collections = append(p.review.Collections, c)
	}
	for _, k := range d.Keys {
		p.review.Others = append(p.review.Others, otherOf(k))
	}
	return nil
}

// rehearse makes the dry run.
func (p *proposal) rehearse(ctx context.Context, base graph.Hash) error {
	changes, err := p.repo.Graph.Changes(ctx, base, p.source.Hash)
	if err != nil {
		return err
	}
	p.several = len(changes)
	stop := p.overhear()
	defer stop()
	merged, err := branches.Merge(ctx, p.repo, branches.Request{
		Into: p.target.Name, Kind: graph.Merge, Source: p.source.Ref, ByAsset: true, DryRun: true, Around: p.watch,
	})
	review := p.review
	review.Merges, review.TargetHash = true, string(cmp.Or(merged.Before, p.target.Hash))
	conflicted := slices.ContainsFunc(merged.Details, func(d graph.Detail) bool { return len(d.Conflicts) > 0 })
	switch {
	case err != nil && (!isRefusal(err) || merged.Details == nil):
		return err
	case err != nil && !conflicted:
		review.Refusals = append(review.Refusals, err.Error())
	}
	review.Ready = err == nil
	for _, d := range merged.Details {
		if c := p.collections[d.Key]; c != nil {
			review.Collections = append(review.Collections, c)
			review.Ready = review.Ready && c.Passes()
			continue
		}
		if other, changed := p.others[d.Key]; changed {
			review.Others = append(review.Others, other)
		}
		review.Conflicts = append(review.Conflicts, messagesOf(d.Conflicts)...)
	}
	return nil
}

// overhear has the catalog's notes put on the page too, until stop is called.
func (p *proposal) overhear() (stop func()) {
	var mu sync.Mutex
	folder := p.repo.Main.Folder
	warn := folder.Warn
	folder.Warn = func(note string) {
		warn(note)
		mu.Lock()
		defer mu.Unlock()
		if !slices.Contains(p.review.Notes, note) {
			p.review.Notes = append(p.review.Notes, note)
		}
	}
	return func() { folder.Warn = warn }
}

// isRefusal tells a merge's answer from a failure to work that out.
func isRefusal(err error) bool {
	_, broken := errors.AsType[unshown](err)
	if broken || errors.Is(err, tables.ErrRace) {
		return false
	}
	families := []error{backend.ErrInvalid, backend.ErrConflict, backend.ErrUnsupported, tables.ErrPruned}
	return slices.ContainsFunc(families, func(family error) bool { return errors.Is(err, family) })
}

func messagesOf(conflicts []graph.Conflict) []string {
	messages := []string{}
	for _, c := range conflicts {
		messages = append(messages, c.Message)
	}
	return messages
}

func otherOf(k repo.KeyDifference) diffpage.Other {
	return diffpage.Other{Key: k.Key, Type: string(k.Type), Change: k.Change}
}

// listLeftAlone names the collections that differ only because the target has moved on.
func (p *proposal) listLeftAlone(ctx context.Context, base graph.Hash) error {
	changes, err := p.repo.Graph.Changes(ctx, base, graph.Hash(p.review.TargetHash))
	for _, c := range changes {
		id, _ := tables.CollectionAt(c.Key)
		if repo.ReleaseOf(c.From) != repo.ReleaseOf(c.To) && p.collections[c.Key] == nil {
			p.review.LeftAlone = append(p.review.LeftAlone, string(id))
		}
	}
	return err
}

// listCommits lists the source's commits, down to the first that the target has.
func (p *proposal) listCommits(ctx context.Context) error {
	for c, err := range p.repo.Graph.Log(ctx, p.source.Hash) {
		if err != nil {
			return err
		}
		parted, err := p.repo.Graph.Diverge(ctx, c.Hash, graph.Hash(p.review.TargetHash))
		if err != nil || parted.Base == c.Hash {
			return err
		}
		if len(p.review.Commits) == limits.ReviewCommits {
			p.review.MoreCommits = true
			break
		}
		p.review.Commits = append(p.review.Commits,
			backend.Commit{Hash: string(c.Hash), Author: strings.Join(c.Authors, ", "), Time: c.Time, Message: c.Message})
	}
	return nil
}

func (p *proposal) nameCommand(ctx context.Context) (err error) {
	commit := string(p.source.Hash)
	p.review.Pinned, err = p.isBranchHead(ctx, p.source)
	if p.review.Pinned {
		commit = p.source.Name + "@" + commit
	}
	p.review.Command = fmt.Sprintf("portolan merge %s --into %s", commit, p.target.Name)
	return err
}
