package garbage

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/expire"
	"portolan/internal/collection/sweep"
	"portolan/internal/collection/workspace"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
)

// ownTables applies the setting retention to the engines' tables of a catalog without branches.
// There a snapshot expires by a commit to its table, as it does when an engine expires it.
type ownTables struct {
	ws      *workspace.Workspace
	sweep   *sweep.Sweep
	plan    *expire.Plan
	dryRun  bool
	catalog tables.Mindful // It is nil if the catalog is a service, which looks after such tables itself.
	dropped []tables.Dropped

	// These are the metadata files of its own commits, and those that they follow.
	written, replaced map[string]bool
}

func newOwnTables(ws *workspace.Workspace, s *sweep.Sweep, dryRun bool) (o *ownTables, err error) {
	o = &ownTables{ws: ws, sweep: s, dryRun: dryRun, written: map[string]bool{}, replaced: map[string]bool{}}
	o.catalog, _ = ws.Tables.(tables.Mindful)
	if o.catalog != nil {
		o.plan, err = expire.New(ws, s, o.catalog.Warehouse())
		return o, err
	}
	policy, err := ws.Config.Policy()
	if len(policy) > 0 {
		ws.Warnf("the setting retention applies only to a SQLite or PostgreSQL catalog, so engines' tables are left alone")
	}
	return o, err
}

// current returns the engines' tables and views as they are now.
func (o *ownTables) current(ctx context.Context) (map[graph.Key]*graph.Content, error) {
	entries, err := o.catalog.Entries(ctx, "")
	if err != nil {
		return nil, err
	}
	found := map[graph.Key]*graph.Content{}
	for _, entry := range entries {
		c := entry.Content
		if c.Metadata == "" {
			continue
		}
		if o.plan.IsSet() && !o.dryRun && !o.plan.IsInWarehouse(c.Metadata) {
			c, err = o.catalog.Content(ctx, entry.Key) // The catalog's folder may have moved.
		}
		if err != nil {
			return nil, expire.Stopped(err)
		}
		_, ours := tables.CollectionAt(entry.Key)
		if ours && c.Is(graph.Table) {
			o.plan.Spare(expire.Folder(c.Metadata))
		} else if c != nil {
			found[entry.Key] = c
		}
	}
	return found, nil
}

func (o *ownTables) list(ctx context.Context) error {
	if o.catalog == nil || !o.plan.IsSet() {
		return nil
	}
	if err := o.plan.CheckRefs(backend.DefaultBranch); err != nil {
		return err
	}
	current, err := o.current(ctx)
	if err != nil {
		return err
	}
	o.dropped, err = o.catalog.Dropped(ctx)
	if err != nil {
		return err
	}
	for _, c := range current {
		if err := o.plan.List(ctx, c.Metadata); err != nil {
			return err
		}
	}
	for _, d := range o.dropped {
		if err := o.plan.List(ctx, d.File); err != nil {
			return err
		}
	}
	return nil
}

// expire tells the sweep what is kept, and takes the other snapshots out of their tables.
func (o *ownTables) expire(ctx context.Context) error {
	if o.catalog == nil {
		return nil
	}
	rule := o.plan.Rule(backend.DefaultBranch)
	planned, err := o.current(ctx)
	if err != nil {
		return err
	}
	for key, c := range planned {
		if err := o.plan.KeepHead(ctx, expire.State{Name: key.String(), File: c.Metadata}, rule); err != nil {
			return err
		}
	}
	if err := o.settleDropped(ctx, rule); err != nil {
		return err
	}
	marks := o.plan.Conclude()
	if !o.plan.IsSet() {
		return nil
	}
	for key, c := range planned {
		expired := marks[expire.Folder(c.Metadata)]
		if len(expired) == 0 || !c.Is(graph.Table) {
			continue
		}
		if err := tables.Retry(ctx, key.String(), func() error { return o.commit(ctx, key, c, expired) }); err != nil {
			return expire.Stopped(err)
		}
	}
	return o.keepChanged(ctx, planned)
}

func (o *ownTables) settleDropped(ctx context.Context, rule expire.Rule) error {
	// They are read after the tables, so that one that is dropped just now is among either.
	dropped, err := o.catalog.Dropped(ctx)
	if err != nil {
		return err
	}
	var states []expire.State
	for _, d := range dropped {
		s := expire.State{Name: d.Name, File: d.File}
		states = append(states, s)
		if d.Time.Before(rule.Since) {
			continue
		}
		if err := o.plan.KeepPast(ctx, s, expire.Rule{}); err != nil {
			return err
		}
	}
	return o.plan.Settle(ctx, states)
}

// commit takes the expired snapshots out of a table, which an engine may have changed since it was planned.
func (o *ownTables) commit(ctx context.Context, key graph.Key, planned *graph.Content, expired expire.Marks) error {
	old := planned
	var err error
	if !o.dryRun {
		old, err = o.catalog.Content(ctx, key)
	}
	if err != nil || !old.Is(graph.Table) {
		return err
	}
	data, err := tables.OpenStore(o.ws.OpenStore).Read(ctx, old.Metadata)
	if err != nil {
		return err
	}
	data, err = expire.Without(data, expired, old.Metadata)
	if err != nil || data == nil {
		return err
	}
	o.replaced[old.Metadata] = true
	if o.dryRun {
		return nil
	}
	folder := expire.Folder(old.Metadata)
	files, err := o.ws.OpenStore(ctx, folder)
	if err != nil {
		return err
	}
	name, err := tables.WriteMetadata(ctx, files, old.Metadata, data)
	if err != nil {
		return err
	}
	next := &graph.Content{Type: graph.Table, Metadata: folder + "/" + name}
	err = o.catalog.Apply(ctx, []graph.Change{{Key: key, From: old, To: next}})
	if errors.Is(err, tables.ErrRace) {
		store.DeleteAll(ctx, files, []string{name})
	}
	o.written[next.Metadata] = err == nil && old.Metadata == planned.Metadata
	return err
}

// keepChanged keeps all that is listed by the tables that engines have changed, renamed or made meanwhile.
func (o *ownTables) keepChanged(ctx context.Context, planned map[graph.Key]*graph.Content) error {
	now, err := o.current(ctx)
	if err != nil {
		return err
	}
	for key, c := range now {
		if !o.dryRun {
			delete(o.replaced, c.Metadata)
		}
		if c.Equal(planned[key]) || o.written[c.Metadata] {
			continue
		}
		if err := o.plan.KeepPast(ctx, expire.State{Name: key.String(), File: c.Metadata}, expire.Rule{}); err != nil {
			return err
		}
	}
	o.plan.Conclude()
	for file := range o.replaced {
		o.plan.Replace(file)
	}
	return nil
}

// finish runs the sweep, and then forgets the dropped tables that have no files left.
func (o *ownTables) finish(ctx context.Context) (backend.CollectResult, error) {
	result, err := o.sweep.Finish(ctx)
	if o.catalog == nil {
		return result, err
	}
	result.Expired = o.plan.Tables()
	if err != nil || o.dryRun {
		return result, err
	}
	isFreed := o.plan.Tidy()
	for _, d := range o.dropped {
		if !isFreed(d.File) {
			continue
		}
		if err := o.catalog.Forget(ctx, d); err != nil {
			return result, err
		}
	}
	return result, nil
}
