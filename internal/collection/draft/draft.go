// Package draft puts a collection's next table together in memory, so that it replaces the catalog's in one
// commit. That is how a catalog takes in another history without losing what engines and branches have.
package draft

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
)

// Draft is a workspace whose only table is in memory.
type Draft struct {
	*workspace.Workspace
	Head *state.Head
	// Tainted gives the reason for each version that a rebase leaves behind with a purged file.
	Tainted map[int64]string

	memory *tables.Memory
}

// New starts from a metadata document whose files are in the table's own store.
func New(ws *workspace.Workspace, ours *state.Head, files store.Store, data []byte, dryRun bool) (*Draft, error) {
	t := &tables.Table{ID: ours.ID, Files: files}
	if ours.Table != nil {
		t.MetadataLocation = ours.Table.MetadataLocation
	}
	d := &Draft{memory: &tables.Memory{Catalog: ws.Tables, Table: t}}
	d.Workspace = ws.On(d.memory)
	if dryRun {
		d.Stage = &workspace.Stage{Rehearsal: true, Changed: map[backend.CollectionID]bool{}}
	}
	return d, d.parse(data)
}

func (d *Draft) parse(data []byte) (err error) {
	t := *d.memory.Table
	t.Metadata, err = table.ParseMetadataBytes(data)
	if err != nil {
		return err
	}
	d.memory.Table = &t
	d.Head, err = state.Of(t.ID, &t)
	return err
}

// Advance commits updates to the draft, together with its next history.
func (d *Draft) Advance(ctx context.Context, next state.History, updates ...table.Update) (err error) {
	d.Head, err = d.Commit(ctx, d.Head, next, "", updates...)
	return err
}

// edit changes the metadata as a document, for what Iceberg's updates cannot do.
func (d *Draft) edit(change func(doc map[string]any) error) error {
	doc, err := tables.Document(d.Head.Table.Metadata)
	if err != nil {
		return err
	}
	if err := change(doc); err != nil {
		return err
	}
	data, err := json.Marshal(doc)
	if err != nil {
		return err
	}
	return d.parse(data)
}

// Bring adds snapshots of the catalog's own table to the draft, with their schemas.
func (d *Draft) Bring(ours *state.Head, snapshots []*table.Snapshot) error {
	return d.edit(func(doc map[string]any) error {
		d.bring(doc, ours, snapshots)
		return nil
	})
}

func (d *Draft) bring(doc map[string]any, ours *state.Head, snapshots []*table.Snapshot) {
	metadata := d.Head.Table.Metadata
	schemas := slices.Clone(metadata.Schemas())
	all := slices.Clone(metadata.Snapshots())
	for _, s := range snapshots {
		schema, added := state.FindSchema(schemas, ours.SchemaOf(s))
		if added {
			schemas = append(schemas, schema)
		}
		brought := *s
		brought.SchemaID = &schema.ID
		all = append(all, brought)
	}
	doc["schemas"], doc["snapshots"] = schemas, all
	doc["last-sequence-number"] = max(metadata.LastSequenceNumber(), ours.Table.Metadata.LastSequenceNumber())
	doc["last-column-id"] = max(metadata.LastColumnID(), ours.Table.Metadata.LastColumnID())
}

// Replace makes the draft the catalog's table, unless that is no longer ours.
func (d *Draft) Replace(ctx context.Context, ws *workspace.Workspace, ours *state.Head) error {
	fenced, err := fence.Apply(d.Head.Table.Metadata) // An earlier release may have uploaded it.
	if err != nil {
		return err
	}
	data, err := json.Marshal(fenced)
	if err != nil {
		return err
	}
	if err := ws.EnsureConfig(); err != nil {
		return err
	}
	if err := ws.Claim(ctx, ours, cmp.Or(ours.Table, d.Head.Table)); err != nil {
		return err
	}
	base := cmp.Or(ours.Table, &tables.Table{ID: ours.ID, Shared: ours.Shared})
	if err := ws.Tables.Import(ctx, base, d.Head.Table.Files, data); err != nil {
		return err
	}
	if ours.Table != nil && !ws.SharesFiles(ours.Table) { // What other refs need is for gc to find out.
		dropReplaced(ctx, ws, ours)
	}
	return nil
}

// dropReplaced deletes the files that only the head before an adoption needed. If it cannot
// tell which those are it deletes none, because a leftover costs only space.
func dropReplaced(ctx context.Context, ws *workspace.Workspace, before *state.Head) {
	now, err := ws.LoadIssued(ctx, before.ID)
	if err != nil {
		return
	}
	needed, err := now.Needs(ctx, state.All)
	if err != nil {
		return
	}
	old, err := before.KnownNeeds(ctx, state.All)
	if err != nil {
		return
	}
	maps.DeleteFunc(old, func(key string, _ relocate.Need) bool { return needed[key].Key != "" })
	store.DeleteAll(ctx, now.Table.Files, slices.Collect(maps.Keys(old)))
}
