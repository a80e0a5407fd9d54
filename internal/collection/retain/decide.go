// Package retain decides what becomes of versions after they are published: it rolls back,
// withdraws, holds and prunes them. It works in the catalog alone, and leaves the remote to its callers.
package retain

import (
	"context"
	"fmt"
	"reflect"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// Rollback makes a kept version the current one, and returns the head afterwards.
func Rollback(ctx context.Context, ws *workspace.Workspace, h *state.Head, number, reason string) (*state.Head, error) {
	if err := ws.CheckWritable(ctx, h); err != nil {
		return nil, err
	}
	target, err := h.Find(number)
	if err != nil {
		return nil, err
	}
	snapshot := h.Snapshots[target.Snapshot]
	if err := ws.CheckPresent(ctx, h, snapshot); err != nil {
		return nil, err
	}
	if snapshot == h.Current && !h.Unreleased() {
		return h, nil
	}
	by, err := ws.Sign(ctx)
	if err != nil {
		return nil, err
	}
	history := h.RolledBack(target, reason, by)
	if err := publish.PassReinstated(ctx, ws, h, history.Ledger); err != nil {
		return nil, err
	}
	if h.Unreleased() {
		ws.Warnf("the rows that an engine wrote to %s are left behind in snapshot %d",
			h.ID, h.Table.Metadata.CurrentSnapshot().SnapshotID)
	}
	note := workspace.Note(fmt.Sprintf("Rolled back %s to %s", h.ID, target.Version), reason)
	return ws.Commit(ctx, h, history, note, h.MoveMain(snapshot)...)
}

// Withdraw marks a version, other than the current one, as not to be used. Like Hold and
// Retire, it returns the head afterwards, which is h if that was decided already.
func Withdraw(ctx context.Context, ws *workspace.Workspace, h *state.Head, number, reason string) (*state.Head, error) {
	entry, err := h.Find(number)
	if err != nil {
		return nil, err
	}
	if entry.Snapshot == h.CurrentID() {
		return nil, fault.Errorf(backend.ErrInvalid, "%s is the current version of %s; 'portolan rollback %[2]s VERSION "+
			"-m REASON' withdraws it, and says what to use instead", entry.Version, h.ID)
	}
	if h.Marks.Withdrawal(entry.Snapshot) == reason {
		return h, h.Frozen()
	}
	mark := ledger.Mark{Action: ledger.Withdraw, Snapshot: entry.Snapshot, Reason: reason}
	return commitMark(ctx, ws, h, mark, fmt.Sprintf("Withdrew %s %s", h.ID, entry.Version))
}

// Hold exempts a version from pruning, or ends that.
func Hold(ctx context.Context, ws *workspace.Workspace, h *state.Head, number string, held bool) (*state.Head, error) {
	entry, err := h.Find(number)
	if err != nil {
		return nil, err
	}
	if entry.Held == held {
		return h, h.Frozen()
	}
	action, verb := ledger.Hold, "Held"
	if !held {
		action, verb = ledger.Release, "Ended the hold on"
	}
	mark := ledger.Mark{Action: action, Snapshot: entry.Snapshot}
	return commitMark(ctx, ws, h, mark, fmt.Sprintf("%s %s %s", verb, h.ID, entry.Version))
}

// Retire deprecates a collection. A nil retirement undoes that.
func Retire(ctx context.Context, ws *workspace.Workspace, h *state.Head, r *backend.Retirement) (*state.Head, error) {
	if reflect.DeepEqual(r, h.Marks.Retirement()) {
		return h, h.Frozen()
	}
	if r == nil {
		return commitMark(ctx, ws, h, ledger.Mark{Action: ledger.Unretire}, "Took back the retirement of "+string(h.ID))
	}
	mark := ledger.Mark{Action: ledger.Retire, Reason: r.Reason, Successor: r.Successor}
	return commitMark(ctx, ws, h, mark, "Retired "+string(h.ID))
}

func commitMark(ctx context.Context, ws *workspace.Workspace, h *state.Head, m ledger.Mark, note string,
) (*state.Head, error) {
	if err := ws.CheckWritable(ctx, h); err != nil {
		return nil, err
	}
	return ws.Commit(ctx, h, h.Marked(m), workspace.Note(note, m.Reason))
}
