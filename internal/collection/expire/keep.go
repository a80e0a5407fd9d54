package expire

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/sweep"
	"portolan/internal/collection/workspace"
)

// This file finds what must stay.

// visit is a state that has been kept under a rule.
type visit struct {
	file string
	rule Rule
	head bool
}

// KeepHead keeps a state that a ref has now, and as much of the table's history as a rule says.
// Under a policy, all of that must be readable.
func (p *Plan) KeepHead(ctx context.Context, s State, rule Rule) error {
	return p.judge(ctx, s, p.keepState(ctx, s, rule, p.reaches(s.File)))
}

// KeepPast keeps an earlier state, unless it has expired already. An engine may have deleted any of its files.
func (p *Plan) KeepPast(ctx context.Context, s State, rule Rule) error {
	return p.judge(ctx, s, p.keepState(ctx, s, Rule{Since: rule.Since}, false))
}

// judge decides whether a failure to read a state stops the sweep. It does under a policy, since the
// state may name a file of any table. Otherwise none of the engines' files is at stake.
func (p *Plan) judge(ctx context.Context, s State, err error) error {
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if !p.IsSet() && (!p.IsInWarehouse(s.File) || errors.Is(err, backend.ErrDamaged)) {
		p.ws.Warnf("%v", err)
		return nil
	}
	return Stopped(err)
}

func (p *Plan) keepState(ctx context.Context, s State, rule Rule, head bool) error {
	if !p.reaches(s.File) {
		rule = Rule{}
	}
	expired := p.Earlier[Folder(s.File)]
	this := visit{sweep.Name(s.File), rule, head}
	if p.visited[this] || (!head && expired.Has(s.File)) {
		return nil
	}
	p.visited[this] = true
	p.past[this.file] = p.past[this.file] || !head
	p.keep(s.File)
	d, of, err := p.open(ctx, s)
	if err != nil {
		return excuse(err, head)
	}
	p.note(d, of, true)

	tips, kept := d.tips(), d.kept(rule)
	lists := map[int64]string{}
	for _, snapshot := range d.Snapshots {
		list := of.locate(snapshot.List)
		lists[snapshot.ID] = list
		if !tips[snapshot.ID] && (!kept[snapshot.ID] || expired.Has(list)) {
			continue
		}
		err := p.walk(ctx, of, list, p.walked, p.keep)
		if excuse(err, head) != nil {
			return err
		}
	}
	for _, file := range slices.Concat(d.Statistics, d.PartitionStatistics) {
		// Statistics stay for as long as any state keeps their snapshot.
		p.statistics[of.locate(file.File)] = sweep.Name(lists[file.ID])
		if lists[file.ID] == "" {
			p.keep(of.locate(file.File))
		}
	}
	if head || (rule == Rule{} && p.reaches(s.File)) {
		return p.keepPrevious(ctx, d, of, rule)
	}
	return nil
}

// excuse passes over a missing file, unless a ref's head needs it.
func excuse(err error, head bool) error {
	if !head && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// keepPrevious keeps the files in a table's log of metadata that were current recently enough.
func (p *Plan) keepPrevious(ctx context.Context, d *Document, of *source, rule Rule) error {
	replaced := d.Updated
	for _, entry := range slices.Backward(d.Previous) {
		if !rule.covers(replaced) {
			break
		}
		if err := p.keepState(ctx, State{of.Name, of.locate(entry.File)}, Rule{Since: rule.Since}, false); err != nil {
			return err
		}
		replaced = entry.Time
	}
	return nil
}

// Replace says that no ref has a metadata file any longer, because snapshots were taken out of its
// tables just now. With no grace for its readers, it then goes too.
func (p *Plan) Replace(file string) {
	if p.sweep.Grace() == 0 && !p.past[sweep.Name(file)] {
		p.sweep.Release(file)
	}
}

// Needs returns the files of all the snapshots that the engines' tables list now, by their names in a sweep.
func Needs(ctx context.Context, ws *workspace.Workspace, catalog tables.Hosting) (map[string]bool, error) {
	keys, err := catalog.EnginesTables(ctx)
	if err != nil {
		return nil, err
	}
	s, err := sweep.New(ws.Config.Root, backend.CollectOptions{DryRun: true}, false)
	if err != nil {
		return nil, err
	}
	p := newPlan(ws, s, catalog.Warehouse(), nil)
	for file, key := range keys {
		if err := p.KeepPast(ctx, State{key.String(), file}, Rule{}); err != nil {
			return nil, err
		}
	}
	return p.needed, nil
}
