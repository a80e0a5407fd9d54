package graph

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"portolan/backend"
)

// Replay is the difference between two commits, to be made again on a branch as one
// commit. A merge, a transplanted commit and a revert are each one.
type Replay struct {
	Base, Source Hash
	Meta         Meta
	Kind         ReplayKind
}

// ReplayKind says what a Replay is for.
type ReplayKind int

// These are the kinds of replay.
const (
	Merge ReplayKind = iota
	Transplant
	Revert
)

// MergeOf returns the replay that merges source into target.
func (v *View) MergeOf(ctx context.Context, source, target Ref) (Replay, error) {
	d, err := v.Diverge(ctx, source.Hash, target.Hash)
	name := cmp.Or(source.Name, string(backend.Detached))
	message := fmt.Sprintf("Merged %s at %s into %s at %s", name, source.Hash, target.Name, target.Hash)
	return Replay{Base: d.Base, Source: source.Hash, Meta: Meta{Message: message}, Kind: Merge}, err
}

// ReplayOf returns the replay that transplants or reverts a commit.
func (v *View) ReplayOf(ctx context.Context, h Hash, kind ReplayKind) (Replay, error) {
	c, err := v.Commit(ctx, h)
	switch {
	case err != nil:
		return Replay{}, err
	case h == Origin:
		return Replay{}, Invalidf(
			"%s is the start of history, and not a commit; 'portolan log' lists a branch's commits", h.Short())
	case kind == Revert:
		message := fmt.Sprintf("Reverted %s: %.200s", h.Short(), c.Message)
		return Replay{Base: h, Source: c.Parent, Meta: Meta{Message: message}, Kind: kind}, nil
	}
	return Replay{Base: c.Parent, Source: h, Meta: c.Meta, Kind: kind}, nil
}

// KeyMode says how one key is merged.
type KeyMode struct {
	Behavior backend.Behavior
	// Expected, if set, stands in for the base, and must match even under force.
	Expected *Content
	Resolved *Content // Resolved, if set, stands in for the source.
}

// Rules say how keys are merged.
type Rules struct {
	Behavior backend.Behavior
	Keys     map[Key]KeyMode

	// OnlyConflicts makes drop leave out just what conflicts. In Nessie it does that
	// in a transplant, but in a merge leaves out the key in any case.
	OnlyConflicts bool

	// Refine merges a key that Nessie's rules may be too coarse for. It returns nil
	// to leave the key to them. It may be nil.
	Refine func(ctx context.Context, sides Sides) (*Outcome, error)
}

// Sides is a key that a replay changes.
type Sides struct {
	Key                  Key
	Base, Source, Target *Content
	Behavior             backend.Behavior
	Replay               Replay
}

// Outcome is what becomes of a key.
type Outcome struct {
	Content   *Content // Content is the target's own if nothing changes.
	Conflicts []Conflict
	// Settled says that a merge has dealt with the source's change, even if the key stays
	// as it is. Unless a commit records that, the next merge would meet the change again.
	Settled bool
}

// Detail reports on one key.
type Detail struct {
	Key       Key
	Behavior  backend.Behavior
	Conflicts []Conflict
}

// Plan is what replays do to a branch.
type Plan struct {
	Drafts  []Draft // Drafts that change nothing are left out.
	Details []Detail
}

// Conflicts returns all that stands in the plan's way.
func (p *Plan) Conflicts() (conflicts []Conflict) {
	for _, d := range p.Details {
		conflicts = append(conflicts, d.Conflicts...)
	}
	return conflicts
}

// Plan works out replays one after another, on top of a commit. It stops after the
// first that has a conflict.
func (v *View) Plan(ctx context.Context, onto Hash, replays []Replay, rules Rules) (*Plan, error) {
	if err := rules.check(); err != nil {
		return nil, err
	}
	p := planner{View: v, Rules: rules, onto: onto, planned: map[Key]*Content{}}
	for _, r := range replays {
		if err := p.replay(ctx, r); err != nil {
			return nil, err
		}
		if p.conflicted {
			return &p.Plan, nil
		}
	}
	for key := range rules.Keys {
		if _, touched := p.planned[key]; !touched && len(p.planned) > 0 {
			return nil, Invalidf("a behavior is given for %s, which the source has not changed", key)
		}
	}
	return &p.Plan, nil
}

