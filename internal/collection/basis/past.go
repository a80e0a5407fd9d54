package basis

import (
	"context"

	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
)

// past is the line of versions that leads back from a head. Every asset of a change may have to be
// followed along it, so each version is read once, and only what differs is kept.
type past struct {
	head  *state.Head
	line  ledger.Ledger
	since map[int64]int // It has how much of the line versionsSince returns.

	steps  []map[string]string // Each has the fingerprints that differ from those of the version after it.
	oldest map[string]string   // These are all those of the last version that was read.
}

func (p *past) versionsSince(snapshot int64) ledger.Ledger {
	if _, known := p.since[snapshot]; !known {
		p.since[snapshot] = len(versionsSince(p.head, snapshot))
	}
	return p.line[:p.since[snapshot]]
}

// step returns the step to the version that is so far back. Those before it must have been asked for.
func (p *past) step(ctx context.Context, back int, entry ledger.Entry) (map[string]string, error) {
	if back < len(p.steps) {
		return p.steps[back], nil
	}
	assets, err := p.head.Assets(ctx, p.head.Snapshots[entry.Snapshot])
	if err != nil {
		return nil, err
	}
	all, step := fingerprints(assets), map[string]string{}
	for _, name := range state.ChangedKeys(p.oldest, all) {
		step[name] = all[name]
	}
	p.steps, p.oldest = append(p.steps, step), all
	return step, nil
}
