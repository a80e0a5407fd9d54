package proposal

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/contents"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/branches"
	"portolan/internal/review/changes"
	"portolan/internal/review/diffpage"
	"portolan/internal/review/gates"
)

// unshown is a failure to show a collection, which says nothing of its merge.
type unshown struct{ error }

func (u unshown) Unwrap() error { return u.error }

func newCollection(id backend.CollectionID) *diffpage.Collection {
	return &diffpage.Collection{Name: string(id), Gates: []diffpage.Gate{}, Verdict: diffpage.NewVerdict()}
}

// watch merges one key, and notes what came of it. It keeps a refusal to itself, so that the
// dry run goes on to the other keys.
func (p *proposal) watch(ctx context.Context, step branches.Step) (*graph.Outcome, error) {
	id, _ := tables.CollectionAt(step.Key)
	c := newCollection(id)
	var failure error
	outcome, err := step.Run(func(ctx context.Context, next *contents.Version, rules contents.Rules, refusal error) {
		c.Version = new(next.Number)
		p.noteJudgement(c, next, rules, refusal)
		failure = p.show(ctx, c, step.Onto, next, rules.Key)
	})
	switch {
	case err != nil && !isRefusal(err):
		return nil, err
	case err != nil:
		outcome = &graph.Outcome{Content: step.Target}
		if c.Passes() { // The judgement has not said why.
			c.Refusals = append(c.Refusals, err.Error())
		}
	case outcome == nil:
		change := graph.Change{Key: step.Key, From: step.Base, To: step.Source}
		if !change.IsImplied() {
			p.others[step.Key] = otherOf(repo.KeyDifferenceOf(change))
		}
		return nil, nil
	}
	c.Conflicts = messagesOf(outcome.Conflicts)
	if step.Source.Is(graph.Table) && step.Source.Snapshot != step.Source.Release {
		c.Notes = append(c.Notes, "An engine has written rows that are in no version. They are not shown here.")
	}
	if c.Passes() && outcome.Content.Equal(step.Target) {
		delete(p.collections, step.Key)
		return outcome, nil
	}
	if failure == nil && c.Shown == nil {
		failure = p.showUnplanned(ctx, c, step, outcome)
	}
	if failure != nil {
		return nil, unshown{failure}
	}
	p.collections[step.Key] = c
	return outcome, nil
}

// noteJudgement takes apart what the guards and the gates said of a planned version.
func (p *proposal) noteJudgement(c *diffpage.Collection, next *contents.Version, rules contents.Rules, refusal error) {
	var failures []gates.Failure
	if failed, ok := errors.AsType[*gates.Refusal](refusal); ok {
		failures = failed.Failures
	}
	guarded, objected := errors.AsType[*backend.Refusal](refusal)
	if objected {
		c.Refusals = append(c.Refusals, guarded.Error())
	}
	switch {
	case refusal != nil && failures == nil && (!objected || refusal.Error() != guarded.Error()):
		c.Refusals = []string{refusal.Error()} // Something else kept the gates from running.
	case !next.Applies(rules):
	case !p.target.IsDefault():
		c.Notes = append(c.Notes, "The gates are run when this is merged into "+backend.DefaultBranch+".")
	default:
		for _, name := range rules.Gates.Active() {
			gate := diffpage.Gate{Rule: name, Passed: true, Examples: []string{}}
			if at := slices.IndexFunc(failures, func(f gates.Failure) bool { return f.Rule == name }); at >= 0 {
				gate = diffpage.Gate{Rule: name, Message: failures[at].Message, Examples: failures[at].Examples}
			}
			c.Gates = append(c.Gates, gate)
		}
	}
}

