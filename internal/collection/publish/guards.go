package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/base/words"
)

// guard returns the reasons to refuse a planned version. One that cannot read what it needs
// returns an error, and so never passes.
type guard func(p *Plan, ctx context.Context) (reasons []string, err error)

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
func (p *Plan) judge(ctx context.Context) error {
	const mostReasons = 5 // of one guard
	if err := p.checkErased(ctx); err != nil {
		return err
	}
	objections := slices.Clone(p.objections)
	for _, g := range guards {
		if p.Options.Allows(g.name) {
			continue
		}
		reasons, err := g.check(p, ctx)
		if err != nil {
			return err
		}
		more := len(reasons) - mostReasons
		if more > 0 {
			reasons = append(reasons[:mostReasons], fmt.Sprintf("the same goes for %s", words.Count(more, "other asset")))
		}
		for _, reason := range reasons {
			objections = append(objections, backend.Objection{Guard: g.name, Reason: reason})
		}
	}
	err := p.passGates(ctx)
	if len(objections) > 0 {
		return errors.Join(&backend.Refusal{Objections: objections}, err)
	}
	return err
}

func (p *Plan) retired(context.Context) ([]string, error) {
	r := p.Head.Marks.Retirement()
	if r == nil || !p.ws.Public() {
		return nil, nil
	}
	return []string{fmt.Sprintf("%s is retired (%s); 'portolan retire %[1]s --undo' reopens it", p.job.ID, r.Reason)}, nil
}

// discardsWrites passes a merge, which has its own conflict for that.
func (p *Plan) discardsWrites(context.Context) ([]string, error) {
	if !p.Head.Unreleased() || p.Writes != nil || p.Donor != nil {
		return nil, nil
	}
	return []string{fmt.Sprintf("an engine wrote to the table of %s after its current version, and a new version "+
		"would not have those changes; 'portolan release %[1]s' gives them a version", p.job.ID)}, nil
}

func (p *Plan) overwrites(ctx context.Context) (reasons []string, err error) {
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
