package replicate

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
	"portolan/internal/collection/contents"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/retain"
	"portolan/internal/collection/state"
)

// rebase makes the changes that never reached the remote again, on top of its history.
type rebase struct {
	// jobs, if it is not nil, has the publishes that have just lost their numbers. No other
	// change is then made again, because nobody has asked for that.
	jobs []*publish.Job

	rules     contents.Rules
	behavior  backend.Behavior
	skipGates bool
	allow     []backend.Guard

	// Each attempt sets these afresh.
	moved      map[int64]int64 // the snapshots of renumbered versions, and their new ones
	renumbered []backend.Renumbering
	unmade     map[int64]bool // the snapshots of versions that had nothing left to change
	passed     map[int64]bool // those of withdrawn versions that were refused, and are left out
	redone     map[*publish.Job]*publish.Job
	refusal    error // why a publish cannot follow the remote's version, and was dropped
}

const settleAdvice = "add --behavior force to take this catalog's side, or --behavior drop to take the remote's"

var errNotOnlyOurs = errors.New("the catalog has other changes that the remote lacks")

func (r *rebase) reset() {
	r.moved, r.redone = map[int64]int64{}, map[*publish.Job]*publish.Job{}
	r.unmade, r.passed = map[int64]bool{}, map[int64]bool{}
	r.renumbered, r.refusal = nil, nil
}

func (r *rebase) moves() map[int64]int64 {
	if r == nil {
		return nil
	}
	return r.moved
}

// check refuses a rebase that would lose something of this catalog's.
func (r *rebase) check(ctx context.Context, ours, theirs *state.Head) error {
	if r.jobs != nil && len(ours.RollbacksBeyond(theirs.Rollbacks)) > 0 {
		return errNotOnlyOurs
	}
	if _, err := r.ownVersions(ours, theirs); err != nil {
		return err
	}
	_, err := r.purges(ctx, ours, theirs)
	return err
}

// replay brings a draft that has the remote's history up to date with ours's own changes.
func (r *rebase) replay(ctx context.Context, d *draft, ours *state.Head) error {
	r.reset()
	theirs := d.head
	own, err := r.ownVersions(ours, theirs)
	if err != nil {
		return err
	}
	if err := r.keepHeld(ctx, d, ours); err != nil {
		return err
	}
	purges, err := r.purges(ctx, ours, theirs)
	if err != nil {
		return err
	}
	if len(purges) > 0 {
		d.head, err = retain.CommitPurges(ctx, d.Workspace, d.head, purges, "")
	}
	if err != nil {
		return err
	}
	if err := r.repeatRollback(ctx, d, ours, theirs); err != nil {
		return err
	}
	for _, entry := range own {
		if err := r.redo(ctx, d, ours, theirs, entry); err != nil {
			return err
		}
	}
	if err := r.noteTainted(ctx, d, ours); err != nil {
		return err
	}
	// The purges are erased again afterwards, since the remote's versions have come with their files.
	isDone := func(m ledger.Mark) bool { return isPurge(m) || m.Action == ledger.Erase }
	marks := slices.DeleteFunc(ours.Marks.Beyond(theirs.Marks), isDone)
	return r.repeatMarks(ctx, d, marks)
}

// noteTainted tells a draft of the versions that were not made again and have a purged file, so
// that no engine's branch keeps that file. It may be stored under a key that the purge never knew.
func (r *rebase) noteTainted(ctx context.Context, d *draft, ours *state.Head) error {
	d.tainted = map[int64]string{}
	files := d.head.Marks.PurgedFiles()
	for _, entry := range ours.Ledger.Kept() {
		if len(files) == 0 || d.head.Snapshots[entry.Snapshot] != nil {
			continue
		}
		assets, err := ours.Assets(ctx, ours.Snapshots[entry.Snapshot])
		if err != nil {
			return err
		}
		remade, err := d.head.Assets(ctx, d.head.Snapshots[r.moved[entry.Snapshot]])
		if err != nil {
			return err
		}
		names, reason := retain.Tainted(assets, files)
		if allowed, _ := retain.Tainted(remade, files); len(names) > len(allowed) {
			d.tainted[entry.Snapshot] = reason
		}
	}
	return nil
}

func isPurge(m ledger.Mark) bool { return m.Action == ledger.Purge }

// repeatMarks makes marks again, on the versions that theirs have become. What was said against a
// version that was not made again must not fall on the one that stands in its place.
func (r *rebase) repeatMarks(ctx context.Context, d *draft, marks ledger.Marks) error {
	marks = slices.DeleteFunc(marks, func(m ledger.Mark) bool {
		return r.passed[m.Snapshot] || (r.unmade[m.Snapshot] && m.Action != ledger.Hold && m.Action != ledger.Release)
	})
	if len(marks) == 0 {
		return nil
	}
	for i, mark := range marks {
		marks[i].Snapshot = cmp.Or(r.moved[mark.Snapshot], mark.Snapshot)
	}
	return d.commit(ctx, d.head.Marked(marks...))
}

// ownVersions returns the kept versions that the remote lacks, oldest first.
func (r *rebase) ownVersions(ours, theirs *state.Head) (own ledger.Ledger, err error) {
	shared, line := theirs.Ledger.BySnapshot(), ours.Ledger.Line(ours.CurrentID()).BySnapshot()
	for _, entry := range ours.Ledger.Kept() {
		_, inLine := line[entry.Snapshot]
		switch {
		case shared[entry.Snapshot].Version != "":
		case r.jobs != nil && r.jobOf(entry) == nil:
			return nil, errNotOnlyOurs
		case inLine:
			own = append(own, entry)
		case !r.behavior.Settles():
			return nil, fault.Errorf(backend.ErrConflict, "%s %s never reached the remote and was rolled back, so it has no "+
				"place after the remote's versions; add --behavior force or --behavior drop to let it go",
				ours.ID, entry.Version)
		}
	}
	return own, nil
}

