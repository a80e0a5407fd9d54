package replicate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/store"
)

// draft is a collection's next table, put together in memory so that it replaces the
// catalog's in one commit.
type draft struct {
	*workspace.Workspace // its commits go to memory
	memory               *tables.Memory
	head                 *state.Head
	// tainted gives the reason for each version that a rebase leaves behind with a purged file.
	tainted map[int64]string
}

// newDraft starts from a metadata document whose files are in the table's own store.
func newDraft(ws *workspace.Workspace, ours *state.Head, files store.Store, data []byte, dryRun bool) (*draft, error) {
	t := &tables.Table{ID: ours.ID, Files: files}
	if ours.Table != nil {
		t.MetadataLocation = ours.Table.MetadataLocation
	}
	d := &draft{memory: &tables.Memory{Catalog: ws.Tables, Table: t}}
	d.Workspace = ws.On(d.memory)
	if dryRun {
		d.Stage = &workspace.Stage{Rehearsal: true, Changed: map[backend.CollectionID]bool{}}
	}
	return d, d.parse(data)
}

func (d *draft) parse(data []byte) (err error) {
	t := *d.memory.Table
	t.Metadata, err = table.ParseMetadataBytes(data)
	if err != nil {
		return err
	}
	d.memory.Table = &t
	d.head, err = state.Of(t.ID, &t)
	return err
}

func (d *draft) commit(ctx context.Context, next state.History, updates ...table.Update) (err error) {
	d.head, err = d.Commit(ctx, d.head, next, "", updates...)
	return err
}

// edit changes the metadata as a document, for what Iceberg's updates cannot do.
func (d *draft) edit(change func(doc map[string]any) error) error {
	doc, err := tables.Document(d.head.Table.Metadata)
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

// bring adds snapshots of the catalog's own table to a draft's document, with their schemas.
func (d *draft) bring(doc map[string]any, ours *state.Head, snapshots []*table.Snapshot) {
	metadata := d.head.Table.Metadata
	schemas := slices.Clone(metadata.Schemas())
	all := slices.Clone(metadata.Snapshots())
	for _, s := range snapshots {
		schema, added := merge.FindSchema(schemas, ours.SchemaOf(s))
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

// keepEngineWork gives the draft what engines made in the catalog's own table, which no remote
// has: its Iceberg branches and tags, its properties and its layouts. moved maps the snapshots
// of renumbered versions to their new ones.
func (d *draft) keepEngineWork(ours *state.Head, moved map[int64]int64) error {
	if ours.Table == nil {
		return nil
	}
	refs, writes := d.engineRefs(ours, moved)
	if len(writes) > 0 && !ours.Fields.Agrees(d.head.Fields) {
		return fault.Errorf(backend.ErrConflict, "the remote and this catalog have each added a column to %s, and gave "+
			"the two one field ID, so the Iceberg refs %s would read wrongly; have the engine drop them",
			ours.ID, words.Few(slices.Sorted(maps.Keys(refs))))
	}
	return d.edit(func(doc map[string]any) error {
		properties := maps.Clone(d.head.Table.Metadata.Properties())
		for key, value := range ours.Table.Metadata.Properties() {
			if !state.OwnsProperty(key) {
				properties[key] = value
			}
		}
		doc["properties"] = properties

		all := maps.Collect(d.head.Table.Metadata.Refs())
		maps.Copy(all, refs)
		doc["refs"] = all
		if len(writes) > 0 {
			d.bring(doc, ours, writes)
		}
		return d.keepLayouts(doc, ours, len(writes) > 0)
	})
}

// engineRefs returns the refs that engines made, with the snapshots that only they need. One
// that rests on a purged version goes with it.
func (d *draft) engineRefs(ours *state.Head, moved map[int64]int64) (map[string]table.SnapshotRef, []*table.Snapshot) {
	refs, writes := ours.ForeignRefs(), map[int64]*table.Snapshot{}
	purged := d.head.Marks.Purged()
	maps.Copy(purged, d.tainted)
	for name, ref := range refs {
		line := ours.WritesUpTo(&ref.SnapshotID)
		ref.SnapshotID = cmp.Or(moved[ref.SnapshotID], ref.SnapshotID)
		if purged[ours.VersionBelow(ref.SnapshotID)] != "" || (len(line) == 0 && d.head.Snapshots[ref.SnapshotID] == nil) {
			delete(refs, name)
			continue
		}
		refs[name] = ref
		for _, s := range line {
			if d.head.Snapshots[s.SnapshotID] == nil {
				writes[s.SnapshotID] = s
			}
		}
	}
	return refs, slices.Collect(maps.Values(writes))
}

// keepLayouts keeps the partition spec and the sort order that an engine chose, as far as the
// draft's schema has their columns. needed says that snapshots depend on them.
func (d *draft) keepLayouts(doc map[string]any, ours *state.Head, needed bool) error {
	err := merge.AddLayouts(doc, d.head, ours)
	if _, clash := errors.AsType[merge.Clash](err); clash && !needed { // the remote's were chosen later
		return nil
	}
	if err != nil {
		return err
	}
	schema, metadata := d.head.Table.Metadata.CurrentSchema(), ours.Table.Metadata
	if spec := metadata.PartitionSpec(); spec.NumFields() > 0 && ours.SpecFits(schema) && !ours.OnlyPython() {
		doc["default-spec-id"] = metadata.DefaultPartitionSpec()
	}
	if !metadata.SortOrder().IsUnsorted() && ours.UnsortUnlessFits(schema) == nil {
		doc["default-sort-order-id"] = metadata.DefaultSortOrder()
	}
	return nil
}

// replace makes the draft the catalog's table, unless that is no longer ours.
func (d *draft) replace(ctx context.Context, ws *workspace.Workspace, ours *state.Head) error {
	fenced, err := fence.Apply(d.head.Table.Metadata) // an earlier release may have uploaded it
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
	if err := ws.Claim(ctx, ours, cmp.Or(ours.Table, d.head.Table)); err != nil {
		return err
	}
	base := cmp.Or(ours.Table, &tables.Table{ID: ours.ID, Shared: ours.Shared})
	if err := ws.Tables.Import(ctx, base, d.head.Table.Files, data); err != nil {
		return err
	}
	if ours.Table != nil && !ws.SharesFiles(ours.Table) { // what other refs need is for gc to find out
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
	maps.DeleteFunc(old, func(key string, _ mirror.Need) bool { return needed[key].Key != "" })
	store.DeleteAll(ctx, now.Table.Files, slices.Collect(maps.Keys(old)))
}
