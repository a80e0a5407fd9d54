package branches

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/publish"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/sharednote"
)

// Request asks for changes to be made again on a branch.
type Request struct {
	Into string
	Seen graph.Hash // if set, it must be in the branch's history

	Kind    graph.ReplayKind
	Source  graph.Ref    // of a merge
	Pinned  bool         // the merge is refused if the source's ref is no longer at its hash
	Commits []graph.Hash // to transplant or revert, in order

	Meta      graph.Meta // replaces the parts of a single commit's that it has
	Behavior  backend.Behavior
	Keys      map[graph.Key]graph.KeyMode
	ByAsset   bool // force and drop decide only what conflicts
	DryRun    bool
	SkipGates bool
	Allow     []backend.Guard

	// Around, if set, is called to merge each key, so that a review can watch a dry run.
	Around func(context.Context, Step) (*graph.Outcome, error)
}

// Step is the merge of one key.
type Step struct {
	graph.Sides
	Onto graph.Hash // the head of the branch
	// Run merges the key. It returns nil for one that has no versions, which merges as a whole.
	Run func(publish.Inspector) (*graph.Outcome, error)
}

// Merged is what came of a Merge.
type Merged struct {
	Before, After graph.Hash // After is Before unless a commit was made
	Base          graph.Hash // of a merge
	Details       []graph.Detail
	Keys          []graph.Key // those that change
	Versions      []backend.CurrentVersion
}

// Merge merges, transplants or reverts. If keys conflict, its result has the details
// and its error is a graph.Error.
func Merge(ctx context.Context, r *repo.Repo, m Request) (result Merged, err error) {
	into, err := r.OnBranch(ctx, m.Into)
	if err != nil {
		return result, err
	}
	var stage *merge.Stage
	err = into.Together(ctx, m.DryRun, func(w *repo.Work, s *merge.Stage) error {
		stage = s
		result = Merged{Before: w.Head.Hash, After: w.Head.Hash}
		if _, err := r.Graph.Seen(ctx, m.Into, m.Seen); err != nil {
			return err
		}
		if err := m.checkPin(ctx, &r.Graph.View); err != nil {
			return err
		}
		replays, err := m.replays(ctx, w)
		if err != nil {
			return err
		}
		if m.Kind == graph.Merge {
			result.Base = replays[0].Base
		}
		rules := graph.Rules{Behavior: m.Behavior, Keys: m.Keys, OnlyConflicts: m.ByAsset}
		rules.Refine = func(ctx context.Context, sides graph.Sides) (*graph.Outcome, error) {
			run := func(inspect publish.Inspector) (*graph.Outcome, error) {
				return m.collection(ctx, w, s, sides, inspect)
			}
			if m.Around != nil {
				return m.Around(ctx, Step{sides, w.Head.Hash, run})
			}
			return run(nil)
		}
		plan, err := r.Graph.Plan(ctx, w.Head.Hash, replays, rules)
		if err != nil {
			return err
		}
		result.Details = plan.Details
		if len(plan.Conflicts()) > 0 {
			return refuse(ctx, w, plan.Conflicts())
		}
		m.commitAll(ctx, w, plan.Drafts, &result)
		if len(plan.Drafts) == 0 {
			return repairAll(ctx, w, s)
		}
		return nil
	})
	if !errors.Is(err, backend.ErrPostAdd) && err != nil {
		result.After = result.Before
		result.Keys = nil
		result.Versions = nil
	}
	for i, v := range result.Versions {
		for _, job := range stage.Jobs {
			if job.ID == v.Collection && job.Renumbered { // another publisher took its number first
				result.Versions[i].Version = job.Result.Number
			}
		}
	}
	return result, err
}

// repairAll has STAC and the remote brought up to date though nothing changes, so
// that running a command again finishes what an interruption or a failed upload left.
func repairAll(ctx context.Context, w *repo.Work, s *merge.Stage) error {
	if !w.IsDefault() {
		return nil
	}
	all, err := sharednote.All(ctx, &w.Graph.View)
	for id, b := range all {
		if b.Trunk != "" {
			s.Stage.Changed[id] = true
		}
	}
	return err
}

// refuse returns the error for conflicts, unless they may come of reading the head
// and the note at different moments.
func refuse(ctx context.Context, w *repo.Work, conflicts []graph.Conflict) error {
	now, err := w.Graph.Ref(ctx, w.Head.Name)
	if err != nil {
		return err
	}
	for id, s := range w.States {
		content, err := w.Graph.Get(ctx, now.Hash, tables.KeyOf(id))
		if err != nil {
			return err
		}
		if !content.Equal(s.Read) {
			return tables.ErrRace
		}
	}
	return graph.Refuse(conflicts)
}