// showUnplanned shows a collection for which the merge planned no version.
func (p *proposal) showUnplanned(ctx context.Context, c *diffpage.Collection, step branches.Step, o *graph.Outcome,
) error {
	id := backend.CollectionID(c.Name)
	if c.Passes() {
		// The target loses the collection, takes the source's version as it is, or keeps its own.
		after := p.source.Hash
		if repo.ReleaseOf(o.Content) == repo.ReleaseOf(step.Target) {
			after = step.Onto
			c.Notes = append(c.Notes, "The merge issues no version. It carries over settings, or an engine's writes.")
		}
		next, err := p.repo.Contents(ctx, id, after)
		if err != nil {
			return err
		}
		defer next.Close()
		if next != nil {
			c.Version = &next.Number
		} else if p.target.IsDefault() {
			c.Notes = append(c.Notes, "The merge withdraws every version of this collection.")
		}
		return p.show(ctx, c, step.Onto, next, nil)
	}
	shown := "These are the branch's own changes."
	err := p.showStored(ctx, c, step.Replay.Base)
	if errors.Is(err, tables.ErrPruned) {
		shown = "This is how the two sides differ."
		err = p.showStored(ctx, c, step.Onto)
	}
	c.Notes = append(c.Notes, "No version can be planned, so no gate was run. "+shown)
	if err != nil {
		return err
	}
	current, err := p.repo.Contents(ctx, id, step.Onto)
	if err != nil {
		return err
	}
	defer current.Close()
	c.Current = repo.DifferenceOf(id, current, nil).From
	return nil
}

// showStored compares the source's version with that of another commit.
func (p *proposal) showStored(ctx context.Context, c *diffpage.Collection, from graph.Hash) error {
	to, err := p.repo.Contents(ctx, backend.CollectionID(c.Name), p.source.Hash)
	if err != nil {
		return err
	}
	defer to.Close()
	return p.show(ctx, c, from, to, nil)
}

// show compares a version, which may be nil, with that of a commit. Without a key it takes that of the settings.
func (p *proposal) show(ctx context.Context, c *diffpage.Collection, at graph.Hash, to *contents.Version, key []string,
) (err error) {
	id := backend.CollectionID(c.Name)
	if key == nil {
		key, err = p.repo.Main.Config.Key(id)
	}
	if err != nil {
		return err
	}
	from, err := p.repo.Contents(ctx, id, at)
	if err != nil {
		return err
	}
	defer from.Close()
	d := repo.DifferenceOf(id, from, to)
	c.Change, c.Current = d.Change, d.From
	request := changes.Request{From: from.Rows(), To: to.Rows(), Key: key, Summary: d.Summary()}
	request.Summary.Breaking = d.Breaking || (to != nil && to.Breaking && c.Version != nil)
	c.Shown, err = p.compare(ctx, request, cmp.Or(from.Unreadable(), to.Unreadable()))
	if err != nil {
		return err
	}
	if c.Shown.Compared {
		c.Features = &c.Shown.Features
	}
	if p.mapBytes+len(c.Shown.Data) > limits.ReviewMapBytes {
		c.Shown.Data = ""
	}
	p.mapBytes += len(c.Shown.Data)
	return nil
}

// compare goes without the features if no file has them, and without the key if it does not suit.
func (p *proposal) compare(ctx context.Context, r changes.Request, unreadable error) (*diffpage.Comparison, error) {
	switch {
	case errors.Is(unreadable, contents.ErrNoRows):
		r.Summary.Warnings = []string{"Features are not compared: " + unreadable.Error()}
		return diffpage.NewComparison(r.Summary, nil)
	case unreadable != nil:
		return nil, unreadable
	case len(r.From.Fields)+len(r.To.Fields) == 0:
		return diffpage.NewComparison(r.Summary, nil)
	}
	shown, err := r.Part(ctx, p.several)
	if r.Key != nil && errors.Is(err, backend.ErrInvalid) {
		r.Key, r.Summary.Warnings = nil, []string{"Features are matched by content, because " + err.Error()}
		return r.Part(ctx, p.several)
	}
	return shown, err
}
