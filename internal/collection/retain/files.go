package retain

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/expire"
	"portolan/internal/collection/state"
	"portolan/internal/collection/sweep"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
)

// This file finds the files that a prune frees, and deletes them.

// findFiles lists what only the pruned snapshots need, under any of its names.
func (p *Prune) findFiles(ctx context.Context, others []*tables.Table) error {
	h := p.head
	// Pruning is also the way to be rid of a damaged version.
	candidates, err := h.KnownNeeds(ctx, func(s int64) bool { return p.snapshots[s] })
	if err != nil {
		return err
	}
	nameOf := func(key string) string { return relocate.FirstName(h.Table.Files.Location(key)) }
	unneeded := map[string]bool{}
	for key := range candidates {
		unneeded[nameOf(key)] = true
	}

	seen, versions := map[int64]bool{}, h.Ledger.BySnapshot()
	for _, t := range append([]*tables.Table{h.Table}, others...) {
		// A pruned version goes from every ref, but an engine's snapshot only from this one.
		stays := func(s int64) bool { return !p.snapshots[s] || (t != h.Table && versions[s].Version == "") }
		unseen := func(s int64) bool { return !seen[s] && stays(s) }
		if err := state.EachNeed(ctx, t, unseen, func(at string) { delete(unneeded, relocate.FirstName(at)) }); err != nil {
			return err
		}
		for _, s := range t.Metadata.Snapshots() {
			seen[s.SnapshotID] = seen[s.SnapshotID] || !p.snapshots[s.SnapshotID]
		}
	}

	p.sizes, err = h.Table.Files.List(ctx, "")
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(p.sizes)) {
		if unneeded[nameOf(key)] {
			p.files = append(p.files, key)
			p.Result.BytesFreed += p.sizes[key]
		}
	}
	return nil
}

// spareUsedByEngines leaves for gc the files that an engine has added to a table of its own.
func (p *Prune) spareUsedByEngines(ctx context.Context, ws *workspace.Workspace) error {
	catalog, hasTables := ws.Tables.(tables.Hosting)
	if !hasTables {
		return nil
	}
	needs, err := expire.Needs(ctx, ws, catalog)
	if err != nil {
		return err
	}
	p.spare(func(at string) bool { return needs[sweep.Name(at)] })
	return nil
}

// spareUsedElsewhere leaves for gc the files that the other refs of a Nessie server use.
func (p *Prune) spareUsedElsewhere(ctx context.Context, ws *workspace.Workspace, t *tables.Table) error {
	used := map[string]bool{}
	err := ws.EachNeedElsewhere(ctx, t, func(at string) { used[relocate.FirstName(at)] = true })
	if err != nil {
		return err
	}
	p.spare(func(at string) bool { return used[relocate.FirstName(at)] })
	return nil
}

func (p *Prune) spare(isUsed func(location string) bool) {
	p.files = slices.DeleteFunc(p.files, func(key string) bool {
		spared := isUsed(p.head.Table.Files.Location(key))
		if spared {
			p.Result.BytesFreed -= p.sizes[key]
			p.spared++
		}
		return spared
	})
}

// DeleteFiles follows Commit. No later commit can want the files, because it takes files only
// from kept versions.
func (p *Prune) DeleteFiles(ctx context.Context) error {
	ctx, done := store.Linger(ctx)
	defer done()
	var first error
	for _, key := range p.files {
		err := ctx.Err()
		if err == nil {
			err = p.head.Table.Files.Delete(ctx, key)
		}
		if first == nil {
			first = err
		}
	}
	if first != nil {
		return fmt.Errorf("the versions are pruned, but not all their files could be deleted: %w; "+
			"'portolan gc' deletes the rest", first)
	}
	return nil
}
