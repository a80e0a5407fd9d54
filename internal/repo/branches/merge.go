package branches

import (
	"cmp"
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/base/fault"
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
	Seen graph.Hash // If it is set, it must be in the branch's history.

	Kind    graph.ReplayKind
	Source  graph.Ref    // This is what a merge takes.
	Pinned  bool         // The merge is refused if the source's ref is no longer at its hash.
	Commits []graph.Hash // These are transplanted or reverted, in order.

	Meta      graph.Meta // If one commit is made, the parts that are set here replace its own.
	Behavior  backend.Behavior
	Keys      map[graph.Key]graph.KeyMode
	ByAsset   bool // Force and drop decide only what conflicts.
	DryRun    bool
	SkipGates bool
	Allow     []backend.Guard

	// Around, if set, is called to merge each key, so that a review can watch a dry run.
	Around func(context.Context, Step) (*graph.Outcome, error)
}

// Step is the merge of one key.
type Step struct {
	graph.Sides
	Onto graph.Hash // This is the head of the branch.
	// Run merges the key. It returns nil for one that has no versions, which merges as a whole.
	Run func(publish.Inspector) (*graph.Outcome, error)
}

// Merged is what came of a Merge.
type Merged struct {
	Before, After graph.Hash // After is Before unless a commit was made.
	Base          graph.Hash // Only a merge has a base.
	Details       []graph.Detail
	Keys          []graph.Key // These are the keys that change.
	Versions      []backend.CurrentVersion
}

// Merge merges, transplants or reverts. If keys conflict, its result has the details
// and its error is a graph.Error.
func Merge(ctx context.Context, r *repo.Repo, m Request) (Merged, error) {
	into, err := r.OnBranch(ctx, m.Into)
	if err != nil {
		return Merged{}, err
	}
	a := new(attempt)
	err = into.Together(ctx, m.DryRun, func(w *repo.Work, s *merge.Stage) error {
		a = newAttempt(m, w, s)
		return a.merge(ctx)
	})
	if err != nil && !errors.Is(err, backend.ErrPostAdd) {
		before := a.result.Before
		return Merged{Before: before, After: before, Base: a.result.Base, Details: a.result.Details}, err
	}
	a.noteRenumbered()
	return a.result, err
}

// attempt is one try at a request, on the head that the branch then has.
type attempt struct {
	Request
	work   *repo.Work
	stage  *merge.Stage
	result Merged
}

func newAttempt(m Request, w *repo.Work, s *merge.Stage) *attempt {
	return &attempt{m, w, s, Merged{Before: w.Head.Hash, After: w.Head.Hash}}
}

// merge plans the commits, and stages them.
func (a *attempt) merge(ctx context.Context) error {
	g := a.work.Graph
	if _, err := g.Seen(ctx, a.Into, a.Seen); err != nil {
		return err
	}
	if err := a.checkPin(ctx, &g.View); err != nil {
		return err
	}
	replays, err := a.replays(ctx)
	if err != nil {
		return err
	}
	if a.Kind == graph.Merge {
		a.result.Base = replays[0].Base
	}
	rules := graph.Rules{Behavior: a.Behavior, Keys: a.Keys, OnlyConflicts: a.ByAsset, Refine: a.refine}
	plan, err := g.Plan(ctx, a.work.Head.Hash, replays, rules)
	if err != nil {
		return err
	}
	a.result.Details = plan.Details
	switch {
	case len(plan.Conflicts()) > 0:
		return refuse(ctx, a.work, plan.Conflicts())
	case len(plan.Drafts) == 0:
		return repairAll(ctx, a.work, a.stage)
	}
	a.commitAll(ctx, plan.Drafts, replays)
	return nil
}

func (a *attempt) refine(ctx context.Context, sides graph.Sides) (*graph.Outcome, error) {
	run := func(inspect publish.Inspector) (*graph.Outcome, error) { return a.collection(ctx, sides, inspect) }
	if a.Around != nil {
		return a.Around(ctx, Step{sides, a.work.Head.Hash, run})
	}
	return run(nil)
}

// noteRenumbered corrects the result where another publisher took a version's number first.
func (a *attempt) noteRenumbered() {
	for i, v := range a.result.Versions {
		for _, job := range a.stage.Jobs {
			if job.Renumbered && job.ID == v.Collection {
				a.result.Versions[i].Version = job.Result.Number
			}
		}
	}
}

// repairAll has STAC and the remote brought up to date though nothing changes, so
// that running a command again finishes what an interruption or a failed upload left.
func repairAll(ctx context.Context, w *repo.Work, s *merge.Stage) error {
	if !w.IsDefault() {
		return nil
	}
	all, err := sharednote.All(ctx, &w.Graph.View)
	for id, note := range all {
		if note.Trunk != "" {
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

// commitAll has the work finish with the drafts that came of some replays, and notes them in the result.
func (a *attempt) commitAll(ctx context.Context, drafts []graph.Draft, replays []graph.Replay) {
	w, result := a.work, &a.result
	for _, d := range drafts {
		for _, c := range d.Changes {
			if !c.From.Equal(c.To) && !c.IsImplied() {
				result.Keys = append(result.Keys, c.Key)
			}
			if repo.ReleaseOf(c.From) != repo.ReleaseOf(c.To) {
				id, _ := tables.CollectionAt(c.Key)
				number := w.States[id].Note.Issued.BySnapshot()[repo.ReleaseOf(c.To)].Version
				result.Versions = append(result.Versions, backend.CurrentVersion{Collection: id, Version: number})
			}
		}
	}
	w.Record = func(tx *graph.Tx) error {
		if err := a.checkPin(ctx, &tx.View); err != nil {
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
		for _, replay := range replays {
			if err := tx.Require(ctx, replay.Source); err != nil {
				return err
			}
		}
		return nil
	}
}

func (a *attempt) replays(ctx context.Context) (replays []graph.Replay, err error) {
	if a.Kind == graph.Merge {
		replay, err := a.work.Graph.MergeOf(ctx, a.Source, a.work.Head)
		if err != nil {
			return nil, err
		}
		replays = append(replays, replay)
	}
	for _, h := range a.Commits {
		replay, err := a.work.Graph.ReplayOf(ctx, h, a.Kind)
		if err != nil {
			return nil, err
		}
		replays = append(replays, replay)
	}
	if len(replays) == 1 {
		meta := &replays[0].Meta
		meta.Message = cmp.Or(a.Meta.Message, meta.Message)
		if a.Kind != graph.Transplant {
			meta.Authors = a.Meta.Authors
			meta.SignedOffBy = a.Meta.SignedOffBy
			meta.AuthorTime = a.Meta.AuthorTime
			meta.Properties = a.Meta.Properties
		}
	}
	return replays, nil
}

// checkPin refuses to merge a commit that was reviewed, if its ref has moved since.
func (m Request) checkPin(ctx context.Context, v *graph.View) error {
	if !m.Pinned {
		return nil
	}
	now, err := v.Ref(ctx, m.Source.Name)
	if err != nil || now.Hash == m.Source.Hash {
		return err
	}
	return fault.Errorf(backend.ErrConflict,
		"the %s has moved: it is at %s, and not at %s, so nothing was merged; review it again with "+
			"'portolan diff %[4]s %[5]s --html FILE', or take only that commit with 'portolan merge %[3]s --into %[4]s'",
		now, now.Hash.Short(), m.Source.Hash.Short(), m.Into, now.Name)
}
