package iceberg

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/fault"
	"portolan/internal/ledger"
)

func (e *engine) Rollback(ctx context.Context, id backend.CollectionID, version string, opts backend.RollbackOptions) (backend.Release, error) {
	var release backend.Release
	if err := opts.Validate(); err != nil {
		return release, err
	}
	if version == "" {
		return release, fault.Errorf(backend.ErrInvalid, "name the version of %s to roll back to", id)
	}
	if err := e.checkRemote(ctx, id); err != nil {
		return release, err
	}
	err := e.replanning(ctx, id, e.loadExisting, func(h *head) error {
		target, err := h.find(version)
		if err != nil {
			return err
		}
		snapshot := h.snapshots[target.Snapshot]
		if err := cmp.Or(e.checkNotOlder(ctx, h), h.checkPresent(ctx, snapshot)); err != nil {
			return err
		}
		if h.unreleased() {
			e.warnf("the rows that an engine wrote to %s are left behind in snapshot %d", id, h.table.Metadata.CurrentSnapshot().SnapshotID)
		}
		if snapshot != h.current || h.unreleased() {
			b := h.books
			b.ledger = b.ledger.MovedTo(target.Snapshot, opts.Reason)
			b.rollbacks = append(slices.Clone(b.rollbacks), ledger.Rollback{Version: target.Version, At: time.Now().UnixMilli()})
			// iceberg-go's own rollback goes only to ancestors, and leaves the schema.
			h, err = e.commit(ctx, h, b,
				table.NewSetCurrentSchemaUpdate(h.schemaOf(snapshot).ID), setRef(table.MainBranch, target.Snapshot, table.BranchRef))
			if err != nil {
				return err
			}
		}
		release, err = e.releaseByNumber(ctx, h, "")
		return err
	})
	if err != nil {
		return backend.Release{}, err
	}
	return release, e.OnPostAdd(ctx, batchOf(id, release))
}

// checkPresent keeps a version that has lost a file from becoming the current one.
func (h *head) checkPresent(ctx context.Context, s *table.Snapshot) error {
	r, err := h.record(ctx, s)
	if err != nil {
		return err
	}
	sizes, err := h.table.Files.List(ctx, "data")
	for _, a := range r.Assets {
		if err == nil && a.Stored != "" && sizes[a.Stored] != a.StoredSize {
			return h.damaged(s, a.Stored, errMissing)
		}
	}
	return err
}
