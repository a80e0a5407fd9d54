// Package release turns what an engine wrote to a collection's table into a change, whose
// assets are the table's data files, less the rows that it has deleted.
package release

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/format/icebergschema"
	"portolan/internal/remote/store"
	"portolan/internal/review/rowset"
)

// Make gives a version to a head's unreleased writes, as job.Make does to any change.
func Make(ctx context.Context, ws *workspace.Workspace, job *publish.Job, h *state.Head) error {
	return with(ctx, ws, job, h, func(c *publish.Change) error {
		_, err := job.Make(ctx, ws, c)
		return err
	})
}

// Pass runs the gates on the version that a head's unreleased writes would make.
func Pass(ctx context.Context, ws *workspace.Workspace, h *state.Head, rules contents.Rules) error {
	job, err := publish.NewJob(ws, h.ID, backend.PublishOptions{DryRun: true})
	if err != nil {
		return err
	}
	defer job.Files.Tidy(ctx)
	return with(ctx, ws, job, h, func(c *publish.Change) error {
		return job.Preview(ctx, ws, c, func(next *contents.Version) error {
			next.Number = "with an engine's unreleased writes"
			return next.Pass(ctx, rules)
		})
	})
}

// with calls do with the change, whose files last as long as the call.
func with(ctx context.Context, ws *workspace.Workspace, job *publish.Job, h *state.Head,
	do func(*publish.Change) error,
) error {
	version := h.Table.Metadata.Version()
	if version != 2 {
		return fault.Errorf(backend.ErrUnsupported, "the table of %s is in Iceberg format %d, and a collection is in "+
			"format 2; have the engine set its format-version", h.ID, version)
	}
	start, err := ws.Start(ctx, h)
	if err != nil {
		return err
	}
	if start.Base.Python && !job.Options.Allows(backend.GuardDuplicate) {
		if err := refuseStaleRows(ctx, ws, start); err != nil {
			return err
		}
	}
	g := &gathering{
		Start: start, files: job.Files, increments: job.Increments(),
		table:  &engineTable{Table: h.Table, scratch: ws.Path(layout.Scratch), fetch: fetcher(ws, start)},
		writes: &publish.Writes{Snapshot: h.Table.Metadata.CurrentSnapshot()},
	}
	defer g.table.close()
	if err := g.readSchema(ctx, ws.Data(h)); err != nil {
		return err
	}
	if err := g.gather(ctx); err != nil {
		return err
	}

	c := &publish.Change{Start: start, Options: job.Options, Always: true, Model: g.table.fields, Writes: g.writes}
	c.Options.Removed = g.removed
	c.Selection, err = job.Files.Choose(ctx, ws, start, intake.Request{Options: c.Options, Ready: g.inputs})
	if err != nil {
		return err
	}
	return do(c)
}

// fetcher returns a function that downloads a data file of the last version, if the catalog has only
// metadata. It leaves an engine's files alone.
func fetcher(ws *workspace.Workspace, start workspace.Start) func(ctx context.Context, key string) error {
	stored := map[string]store.File{}
	for _, a := range start.Base.Assets {
		for _, f := range a.Files() {
			stored[f.Key] = f
		}
	}
	return func(ctx context.Context, key string) error {
		f, isStored := stored[key]
		if !isStored || !ws.Lazy() {
			return nil
		}
		return ws.Fetch(ctx, start.Head, f)
	}
}

// refuseStaleRows refuses a table of the Python tool that has more rows than its assets do.
func refuseStaleRows(ctx context.Context, ws *workspace.Workspace, start workspace.Start) error {
	h := start.Head
	current, err := contents.Of(ctx, ws, h, h.EntryOf(h.Current))
	if err != nil {
		return err
	}
	defer current.Close()
	if current.Unreadable() == nil && current.Record.Rows() == start.Previous.Rows {
		return nil
	}
	reason := fmt.Sprintf("the Python tool only appended to the table of %s, so it also has the rows of files that "+
		"were since replaced or removed; publish to it once before engines write", h.ID)
	return &backend.Refusal{Objections: []backend.Objection{{Guard: backend.GuardDuplicate, Reason: reason}}}
}

// readSchema gives the table's columns the geometry that its last version had. data has that version's files.
func (g *gathering) readSchema(ctx context.Context, data store.Store) error {
	h := g.Head
	g.table.fields = icebergschema.Fields(h.Table.Metadata.CurrentSchema().Fields())
	if h.Latest() == nil {
		return nil
	}
	g.was = icebergschema.Fields(h.SchemaOf(h.Latest()).Fields())
	columns.Inherit(g.table.fields, g.was, g.AfterFields)
	g.writes.Breaks = columns.Replaced(g.table.fields, g.was)

	// Only a stored file says what kind of edges the geometry has.
	for _, a := range g.Base.Assets {
		files := a.DataFiles()
		if a.Tabular && a.Stored != "" { // One without rows is no data file.
			files = []rowset.Piece{{File: rowset.File{Key: a.TableFile().Key, Size: a.TableFile().Size}}}
		}
		if len(files) > 0 && columns.Primary(g.Base.Shapes[a.Shape]) != nil {
			return g.table.learn(ctx, data, files[0].Key, files[0].Size, g.was)
		}
	}
	return nil
}

// dataFiles returns the files that have the table's rows, in the order of their paths.
func (g *gathering) dataFiles(ctx context.Context) ([]*dataFile, error) {
	entries, err := g.Head.AllEntries(ctx, g.writes.Snapshot)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		f := entry.DataFile()
		if !strings.EqualFold(string(f.FileFormat()), string(iceberg.ParquetFile)) {
			return nil, fault.Errorf(backend.ErrUnsupported,
				"the table of %s has the %s file %s, and only Parquet can be released; have the engine rewrite it",
				g.Head.ID, f.FileFormat(), path.Base(f.FilePath()))
		}
	}
	files, err := g.table.dataFiles(ctx, entries)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f *dataFile) bool { return f.live() == 0 && f.Count() > 0 })
	slices.SortStableFunc(files, func(a, b *dataFile) int { return cmp.Compare(a.FilePath(), b.FilePath()) })
	return files, nil
}
