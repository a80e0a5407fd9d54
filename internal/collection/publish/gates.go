package publish

import (
	"context"
	"errors"

	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/review/gates"
)

// This file runs the gates on each version that is about to become public.

// passGates refuses a version that is bound for the default branch and breaks a rule.
func (p *Plan) passGates(ctx context.Context) error {
	kind, _ := p.ws.Tables.Describe()
	served := kind == "rest" // the server may have gates of its own
	if !p.ws.Public() || (p.job.Rules.Gates.Empty() && !served) {
		return nil
	}
	if !p.Options.SkipGates {
		rules := p.job.Rules
		rules.Key = p.job.key()
		return p.next.Pass(ctx, rules)
	}
	p.version.SkippedGates, p.notes.SkippedGates = true, true
	p.job.Notef("the gates of %s were skipped, and %s records that", p.job.ID, p.version.Number)
	return nil
}

// PassStored runs the gates on a version that was made elsewhere, or under other rules, and is
// about to become public. It passes one whose publisher skipped them.
func PassStored(ctx context.Context, ws *workspace.Workspace, h *state.Head, entry ledger.Entry,
	rules contents.Rules,
) error {
	if rules.Gates.Empty() || h.SkippedGates(h.Snapshots[entry.Snapshot]) {
		return nil
	}
	v, err := contents.Of(ctx, ws, h, entry)
	if err != nil {
		return err
	}
	defer v.Close()
	return v.Pass(ctx, rules)
}

// PassReinstated runs the gates on the versions that are live in a head's next ledger, and that
// reached the remote only because they were withdrawn. Any other has passed the gates of its day.
func PassReinstated(ctx context.Context, ws *workspace.Workspace, h *state.Head, next ledger.Ledger) error {
	for _, entry := range next {
		if entry.State != ledger.Live || !h.Marks.Has(ledger.FailGates, entry.Snapshot) {
			continue
		}
		rules, err := contents.RulesOf(ws.Config, h.ID)
		if err != nil {
			return err
		}
		err = PassStored(ctx, ws, h, entry, rules)
		if refusal, failed := errors.AsType[*gates.Refusal](err); failed {
			first := refusal.Failures[0]
			return fault.Errorf(gates.ErrFailed, "that would reinstate %s %s, which has never passed the gates (%s: %s); "+
				"publish mended data instead", h.ID, entry.Version, first.Rule, first.Message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