// commitAll makes the drafts what the work finishes with, and notes them in result.
func (m Request) commitAll(ctx context.Context, w *repo.Work, drafts []graph.Draft, result *Merged) {
	for _, d := range drafts {
		for _, c := range d.Changes {
			if !c.From.Equal(c.To) && !c.IsImplied() {
				result.Keys = append(result.Keys, c.Key)
			}
			if id, _ := tables.CollectionAt(c.Key); repo.ReleaseOf(c.From) != repo.ReleaseOf(c.To) {
				number := w.States[id].Note.Issued.BySnapshot()[repo.ReleaseOf(c.To)].Version
				result.Versions = append(result.Versions, backend.CurrentVersion{Collection: id, Version: number})
			}
		}
	}
	if len(drafts) == 0 {
		return
	}
	w.Record = func(tx *graph.Tx) error {
		if err := m.checkPin(ctx, &tx.View); err != nil {
			return err
		}
		for i, d := range drafts {
			c, err := w.Append(ctx, tx, d)
			if err != nil {
				return err
			}
			if i == 0 {
				result.Before = c.Parent
			}
			result.After = result.Before
			if !w.Rehearsal {
				result.After = c.Hash
			}
		}
		// The files of a commit that gc has forgotten may be going.
		for _, source := range w.Sources {
			if err := tx.Require(ctx, source); err != nil {
				return err
			}
		}
		return nil
	}
}

func (m Request) replays(ctx context.Context, w *repo.Work) (replays []graph.Replay, err error) {
	if m.Kind == graph.Merge {
		replay, err := w.Graph.MergeOf(ctx, m.Source, w.Head)
		if err != nil {
			return nil, err
		}
		replays = append(replays, replay)
	}
	for _, h := range m.Commits {
		replay, err := w.Graph.ReplayOf(ctx, h, m.Kind)
		if err != nil {
			return nil, err
		}
		replays = append(replays, replay)
	}
	for _, replay := range replays {
		w.Sources = append(w.Sources, replay.Source)
	}
	if len(replays) == 1 {
		meta := &replays[0].Meta
		meta.Message = cmp.Or(m.Meta.Message, meta.Message)
		if m.Kind != graph.Transplant {
			meta.Authors = m.Meta.Authors
			meta.SignedOffBy = m.Meta.SignedOffBy
			meta.AuthorTime = m.Meta.AuthorTime
			meta.Properties = m.Meta.Properties
		}
	}
	return replays, nil
}

// collection merges a key by its assets. It returns nil for one that has no versions.
func (m Request) collection(
	ctx context.Context, w *repo.Work, stage *merge.Stage, sides graph.Sides, inspect publish.Inspector,
) (*graph.Outcome, error) {
	// Even a table without versions takes none, because that content could claim to have some.
	if _, ours := tables.CollectionAt(sides.Key); ours && m.Keys[sides.Key].Resolved.Is(graph.Table) {
		return nil, graph.Errorf(graph.BadRequest,
			"%s is a collection, so it is merged by its assets and takes no resolved content", sides.Key)
	}
	id, versioned, err := w.Versioned(ctx, sides.Key, sides.Base, sides.Source, sides.Target)
	if err != nil || !versioned {
		if s := w.States[id]; s != nil && (sides.Source.Is(graph.Table) || sides.Target.Is(graph.Table)) {
			s.PointAt(sides.ByPointer().Content)
		}
		return nil, err
	}
	outcome := &graph.Outcome{Content: sides.Target}
	for _, c := range []*graph.Content{sides.Source, sides.Target} {
		if c != nil && !c.Is(graph.Table) {
			outcome.Conflicts = []graph.Conflict{
				{Type: graph.PayloadDiffers, Key: sides.Key, Message: fmt.Sprintf("%s is a collection on one side only",
					sides.Key)},
			}
			return outcome, nil
		}
	}
	merging := merge.Request{
		Kind: sides.Replay.Kind, Behavior: sides.Behavior, ByAsset: m.ByAsset,
		Untouched: sides.Base.Equal(sides.Target), Message: m.Meta.Message, SkipGates: m.SkipGates, Allow: m.Allow,
		Inspect: inspect,
	}
	if merging.Kind == graph.Revert {
		merging.Message = sides.Replay.Meta.Message
	}
	merging.Source, err = w.TableOf(ctx, id, sides.Source, sides.Replay.Source)
	if err != nil {
		return nil, err
	}
	if sides.Base.Is(graph.Table) {
		merging.Base, err = w.AsStored(ctx, id, sides.Base.Metadata)
		if err == nil {
			err = repo.DropPurged(merging.Base, w.States[id].Note) // it falls back as the branches did
		}
		if err != nil {
			return nil, err
		}
	}
	merged, err := stage.Merge(ctx, id, merging)
	if err != nil {
		return nil, err
	}
	s := w.States[id]
	if merged.AsSource {
		s.PointAt(sides.Source)
	}
	for _, c := range merged.Conflicts {
		c.Key = sides.Key
		outcome.Conflicts = append(outcome.Conflicts, c)
	}
	outcome.Content, outcome.Settled = s.Content, merged.Settled
	return outcome, nil
}
