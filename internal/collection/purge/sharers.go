package purge

import (
	"context"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// This file finds the versions, on any ref, that share files with those that are to be purged.

func (p *Plan) findSharers(ctx context.Context, ws *workspace.Workspace) error {
	only := p.opts.Assets
	signs, names := p.tracesOfPruned(ws), map[string]bool{}
	p.hashes = slices.Clone(signs)
	for _, v := range p.versions {
		inherited, err := p.inherited(ctx, v)
		if err != nil {
			return err
		}
		signs = append(signs, signsOf(inherited, only)...)
		if !p.named[v.Snapshot] {
			continue
		}
		signs = append(signs, v.signs(only)...)
		for _, a := range v.assets {
			names[a.MainName()] = true
		}
	}
	for _, name := range only {
		if !names[name] && len(names) > 0 && len(p.hashes) == 0 {
			return fault.Errorf(backend.ErrNotFound, "those versions of %s have no asset %q; the nearest that they have: %s",
				p.head.ID, name, words.Nearest(name, slices.Sorted(maps.Keys(names))))
		}
	}

	going := map[string]bool{}
	for _, sign := range signs {
		going[sign] = true
	}
	for _, v := range p.versions {
		if !p.named[v.Snapshot] && slices.ContainsFunc(v.signs(nil), func(sign string) bool { return going[sign] }) {
			p.Result.SharedWith = append(p.Result.SharedWith, v.Version)
		}
	}
	return nil
}

func (p *Plan) isNamedAndPruned(e ledger.Entry) bool {
	return p.named[e.Snapshot] && e.State == ledger.Pruned
}

// tracesOfPruned returns the hashes that the ledger remembers of named versions that are pruned.
func (p *Plan) tracesOfPruned(ws *workspace.Workspace) (hashes []string) {
	entries := p.head.Issued()
	for _, entry := range entries.BySnapshot() {
		if !p.isNamedAndPruned(entry) {
			continue
		}
		if !entry.Files.Whole() {
			ws.Warnf("%s was pruned, and not all its files are known; look for other copies in %s",
				entry.Version, ws.Path(string(p.head.ID)))
		}
		if len(p.opts.Assets) == 0 {
			hashes = append(hashes, entry.Files.Hashes()...)
		}
		for _, name := range p.opts.Assets {
			hashes = append(hashes, traceOf(entries.Line(entry.Snapshot), name)...)
		}
	}
	return hashes
}

// traceOf returns an asset's hashes as the first version of a line had it, if a pruned one brought it.
func traceOf(line ledger.Ledger, name string) []string {
	for _, entry := range line {
		hashes, listed := entry.Files.Of(name)
		if listed || !entry.Files.Whole() {
			return hashes
		}
	}
	return nil
}

// inherited returns those of a kept version's assets that may be a named, pruned version's. The
// files of that live on in the next kept version, unless that changed them. A version pruned in
// between may have changed them too, which is assumed unless the purge names its assets.
func (p *Plan) inherited(ctx context.Context, v version) ([]state.Asset, error) {
	parent := v.head.Snapshots[v.Parent]
	if len(v.assets) == 0 || (parent != nil && v.head.EntryOf(parent).Kept()) {
		return nil, nil
	}
	between := v.head.Ledger.Line(v.Parent)
	kept := slices.IndexFunc(between, ledger.Entry.Kept)
	if kept >= 0 {
		between = between[:kept]
	}
	at := slices.IndexFunc(between, p.isNamedAndPruned)
	if at < 0 || (at > 0 && len(p.opts.Assets) == 0) {
		return nil, nil
	}
	about, err := v.head.Version(ctx, v.Entry)
	if err != nil {
		return nil, err
	}
	changes := slices.Sorted(slices.Values(about.Changes))
	return slices.DeleteFunc(slices.Clone(v.assets), func(a state.Asset) bool {
		changedBetween := slices.ContainsFunc(between[:at], func(e ledger.Entry) bool {
			_, listed := e.Files.Of(a.MainName())
			return listed
		})
		_, changed := slices.BinarySearch(changes, a.Name)
		return changedBetween || changed
	}), nil
}

// findDoomed lists the named versions' files, and those of their assets that no other version has.
func (p *Plan) findDoomed() {
	seen := map[string]bool{}
	for _, v := range p.versions {
		for _, a := range v.assets {
			own := a.Hashes()[0]
			seen[own] = seen[own] || !p.named[v.Snapshot]
		}
	}
	for _, v := range p.versions {
		if !p.named[v.Snapshot] {
			continue
		}
		for _, key := range v.data {
			p.files = append(p.files, v.head.Table.Files.Location(key))
		}
		for _, a := range v.assets {
			wanted := len(p.opts.Assets) == 0 || slices.Contains(p.opts.Assets, a.MainName())
			if wanted && !seen[a.Hashes()[0]] && !layout.Generated(a.Name) {
				seen[a.Hashes()[0]] = true
				p.doomed = append(p.doomed, doomed{a, v})
				p.hashes = append(p.hashes, a.Hashes()...)
			}
		}
	}
	p.hashes = append(p.hashes, p.carriedByPruned()...)
	slices.Sort(p.hashes)
	p.hashes = slices.Compact(p.hashes)
}

// carriedByPruned returns the hashes of what named versions that are pruned had from the versions
// before them, unless a version that stays has it too.
func (p *Plan) carriedByPruned() (hashes []string) {
	issued := p.head.Issued()
	for _, entry := range issued.BySnapshot() {
		if p.isNamedAndPruned(entry) && len(p.opts.Assets) == 0 {
			hashes = append(hashes, issued.Line(entry.Snapshot).Leftovers()...)
		}
	}
	staying := map[string]bool{}
	for _, v := range p.versions {
		for _, sign := range signsOf(v.assets, nil) {
			staying[sign] = staying[sign] || !p.named[v.Snapshot]
		}
	}
	return slices.DeleteFunc(hashes, func(hash string) bool { return staying[hash] })
}