func (r *rebase) jobOf(entry ledger.Entry) *publish.Job {
	for _, job := range r.jobs {
		if job.Result.SnapshotID == entry.Snapshot {
			return job
		}
	}
	return nil
}

// isHeldOnlyHere reports whether a version has a hold that the remote does not know of.
func isHeldOnlyHere(entry ledger.Entry, ours, theirs *state.Head) bool {
	return entry.Held && ours.Marks.Beyond(theirs.Marks).Has(ledger.Hold, entry.Snapshot)
}

// keepHeld brings back the versions that the remote has pruned without knowing of their holds.
// One that has a file which the remote has since purged is purged too.
func (r *rebase) keepHeld(ctx context.Context, d *draft, ours *state.Head) error {
	history, mine := d.head.History, ours.Ledger.BySnapshot()
	history.Ledger = slices.Clone(history.Ledger)
	purgedThere := d.head.Marks.Beyond(ours.Marks).PurgedFiles()
	var snapshots []*table.Snapshot
	var purges ledger.Marks
	for i, entry := range history.Ledger {
		own := mine[entry.Snapshot]
		if entry.State != ledger.Pruned || !isHeldOnlyHere(own, ours, d.head) {
			continue
		}
		assets, err := ours.Assets(ctx, ours.Snapshots[own.Snapshot])
		if err != nil {
			return err
		}
		if names, reason := retain.Tainted(assets, purgedThere); len(names) > 0 {
			d.Warnf("%s %s was held, but has a file that another catalog has purged", ours.ID, own.Version)
			purges = append(purges, ledger.Mark{Action: ledger.Purge, Snapshot: own.Snapshot, Reason: reason})
			continue
		}
		err = d.CheckPresent(ctx, ours, ours.Snapshots[own.Snapshot])
		if errors.Is(err, backend.ErrDamaged) && r.behavior == backend.Drop {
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
	err := d.edit(func(doc map[string]any) error {
		d.bring(doc, ours, snapshots)
		return nil
	})
	if err != nil {
		return err
	}
	return d.commit(ctx, history)
}

// purges returns the marks that make this catalog's purges again. If versions that only the
// remote keeps have the purged files, they must go too, which needs the behavior Force.
func (r *rebase) purges(ctx context.Context, ours, theirs *state.Head) (ledger.Marks, error) {
	marks := slices.DeleteFunc(ours.Marks.Beyond(theirs.Marks), func(m ledger.Mark) bool { return !isPurge(m) })
	if len(marks) == 0 {
		return nil, nil
	}
	files, known := marks.PurgedFiles(), ours.Ledger.BySnapshot()
	var sharers []string
	for _, entry := range theirs.Ledger.Kept() {
		if here := known[entry.Snapshot]; here.Kept() || here.State == ledger.Purged {
			continue
		}
		assets, err := theirs.Assets(ctx, theirs.Snapshots[entry.Snapshot])
		if err != nil {
			return nil, err
		}
		if names, reason := retain.Tainted(assets, files); len(names) > 0 {
			sharers = append(sharers, entry.Version)
			marks = append(marks, ledger.Mark{Action: ledger.Purge, Snapshot: entry.Snapshot, Reason: reason})
		}
	}
	if len(sharers) > 0 && r.behavior != backend.Force {
		return nil, fault.Errorf(backend.ErrConflict, "a purge of %s never reached the remote, whose other versions share "+
			"its files: %s; add --behavior force to purge those too", ours.ID, words.Few(sharers))
	}
	return marks, nil
}

// repeatRollback rolls the draft back to where this catalog was rolled back. If the remote has
// moved on in another way, that would withdraw what was not seen, and so is a conflict.
func (r *rebase) repeatRollback(ctx context.Context, d *draft, ours, theirs *state.Head) error {
	if len(ours.RollbacksBeyond(theirs.Rollbacks)) == 0 {
		return nil
	}
	target := newestShared(ours, d.head)
	if target.Snapshot == newestShared(d.head, ours).Snapshot {
		return nil
	}
	_, known := ours.Ledger.BySnapshot()[d.head.CurrentID()]
	movedOn := !known || len(theirs.RollbacksBeyond(ours.Rollbacks)) > 0
	snapshot := d.head.Snapshots[target.Snapshot]
	lost := target.Snapshot != 0 && snapshot == nil
	where := cmp.Or(target.Version, "before its first version")
	subject := fmt.Sprintf("this catalog rolled %s back to %s", ours.ID, where)
	switch {
	case (movedOn || lost) && r.behavior == backend.Drop:
		return nil
	case lost:
		return fault.Errorf(backend.ErrConflict,
			"%s, which the remote no longer has; add --behavior drop to do without the rollback", subject)
	case movedOn && r.behavior != backend.Force:
		return fault.Errorf(backend.ErrConflict, "%s, and the remote has since moved on to %s%s; %s", subject,
			cmp.Or(theirs.Number(), "no version"), basis.By(state.AuthorOf(theirs.Current)), settleAdvice)
	}

	by, err := d.Sign(ctx)
	if err != nil {
		return err
	}
	reason := ours.Ledger.BySnapshot()[newestShared(d.head, ours).Snapshot].Reason
	return d.commit(ctx, d.head.RolledBack(target, reason, by), d.head.MoveMain(snapshot)...)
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
