package contents

import (
	"context"
	"os"

	"portolan/internal/format/columns"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// A version of an incremental asset keeps the rows that it added, and those that it removed, in small
// files of their own. This file compares two versions by those alone.

// bySteps returns nil if the versions in between do not have such files, or if those are not small.
func bySteps(ctx context.Context, from, to *Version, name string) (before, after []dataset.File, err error) {
	removed, added, found, err := stepsBetween(ctx, from, to, name)
	if err == nil && !found {
		added, removed, found, err = stepsBetween(ctx, to, from, name)
	}
	if err != nil || !found {
		return nil, nil, err
	}
	a, _ := to.Record.Assets.Find(name)
	set := to.Set(a)
	for _, piece := range removed {
		before = append(before, set.DataOf(piece))
	}
	for _, piece := range added {
		after = append(after, set.DataOf(piece))
	}
	before, after, err = cancel(ctx, before, after)
	if err != nil {
		return nil, nil, err
	}
	common := dataset.File{Asset: name, Rows: a.Rows, Fields: set.Fields, Identity: "what stays of " + name}
	for _, f := range after {
		common.Rows -= f.Live()
	}
	return append(before, common), append(after, common), nil
}

// stepsBetween goes back from the newer version until the asset has the rows of the older.
func stepsBetween(ctx context.Context, older, newer *Version, name string,
) (removed, added []rowset.Piece, found bool, err error) {
	goal, _ := older.Record.Assets.Find(name)
	h, record := newer.Head, newer.Record
	at, _ := record.Assets.Find(name)
	fields, budget, wanted := older.Record.Described(goal).Fields, at.Set.Size(), at.SHA256
	start, _ := h.Ledger.Find(newer.Number)
	line := h.Ledger.Line(start.Snapshot)
	end, _ := line.Find(older.Number)
	for _, entry := range line {
		if end.Version == "" || !entry.Kept() {
			break
		}
		if entry.Snapshot == end.Snapshot {
			return removed, added, wanted == goal.SHA256, nil
		}
		record, err = h.Record(ctx, h.Snapshots[entry.Snapshot])
		if err != nil {
			return nil, nil, false, err
		}
		at, _ = record.Assets.Find(name)
		if at.Set == nil || !columns.Same(fields, record.Described(at).Fields) {
			break
		}
		if at.SHA256 != wanted || wanted == goal.SHA256 {
			continue // This version has carried the asset over.
		}
		step := at.Set.Step
		if step == nil || (step.Removed == nil && step.GoneRows > 0) {
			break
		}
		if step.Removed != nil {
			removed = append(removed, *step.Removed)
			budget -= step.Removed.Size
		}
		if step.Added != nil {
			added = append(added, *step.Added)
			budget -= step.Added.Size
		}
		if budget < 0 {
			break
		}
		wanted = step.From
	}
	return nil, nil, false, nil
}

// cancel leaves out the rows that came and went again in between.
func cancel(ctx context.Context, before, after []dataset.File) (gone, come []dataset.File, _ error) {
	scratch, err := os.MkdirTemp("", "portolan-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(scratch)
	older, err := HashLive(ctx, before, scratch)
	if err != nil {
		return nil, nil, err
	}
	newer, err := HashLive(ctx, after, scratch)
	if err != nil {
		return nil, nil, err
	}
	d, err := rowset.Match(ctx, older, newer, scratch)
	if err != nil {
		return nil, nil, err
	}
	return d.Gone.Of(before), d.Added.Of(after), nil
}
