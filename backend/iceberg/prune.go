package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
)

// pruning is what a prune of one head deletes.
type pruning struct {
	result    backend.PruneResult
	snapshots map[int64]bool
	files     []string
}

func (e *engine) Prune(ctx context.Context, id backend.CollectionID, opts backend.PruneOptions) (backend.PruneResult, error) {
	if err := e.checkRemote(ctx, id); err != nil {
		return backend.PruneResult{}, err
	}
	var plan *pruning
	var after *head
	err := e.replanning(ctx, id, e.loadExisting, func(h *head) (err error) {
		if err := e.checkNotOlder(ctx, h); err != nil {
			return err
		}
		after = h
		if plan, err = e.planPrune(ctx, h, opts); err != nil || opts.DryRun || len(plan.snapshots) == 0 {
			return err
		}
		var updates []table.Update
		for name, ref := range h.table.Metadata.Refs() {
			if plan.snapshots[ref.SnapshotID] {
				updates = append(updates, table.NewRemoveSnapshotRefUpdate(name))
			}
		}
		updates = append(updates, table.NewRemoveSnapshotsUpdate(slices.Sorted(maps.Keys(plan.snapshots)), false))
		b := h.books
		b.ledger = b.ledger.Without(plan.snapshots)
		after, err = e.commit(ctx, h, b, updates...)
		return err
	})
	if err != nil {
		return backend.PruneResult{}, err
	}
	if opts.DryRun {
		return plan.result, nil
	}
	// Files go only after the commit that drops them, and after the documents that
	// link to them. No later commit can want them: it takes files only from its head.
	current, hookErr := e.releaseByNumber(ctx, after, "")
	if hookErr == nil {
		hookErr = e.OnPostAdd(ctx, batchOf(id, current))
	}
	return plan.result, errors.Join(hookErr, plan.sweep(context.WithoutCancel(ctx), after))
}

func (p *pruning) sweep(ctx context.Context, h *head) (err error) {
	for _, key := range p.files {
		if failed := h.table.Files.Delete(ctx, key); failed != nil && err == nil {
			err = fmt.Errorf("the versions are pruned, but not all their files could be deleted: %w", failed)
		}
	}
	return err
}

func (e *engine) planPrune(ctx context.Context, h *head, opts backend.PruneOptions) (*pruning, error) {
	versions, err := h.versions(ctx)
	if err != nil {
		return nil, err
	}
	selected, err := opts.Select(versions, time.Now())
	if err != nil {
		return nil, err
	}
	pinned := h.foreignRefs()
	plan := &pruning{snapshots: map[int64]bool{}}
	for _, v := range selected {
		if name := pinned[v.SnapshotID]; name != "" {
			e.warnf("%s %s is kept, because the Iceberg ref %q points at it", h.id, v.Number, name)
			continue
		}
		plan.result.Pruned, plan.snapshots[v.SnapshotID] = append(plan.result.Pruned, v), true
	}
	if plan.result.Kept = len(versions) - len(plan.snapshots); len(plan.snapshots) == 0 {
		return plan, nil
	}
	needed, err := h.filesOf(ctx, func(s int64) bool { return !plan.snapshots[s] }, false)
	if err != nil {
		return nil, err
	}
	// Pruning is also the way to be rid of a damaged version.
	candidates, err := h.filesOf(ctx, func(s int64) bool { return plan.snapshots[s] }, true)
	if err != nil {
		return nil, err
	}
	sizes, err := h.table.Files.List(ctx, "")
	for _, key := range slices.Sorted(maps.Keys(candidates)) {
		if _, kept := needed[key]; !kept {
			plan.files, plan.result.BytesFreed = append(plan.files, key), plan.result.BytesFreed+sizes[key]
		}
	}
	return plan, err
}

// foreignRefs names a branch or a tag that an engine made, by snapshot.
func (h *head) foreignRefs() map[int64]string {
	refs := map[int64]string{}
	entries := h.ledger.BySnapshot()
	for name, ref := range h.table.Metadata.Refs() {
		if name != tagOf(entries[ref.SnapshotID].Version) {
			refs[ref.SnapshotID] = name
		}
	}
	return refs
}
