package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/banned"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/review/gates"
)

// guard returns the reasons to refuse a planned version. One that cannot read what it needs
// returns an error, and so never passes.
type guard func(p *Plan, ctx context.Context, next *contents.Version) (reasons []string, err error)

var guards = []struct {
	name  backend.Guard
	check guard
}{
	{backend.GuardRetired, (*Plan).retired},
	{backend.GuardUnreleased, (*Plan).discardsWrites},
	{backend.GuardOverwrite, (*Plan).overwrites},
	{backend.GuardPurged, (*Plan).bringsBackPurged},
	{backend.GuardPurged, (*Plan).bringsBackFeatures},
	{backend.GuardWithdrawn, (*Plan).bringsBackWithdrawn},
	{backend.GuardDuplicate, (*Plan).duplicates},
	{backend.GuardEmpty, (*Plan).emptiesFetched},
}

// judge returns every guard's and every gate's refusal.
func (p *Plan) judge(ctx context.Context, next *contents.Version) error {
	const mostReasons = 5 // of one guard
	if err := p.checkErased(ctx); err != nil {
		return err
	}
	objections := slices.Clone(p.objections)
	for _, g := range guards {
		if p.Options.Allows(g.name) {
			continue
		}
		reasons, err := g.check(p, ctx, next)
		if err != nil {
			return err
		}
		if more := len(reasons) - mostReasons; more > 0 {
			reasons = append(reasons[:mostReasons], fmt.Sprintf("the same goes for %s", words.Count(more, "other asset")))
		}
		for _, reason := range reasons {
			objections = append(objections, backend.Objection{Guard: g.name, Reason: reason})
		}
	}
	err := p.passGates(ctx, next)
	if len(objections) > 0 {
		return errors.Join(&backend.Refusal{Objections: objections}, err)
	}
	return err
}

// passGates refuses a version that is bound for the default branch and breaks a rule.
func (p *Plan) passGates(ctx context.Context, next *contents.Version) error {
	kind, _ := p.ws.Tables.Describe()
	served := kind == "rest" // the server may have gates of its own
	if !p.ws.Public() || (p.job.Rules.Gates.Empty() && !served) {
		return nil
	}
	if !p.Options.SkipGates {
		rules := p.job.Rules
		rules.Key = p.job.key()
		return next.Pass(ctx, rules)
	}
	p.version.SkippedGates, p.notes.SkippedGates = true, true
	p.job.Notef("the gates of %s were skipped, and %s records that", p.job.ID, p.version.Number)
	return nil
}

// PassStored runs the gates on a version that was made elsewhere, or under other rules, and is
// about to become public. It passes one whose publisher skipped them.
func PassStored(ctx context.Context, ws *workspace.Workspace, h *state.Head, entry ledger.Entry,
	rules contents.Rules,
) error {
	if rules.Gates.Empty() || h.SkippedGates(h.Snapshots[entry.Snapshot]) {
		return nil
	}
	v, err := contents.Of(ctx, ws, h, entry)
	if err != nil {
		return err
	}
	defer v.Close()
	return v.Pass(ctx, rules)
}

