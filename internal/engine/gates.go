package engine

import (
	"context"

	"portolan/internal/featurediff"
	"portolan/internal/gates"
)

// Check returns the gates of its collection that a version fails, and how many there are.
func (c *Contents) Check(ctx context.Context) (failures []gates.Failure, declared bool, err error) {
	id, settings := c.head.id, c.reading.config
	rules, err := settings.Gates(id)
	if err != nil || rules.Empty() {
		return nil, false, err
	}
	candidate := gates.Candidate{Data: c.Rows(), Rows: c.record.rows(), Breaks: c.record.Breaks}
	if candidate.Key, err = settings.Key(id); err != nil {
		return nil, true, err
	}
	if c.previous != nil {
		candidate.PreviousRows = &c.previous.Rows
	}
	if c.breaking && c.previous != nil && len(candidate.Breaks) == 0 {
		candidate.Breaks = []string{"it is declared to be breaking"}
	}
	if c.record.legacy { // its record has no counts
		v, err := c.head.version(ctx, c.head.entryOf(c.head.latest()))
		if candidate.Rows = v.Rows; err != nil {
			return nil, true, err
		}
	}
	candidate.ToLonLat = candidate.Data.ToLonLat()
	failures, err = gates.Check(ctx, rules, candidate)
	return failures, true, err
}

// planned returns the version that a plan would make. The caller closes it.
func (p *publication) planned(h *head, plan *plan) *Contents {
	return &Contents{
		Version: plan.version.Number, record: plan.record(), head: h, fresh: plan.fresh,
		previous: plan.previous, breaking: plan.version.Breaking, reading: &reading{Engine: p.Engine},
	}
}

// passGates refuses a version that is bound for the default branch and breaks a rule.
func (p *publication) passGates(ctx context.Context, next *Contents, plan *plan) error {
	if !p.public() {
		return nil
	}
	if p.opts.SkipGates {
		rules, err := p.config.Gates(p.id)
		if plan.version.SkippedGates = err != nil || !rules.Empty(); plan.version.SkippedGates {
			p.warnOnce("the gates of %s were skipped, and %s records that", p.id, plan.version.Number)
		}
		plan.notes.SkippedGates = plan.version.SkippedGates
		return nil
	}
	failures, _, err := next.Check(ctx)
	if err == nil && len(failures) > 0 {
		err = &gates.Refusal{Subject: string(p.id) + " " + plan.version.Number, Failures: failures}
	}
	return err
}

// countFeatures adds to the notes what became of the features, if the collection has a
// key. A version is worth more than its counts, so a failure here only leaves them out.
func (p *publication) countFeatures(ctx context.Context, next *Contents, plan *plan) error {
	key, err := p.config.Key(p.id)
	if err != nil || key == nil || plan.previous == nil || plan.base.legacy {
		return err
	}
	if !p.isHere(ctx, next.head, plan.base, next.record) {
		p.warnOnce("the notes of %s have no feature counts, because the data of %s is not in this catalog", plan.version.Number, plan.previous.Number)
		return nil
	}
	found, err := featurediff.Compare(ctx, next.reading.rowsOf(next.head, plan.base, nil), next.Rows(), featurediff.Options{Key: key})
	if err == nil {
		plan.notes.Features = &found.Features
	} else if ctx.Err() == nil {
		p.warnOnce("the notes of %s have no feature counts: %v", plan.version.Number, err)
	}
	return ctx.Err()
}
