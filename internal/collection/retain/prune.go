package retain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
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
	p.choose(ws, selected, others.Pins)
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

// choose takes those of the selected versions that no ref holds. pins names the commit graph's, by snapshot.
func (p *Prune) choose(ws *workspace.Workspace, selected []backend.Version, pins map[int64]string) {
	h := p.head
	holders := map[int64]string{}
	for name, ref := range h.ForeignRefs() {
		holders[ref.SnapshotID] = fmt.Sprintf("the Iceberg ref %q", name)
	}
	maps.Copy(holders, pins)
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
}

// addWrites adds the snapshots that engines wrote on top of a pruned version, which
// would keep its files. On one line of history that is only those that were released,
// and also those that a pruned version released. With branches an old commit may still
// be at any of them, and can be read until the version before it is pruned.
func (p *Prune) addWrites() {
	h := p.head
	writes := map[int64]bool{}
	for id, s := range h.Snapshots {
		if h.Shared != nil && p.snapshots[h.VersionBelow(id)] {
			writes[id] = true
		}
		if h.Shared != nil || !state.IsVersion(s) || s.ParentSnapshotID == nil {
			continue
		}
		if p.snapshots[id] || p.snapshots[h.VersionBelow(*s.ParentSnapshotID)] {
			for _, write := range h.WritesUpTo(s.ParentSnapshotID) {
				writes[write.SnapshotID] = true
			}
		}
	}
	for _, ref := range h.Table.Metadata.Refs() {
		for _, held := range h.WritesUpTo(&ref.SnapshotID) {
			delete(writes, held.SnapshotID)
		}
	}
	maps.Copy(p.snapshots, writes)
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
