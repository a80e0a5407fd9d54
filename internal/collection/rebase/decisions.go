package rebase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/draft"
	"portolan/internal/collection/purge"
	"portolan/internal/collection/state"
)

// This file carries over what was decided about versions: holds, purges, rollbacks and other marks.

// noteTainted tells a draft of the versions that were not made again and have a purged file, so
// that no engine's branch keeps that file. It may be stored under a key that the purge never knew.
func (r *Rebase) noteTainted(ctx context.Context, d *draft.Draft, ours *state.Head) error {
	d.Tainted = map[int64]string{}
	files := d.Head.Marks.PurgedFiles()
	for _, entry := range ours.Ledger.Kept() {
		if len(files) == 0 || d.Head.Snapshots[entry.Snapshot] != nil {
			continue
		}
		assets, err := ours.Assets(ctx, ours.Snapshots[entry.Snapshot])
		if err != nil {
			return err
		}
		remade, err := d.Head.Assets(ctx, d.Head.Snapshots[r.Moved[entry.Snapshot]])
		if err != nil {
			return err
		}
		names, reason := purge.Tainted(assets, files)
		allowed, _ := purge.Tainted(remade, files)
		if len(names) > len(allowed) {
			d.Tainted[entry.Snapshot] = reason
		}
	}
	return nil
}

func isPurge(m ledger.Mark) bool { return m.Action == ledger.Purge }

// repeatMarks makes marks again, on the versions that theirs have become. What was said against a
// version that was not made again must not fall on the one that stands in its place.
func (r *Rebase) repeatMarks(ctx context.Context, d *draft.Draft, marks ledger.Marks) error {
	marks = slices.DeleteFunc(marks, func(m ledger.Mark) bool {
		return r.passed[m.Snapshot] || (r.unmade[m.Snapshot] && m.Action != ledger.Hold && m.Action != ledger.Release)
	})
	if len(marks) == 0 {
		return nil
	}
	for i, mark := range marks {
		marks[i].Snapshot = cmp.Or(r.Moved[mark.Snapshot], mark.Snapshot)
	}
	return d.Advance(ctx, d.Head.Marked(marks...))
}

// keepHeld brings back the versions that the remote has pruned without knowing of their holds.
// One that has a file which the remote has since purged is purged too.
func (r *Rebase) keepHeld(ctx context.Context, d *draft.Draft, ours *state.Head) error {
	history, mine := d.Head.History, ours.Ledger.BySnapshot()
	history.Ledger = slices.Clone(history.Ledger)
	purgedThere := d.Head.Marks.Beyond(ours.Marks).PurgedFiles()
	var snapshots []*table.Snapshot
	var purges ledger.Marks
	for i, entry := range history.Ledger {
		own := mine[entry.Snapshot]
		if entry.State != ledger.Pruned || !draft.IsHeldOnlyHere(own, ours, d.Head) {
			continue
		}
		assets, err := ours.Assets(ctx, ours.Snapshots[own.Snapshot])
		if err != nil {
			return err
		}
		names, reason := purge.Tainted(assets, purgedThere)
		if len(names) > 0 {
			d.Warnf("%s %s was held, but has a file that another catalog has purged", ours.ID, own.Version)
			purges = append(purges, ledger.Mark{Action: ledger.Purge, Snapshot: own.Snapshot, Reason: reason})
			continue
		}
		err = d.CheckPresent(ctx, ours, ours.Snapshots[own.Snapshot])
		if errors.Is(err, backend.ErrDamaged) && r.Behavior == backend.Drop {
			continue
		}
		if errors.Is(err, backend.ErrDamaged) {
			return fault.Errorf(backend.ErrConflict, "another catalog pruned %s %s, which is held here, and this catalog "+
				"does not have its data; add --behavior drop to let it go", ours.ID, own.Version)
		}
		if err != nil {
			return err
		}
		history.Ledger[i] = own
		snapshots = append(snapshots, ours.Snapshots[own.Snapshot])
	}
	if len(snapshots)+len(purges) == 0 {
		return nil
	}
	history.Marks = history.Marks.With(purges...)
	history.Ledger = history.Ledger.Purging(purges.Purged())
	if err := d.Bring(ours, snapshots); err != nil {
		return err
	}
	return d.Advance(ctx, history)
}

