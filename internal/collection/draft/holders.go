package draft

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// CheckHolders refuses a history that would take something from a branch or a tag.
func CheckHolders(ctx context.Context, ws *workspace.Workspace, ours, theirs *state.Head) error {
	others, err := ws.Others(ctx, ours)
	if err != nil {
		return err
	}
	tagged := map[int64]string{}
	for name, ref := range ours.ForeignRefs() {
		tagged[ref.SnapshotID] = fmt.Sprintf("the Iceberg ref %q", name)
	}
	there := theirs.Ledger.BySnapshot()
	for _, entry := range ours.Ledger.Kept() {
		pin := others.Pins[entry.Snapshot]
		if pin != "" && there[entry.Snapshot].Version == "" {
			return fault.Errorf(backend.ErrConflict,
				"%s %s must get another number, and %s holds it; delete or reset that", ours.ID, entry.Version, pin)
		}
		holder := cmp.Or(pin, tagged[entry.Snapshot])
		if holder != "" && there[entry.Snapshot].State == ledger.Pruned && !IsHeldOnlyHere(entry, ours, theirs) {
			return fault.Errorf(backend.ErrConflict, "another catalog pruned %s %s, which %s holds here; delete or reset "+
				"that, or keep the version with 'portolan hold %[1]s %[2]s' and 'portolan sync --rebase'",
				ours.ID, entry.Version, holder)
		}
	}
	if ours.Shared == nil || ours.Fields.Agrees(theirs.Fields) {
		return nil
	}
	for _, entry := range slices.Backward(ours.Shared.Issued.Kept()) {
		if entry.Branch != "" {
			return fault.Errorf(backend.ErrConflict, "the remote and the branch %s have each added a column to %s, and "+
				"gave the two one field ID; delete that branch and run 'portolan gc', then sync and publish on a new branch",
				entry.Branch, ours.ID)
		}
	}
	return nil
}

// IsHeldOnlyHere reports whether a version has a hold that the remote does not know of.
func IsHeldOnlyHere(entry ledger.Entry, ours, theirs *state.Head) bool {
	return entry.Held && ours.Marks.Beyond(theirs.Marks).Has(ledger.Hold, entry.Snapshot)
}