func (r Rules) check() error {
	behaviors := []backend.Behavior{r.Behavior}
	for key, mode := range r.Keys {
		behavior := cmp.Or(mode.Behavior, r.Behavior, backend.Normal)
		if mode.Resolved != nil && (mode.Expected == nil || behavior != backend.Normal) {
			return Invalidf("a resolved content for %s needs the behavior NORMAL and an expected target content", key)
		}
		behaviors = append(behaviors, mode.Behavior)
	}
	for _, b := range behaviors {
		if !slices.Contains([]backend.Behavior{"", backend.Normal, backend.Force, backend.Drop}, b) {
			return Invalidf("%.20q is not a merge behavior; use normal, force or drop", b)
		}
	}
	return nil
}

type planner struct {
	*View
	Rules
	Plan
	onto    Hash
	planned map[Key]*Content // This is what the replays so far leave at each key that they touch.

	conflicted bool
}

func (p *planner) replay(ctx context.Context, r Replay) error {
	d := Draft{Meta: r.Meta, Onto: p.onto}
	if r.Kind == Merge {
		d.Merged = r.Source
	}
	changed := false
	for change, err := range p.Diff(ctx, r.Base, r.Source, "") {
		if err != nil {
			return err
		}
		mode := p.Keys[change.Key]
		behavior := cmp.Or(mode.Behavior, p.Behavior, backend.Normal)
		s := Sides{Key: change.Key, Base: change.From, Source: change.To, Behavior: behavior, Replay: r}
		var known bool
		s.Target, known = p.planned[s.Key]
		if !known {
			s.Target, err = p.Get(ctx, p.onto, s.Key)
			if err != nil {
				return err
			}
		}
		outcome, err := p.decide(ctx, s, mode)
		if err != nil {
			return err
		}
		p.planned[s.Key] = outcome.Content
		p.conflicted = p.conflicted || len(outcome.Conflicts) > 0
		p.Details = append(p.Details, Detail{s.Key, s.Behavior, outcome.Conflicts})
		d.Changes = append(d.Changes, Change{s.Key, s.Target, outcome.Content})
		changed = changed || !s.Target.Equal(outcome.Content) || (outcome.Settled && r.Kind == Merge)
	}
	if changed {
		p.Drafts = append(p.Drafts, d)
	}
	return nil
}

func (p *planner) decide(ctx context.Context, s Sides, mode KeyMode) (*Outcome, error) {
	if s.Behavior == backend.Drop && s.Replay.Kind == Merge && !p.OnlyConflicts {
		return &Outcome{Content: s.Target}, nil
	}
	if mode.Expected != nil {
		conflicts := Compare(s.Key, mode.Expected, s.Target)
		if conflicts != nil {
			return &Outcome{Content: s.Target, Conflicts: conflicts}, nil
		}
		s.Base, s.Source = mode.Expected, cmp.Or(mode.Resolved, s.Source)
	}
	if p.Refine != nil {
		outcome, err := p.Refine(ctx, s)
		if outcome != nil || err != nil {
			return outcome, err
		}
	}
	outcome := s.ByPointer()
	outcome.Settled = p.OnlyConflicts && s.Behavior == backend.Drop
	return outcome, nil
}

// ByPointer merges a key as a whole, by Nessie's rules.
func (s Sides) ByPointer() *Outcome {
	conflicts := Compare(s.Key, s.Base, s.Target)
	bothCreated := s.Base == nil && (s.Source.Equal(s.Target) || (s.Source.Is(Namespace) && s.Target.Is(Namespace)))
	switch {
	case bothCreated && s.Source.Equal(ImpliedNamespace(s.Key)):
		// An implied namespace says nothing that could replace the target's.
		return &Outcome{Content: s.Target}
	case conflicts == nil || bothCreated || s.Behavior == backend.Force:
		return &Outcome{Content: s.Source}
	case s.Behavior == backend.Drop:
		conflicts = nil
	}
	return &Outcome{Content: s.Target, Conflicts: conflicts}
}
