package upload

import (
	"context"
	"errors"
	"fmt"

	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/remote/reconcile"
	"portolan/internal/remote/store"
	"portolan/internal/review/gates"
)

// colleaguesRules returns the rules for the versions that the remote lacks. They are empty if no
// colleague has set a gate, because those versions have then passed all that they were meant to.
func (j *job) colleaguesRules(ctx context.Context) (none contents.Rules, err error) {
	var changes reconcile.GateChanges
	if j.DryRun { // A real run has just taken them in.
		changes, err = reconcile.With(j.remote).IncomingGates(ctx, j.id, j.Behavior)
	}
	if err != nil && !j.replaces(err) {
		return none, err
	}
	if len(changes) == 0 && !reconcile.With(j.remote).HasTakenGates() {
		return none, nil
	}
	return upstream.RulesAfter(j.ws, j.id, changes)
}

// passGates judges versions that are about to become public, if they were made under other rules.
// One that fails may go if it is withdrawn, and is marked so that no rollback makes it live.
func (j *job) passGates(ctx context.Context, h *state.Head, versions ledger.Ledger) error {
	if len(versions) == 0 || j.OnlyLook {
		return nil
	}
	rules, err := j.colleaguesRules(ctx)
	if err != nil {
		return err
	}
	var marks []ledger.Mark
	for _, entry := range versions {
		withdrawn := entry.State == ledger.Withdrawn
		if entry.Gates == rules.Fingerprint || (withdrawn && h.Marks.Has(ledger.FailGates, entry.Snapshot)) {
			continue
		}
		err := publish.PassStored(ctx, j.ws, h, entry, rules)
		switch {
		case err == nil:
		case !errors.Is(err, gates.ErrFailed):
			return err
		case withdrawn:
			marks = append(marks, ledger.Mark{Action: ledger.FailGates, Snapshot: entry.Snapshot})
		case j.SkipGates:
			marks = append(marks, ledger.Mark{Action: ledger.SkipGates, Snapshot: entry.Snapshot})
			j.ws.Warnf("the gates of %s were skipped, and %s records that", h.ID, entry.Version)
		default:
			return fmt.Errorf("%w\nanother catalog has set those gates; go back to before %s with 'portolan rollback', or "+
				"publish mended data and run 'portolan withdraw %s %[2]s', or upload it with 'portolan sync --skip-gates'",
				err, entry.Version, h.ID)
		}
	}
	if len(marks) == 0 || j.DryRun {
		return nil
	}
	_, err = j.ws.Commit(ctx, h, h.Marked(marks...), "Ran the remote's gates on "+string(h.ID))
	if err != nil {
		return err
	}
	if err := derive.Refresh(ctx, j.ws, h.ID); err != nil {
		return err
	}
	return store.ErrChanged // This makes the upload read the head again.
}