// PassReinstated runs the gates on the versions that are live in a head's next ledger, and that
// reached the remote only because they were withdrawn. Any other has passed the gates of its day.
func PassReinstated(ctx context.Context, ws *workspace.Workspace, h *state.Head, next ledger.Ledger) error {
	for _, entry := range next {
		if entry.State != ledger.Live || !h.Marks.Has(ledger.FailGates, entry.Snapshot) {
			continue
		}
		rules, err := contents.RulesOf(ws.Config, h.ID)
		if err != nil {
			return err
		}
		err = PassStored(ctx, ws, h, entry, rules)
		if refusal, failed := errors.AsType[*gates.Refusal](err); failed {
			first := refusal.Failures[0]
			return fault.Errorf(gates.ErrFailed, "that would reinstate %s %s, which has never passed the gates (%s: %s); "+
				"publish mended data instead", h.ID, entry.Version, first.Rule, first.Message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) retired(context.Context, *contents.Version) ([]string, error) {
	r := p.Head.Marks.Retirement()
	if r == nil || !p.ws.Public() {
		return nil, nil
	}
	return []string{fmt.Sprintf("%s is retired (%s); 'portolan retire %[1]s --undo' reopens it", p.job.ID, r.Reason)}, nil
}

// discardsWrites passes a merge, which has its own conflict for that.
func (p *Plan) discardsWrites(context.Context, *contents.Version) ([]string, error) {
	if !p.Head.Unreleased() || p.Writes != nil || p.Donor != nil {
		return nil, nil
	}
	return []string{fmt.Sprintf("an engine wrote to the table of %s after its current version, and a new version "+
		"would not have those changes; 'portolan release %[1]s' gives them a version", p.job.ID)}, nil
}

func (p *Plan) overwrites(ctx context.Context, _ *contents.Version) (reasons []string, err error) {
	if p.Basis == nil {
		return nil, nil
	}
	refused := map[string]bool{}
	for _, name := range slices.Concat(p.made.Changes, p.removed) {
		a, exists := p.Base.Assets.Find(name)
		if !exists {
			a, _ = p.made.Assets.Find(name)
		}
		if refused[a.MainName()] {
			continue
		}
		reason, judged := p.stale[a.MainName()]
		if !judged {
			reason, err = p.Basis.Conflict(ctx, p.Start, a)
		}
		if err != nil {
			return nil, err
		}
		if reason != "" {
			reasons = append(reasons, reason)
			refused[a.MainName()] = true
		}
	}
	return reasons, nil
}

// changed returns the assets that the version adds or changes, without their side files.
func (p *Plan) changed() (assets []state.Asset) {
	for _, name := range p.made.Changes {
		if a, _ := p.made.Assets.Find(name); a.PartOf == "" {
			assets = append(assets, a)
		}
	}
	return assets
}

// marked returns the head that has the marks of the collection's purges, which a branch lacks.
func (p *Plan) marked(ctx context.Context) (_ *state.Head, err error) {
	onBranch := p.Head.Branch() != ""
	if !onBranch || (len(p.Head.Shared.Issued.Purged()) == 0 && !p.Head.Incremental) {
		return p.Head, nil
	}
	if p.main == nil {
		p.main, err = p.ws.Main.Load(ctx, p.job.ID)
	}
	return p.main, err
}

// checkErased refuses to build on pieces that a purge is still taking rows out of. A version that is
// only made again is part of finishing such a purge.
func (p *Plan) checkErased(ctx context.Context) error {
	main, err := p.marked(ctx)
	if err != nil || !main.Incremental || !main.Marks.Unerased() || p.Former != nil {
		return err
	}
	return fault.Errorf(backend.ErrConflict,
		"a purge of %s is under way, or was cut short; wait for it, or run it again", p.job.ID)
}

func (p *Plan) bringsBackFeatures(ctx context.Context, next *contents.Version) (reasons []string, err error) {
	main, err := p.marked(ctx)
	if err != nil {
		return nil, err
	}
	current := contents.New(p.ws, p.Head, p.Base)
	defer current.Close()
	changed, before := next.Glance(p.changed()), current.Glance(p.Base.Assets)
	returned, err := banned.FindFeatures(ctx, main.Marks, changed, before, p.job.key())
	for _, r := range returned {
		reasons = append(reasons, fmt.Sprintf("%s has the feature %s, which was purged from %s (%s); "+
			"take it out of the source", r.Asset, r.Feature, p.job.ID, r.Reason))
	}
	return reasons, err
}

func (p *Plan) bringsBackPurged(ctx context.Context, next *contents.Version) (reasons []string, err error) {
	main, err := p.marked(ctx)
	if err != nil || len(main.Marks.Purged()) == 0 {
		return nil, err
	}
	const message = "%s has what was purged from %s (%s); mend the source"
	files := main.Marks.PurgedFiles()
	for _, a := range p.Base.Assets { // these were let back in before
		for _, hash := range a.Hashes() {
			delete(files, hash)
		}
	}
	var others []state.Asset
	for _, a := range p.changed() {
		at := slices.IndexFunc(a.Hashes(), func(hash string) bool { return files[hash] != "" })
		if at >= 0 {
			reasons = append(reasons, fmt.Sprintf(message, a.Name, p.job.ID, files[a.Hashes()[at]]))
		} else {
			others = append(others, a)
		}
	}

	current := contents.New(p.ws, p.Head, p.Base)
	defer current.Close()
	returned, err := banned.Find(ctx, main.Marks, next.Glance(others), current.Rows())
	if err != nil {
		return nil, err
	}
	for _, r := range returned {
		reasons = append(reasons, fmt.Sprintf(message, r.Asset, p.job.ID, r.Reason))
	}
	if len(reasons) > 0 {
		return slices.Compact(reasons), nil
	}
	return p.repeatsRejected(ctx, func(e ledger.Entry) bool { return e.State == ledger.Purged })
}

func (p *Plan) bringsBackWithdrawn(ctx context.Context, _ *contents.Version) ([]string, error) {
	return p.repeatsRejected(ctx, func(e ledger.Entry) bool {
		return e.Rejected() && e.State != ledger.Purged && !p.takesAgain(e)
	})
}

// takesAgain reports whether the change's donor is a version, or what that was merged from.
// Somebody has then asked for that very version, as by merging a branch again after a reset.
func (p *Plan) takesAgain(e ledger.Entry) bool {
	if p.Donor == nil {
		return false
	}
	donor := p.Donor.Head.CurrentID()
	return e.Snapshot == donor || e.From == donor || (e.From != 0 && e.From == p.Donor.Merged)
}

// repeatsRejected gives a reason if the last version that had all the same content is rejected.
func (p *Plan) repeatsRejected(ctx context.Context, rejected func(ledger.Entry) bool) ([]string, error) {
	if !p.ws.Public() || len(p.made.Changes)+len(p.removed) == 0 {
		return nil, nil
	}
	content := p.made.Assets.Content()
	for _, entry := range slices.Backward(p.Head.Ledger) {
		if entry.Content == "" && entry.State == ledger.Withdrawn { // format 1 did not record it
			assets, err := p.Head.Assets(ctx, p.Head.Snapshots[entry.Snapshot])
			if err != nil {
				return nil, err
			}
			entry.Content = assets.Content()
		}
		if entry.Content != content {
			continue
		}
		if !rejected(entry) {
			return nil, nil
		}
		fate := string(ledger.Withdrawn)
		if entry.State == ledger.Purged {
			fate = string(ledger.Purged)
		}
		if entry.Reason != "" {
			fate += " (" + entry.Reason + ")"
		}
		return []string{fmt.Sprintf("this is the content of %s %s, which was %s; mend the source",
			p.job.ID, entry.Version, fate)}, nil
	}
	return nil, nil
}