// purges returns the marks that make this catalog's purges again. If versions that only the
// remote keeps have the purged files, they must go too, which needs the behavior Force.
func (r *Rebase) purges(ctx context.Context, ours, theirs *state.Head) (ledger.Marks, error) {
	marks := slices.DeleteFunc(ours.Marks.Beyond(theirs.Marks), func(m ledger.Mark) bool { return !isPurge(m) })
	if len(marks) == 0 {
		return nil, nil
	}
	files, known := marks.PurgedFiles(), ours.Ledger.BySnapshot()
	var sharers []string
	for _, entry := range theirs.Ledger.Kept() {
		here := known[entry.Snapshot]
		if here.Kept() || here.State == ledger.Purged {
			continue
		}
		assets, err := theirs.Assets(ctx, theirs.Snapshots[entry.Snapshot])
		if err != nil {
			return nil, err
		}
		names, reason := purge.Tainted(assets, files)
		if len(names) > 0 {
			sharers = append(sharers, entry.Version)
			marks = append(marks, ledger.Mark{Action: ledger.Purge, Snapshot: entry.Snapshot, Reason: reason})
		}
	}
	if len(sharers) > 0 && r.Behavior != backend.Force {
		return nil, fault.Errorf(backend.ErrConflict, "a purge of %s never reached the remote, whose other versions share "+
			"its files: %s; add --behavior force to purge those too", ours.ID, words.Few(sharers))
	}
	return marks, nil
}

// repeatRollback rolls the draft back to where this catalog was rolled back. If the remote has
// moved on in another way, that would withdraw what was not seen, and so is a conflict.
func (r *Rebase) repeatRollback(ctx context.Context, d *draft.Draft, ours, theirs *state.Head) error {
	if len(ours.RollbacksBeyond(theirs.Rollbacks)) == 0 {
		return nil
	}
	target := newestShared(ours, d.Head)
	if target.Snapshot == newestShared(d.Head, ours).Snapshot {
		return nil
	}
	_, known := ours.Ledger.BySnapshot()[d.Head.CurrentID()]
	movedOn := !known || len(theirs.RollbacksBeyond(ours.Rollbacks)) > 0
	snapshot := d.Head.Snapshots[target.Snapshot]
	lost := target.Snapshot != 0 && snapshot == nil
	where := cmp.Or(target.Version, "before its first version")
	subject := fmt.Sprintf("this catalog rolled %s back to %s", ours.ID, where)
	switch {
	case (movedOn || lost) && r.Behavior == backend.Drop:
		return nil
	case lost:
		return fault.Errorf(backend.ErrConflict,
			"%s, which the remote no longer has; add --behavior drop to do without the rollback", subject)
	case movedOn && r.Behavior != backend.Force:
		return fault.Errorf(backend.ErrConflict, "%s, and the remote has since moved on to %s%s; %s", subject,
			cmp.Or(theirs.Number(), "no version"), basis.By(state.AuthorOf(theirs.Current)), settleAdvice)
	}

	by, err := d.Sign(ctx)
	if err != nil {
		return err
	}
	reason := ours.Ledger.BySnapshot()[newestShared(d.Head, ours).Snapshot].Reason
	return d.Advance(ctx, d.Head.RolledBack(target, reason, by), d.Head.MoveMain(snapshot)...)
}

// newestShared returns the newest version on a head's current line that another head knows,
// unless that has purged it. It is zero if there is none.
func newestShared(h, other *state.Head) ledger.Entry {
	known := other.Ledger.BySnapshot()
	for _, entry := range h.Ledger.Line(h.CurrentID()) {
		if e, shared := known[entry.Snapshot]; shared && e.State != ledger.Purged && entry.State != ledger.Purged {
			return entry
		}
	}
	return ledger.Entry{}
}
