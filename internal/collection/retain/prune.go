package retain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/expire"
	"portolan/internal/collection/state"
	"portolan/internal/collection/sweep"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
)

// Prune is what a prune of one head deletes.
type Prune struct {
	Result backend.PruneResult

	head      *state.Head
	snapshots map[int64]bool
	files     []string // keys
	sizes     map[string]int64
	spared    int // how many files stay for other refs or tables
}

// PlanPrune works out a prune, and changes nothing.
func PlanPrune(ctx context.Context, ws *workspace.Workspace, h *state.Head, opts backend.PruneOptions) (*Prune, error) {
	if err := ws.CheckNotOlder(ctx, h); err != nil {
		return nil, err
	}
	versions, err := h.Versions(ctx)
	if err != nil {
		return nil, err
	}
	selected, err := opts.Select(versions, time.Now())
	if err != nil {
		return nil, err
	}
	p := &Prune{head: h, snapshots: map[int64]bool{}, Result: backend.PruneResult{Kept: len(versions)}}
	if len(selected) == 0 {
		return p, nil
	}
	others, err := ws.Others(ctx, h)
	if err != nil {
		return nil, err
	}

	holders := map[int64]string{}
	for name, ref := range h.ForeignRefs() {
		holders[ref.SnapshotID] = fmt.Sprintf("the Iceberg ref %q", name)
	}
	maps.Copy(holders, others.Pins)
	entries := h.Ledger.BySnapshot()
	for _, v := range selected {
		if !ws.Public() && entries[v.SnapshotID].Branch == "" { // a branch prunes only its pre-releases
			continue
		}
		if holder := holders[v.SnapshotID]; holder != "" {
			ws.Warnf("%s %s is kept, because %s points at it", h.ID, v.Number, holder)
			continue
		}
		p.Result.Pruned = append(p.Result.Pruned, v)
		p.Result.Kept--
		p.snapshots[v.SnapshotID] = true
	}
	if len(p.snapshots) == 0 {
		return p, nil
	}
	p.addWrites()
	if err := p.findFiles(ctx, others.Tables); err != nil {
		return nil, err
	}
	if err := p.spareUsedByEngines(ctx, ws); err != nil {
		return nil, err
	}
	return p, p.spareUsedElsewhere(ctx, ws, h.Table)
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

// addWrites adds the snapshots that engines wrote on top of a pruned version, which
// would keep its files. On one line of history that is only those that were released,
// and also those that a pruned version released. With branches an old commit may still
// be at any of them, and can be read until the version before it is pruned.
func (p *Prune) addWrites() {
	h := p.head
	held := map[int64]bool{}
	for _, ref := range h.Table.Metadata.Refs() {
		for _, s := range h.WritesUpTo(&ref.SnapshotID) {
			held[s.SnapshotID] = true
		}
	}
	versions := maps.Clone(p.snapshots)
	for id, s := range h.Snapshots {
		last := &id
		if state.IsVersion(s) {
			last = s.ParentSnapshotID
		} else if h.Shared == nil {
			continue
		}
		if last == nil {
			continue
		}
		if !versions[h.VersionBelow(*last)] && (h.Shared != nil || !versions[id]) {
			continue
		}
		for _, write := range h.WritesUpTo(last) {
			if !held[write.SnapshotID] {
				p.snapshots[write.SnapshotID] = true
			}
		}
	}
}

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

// Commit takes the versions out of the table, and returns the head afterwards.
func (p *Prune) Commit(ctx context.Context, ws *workspace.Workspace) (*state.Head, error) {
	h := p.head
	if len(p.snapshots) == 0 {
		return h, h.Frozen()
	}
	if err := ws.CheckSole(ctx, h.Table); err != nil {
		return nil, err
	}
	pruned, err := Pruned(ctx, h, p.snapshots)
	if err != nil {
		return nil, err
	}
	history := h.History
	history.Ledger = pruned
	note := fmt.Sprintf("Pruned %s of %s", words.Count(len(p.Result.Pruned), "version"), h.ID)
	next, err := ws.Commit(ctx, h, history, note, h.Remove(p.snapshots)...)
	if err != nil {
		return nil, err
	}
	// A ref may have been made since the plan. One that is made from now on lacks the versions.
	if err := p.spareUsedElsewhere(ctx, ws, next.Table); err != nil {
		ws.Warnf("the files are left for 'portolan gc': %v", err)
		p.files, p.Result.BytesFreed = nil, 0
	}
	if p.spared > 0 {
		ws.Warnf("other refs or tables still use %s of %s; 'portolan gc' deletes those once none does",
			words.Count(p.spared, "file"), h.ID)
	}
	return next, nil
}

// Pruned returns a head's ledger after the versions with some snapshots are pruned. Their entries
// keep the traces of their files.
func Pruned(ctx context.Context, h *state.Head, snapshots map[int64]bool) (ledger.Ledger, error) {
	pruned := h.Ledger.Without(snapshots)
	for i, entry := range h.Ledger {
		if !snapshots[entry.Snapshot] || !entry.Kept() {
			continue
		}
		r, err := h.Record(ctx, h.Snapshots[entry.Snapshot])
		if errors.Is(err, backend.ErrDamaged) { // nothing is then known of its files
			continue
		}
		if err != nil {
			return nil, err
		}
		pruned[i].Files = ledger.NewTraces(r.Touched())
	}
	return pruned, nil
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
