package publish

import (
	"context"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/banned"
	"portolan/internal/collection/state"
)

// This file has the guards that keep what was purged or withdrawn from coming back.

// changed returns the assets that the version adds or changes, without their side files.
func (p *Plan) changed() (assets []state.Asset) {
	for _, name := range p.made.Changes {
		a, _ := p.made.Assets.Find(name)
		if a.PartOf == "" {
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

func (p *Plan) bringsBackFeatures(ctx context.Context) (reasons []string, err error) {
	main, err := p.marked(ctx)
	if err != nil || len(main.Marks.Bans()) == 0 {
		return nil, err
	}
	changed, before := p.next.Glance(p.changed()), p.current.Glance(p.Base.Assets)
	returned, err := banned.FindFeatures(ctx, main.Marks, changed, before, p.job.key())
	for _, r := range returned {
		reasons = append(reasons, fmt.Sprintf("%s has the feature %s, which was purged from %s (%s); "+
			"take it out of the source", r.Asset, r.Feature, p.job.ID, r.Reason))
	}
	return reasons, err
}

func (p *Plan) bringsBackPurged(ctx context.Context) (reasons []string, err error) {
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

	returned, err := banned.Find(ctx, main.Marks, p.next.Glance(others), p.current.Rows())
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

func (p *Plan) bringsBackWithdrawn(ctx context.Context) ([]string, error) {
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
