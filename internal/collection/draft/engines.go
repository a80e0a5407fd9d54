package draft

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/state"
)

// KeepEngineWork gives the draft what engines made in the catalog's own table, which no remote
// has: its Iceberg branches and tags, its properties and its layouts. moved maps the snapshots
// of renumbered versions to their new ones.
func (d *Draft) KeepEngineWork(ours *state.Head, moved map[int64]int64) error {
	if ours.Table == nil {
		return nil
	}
	refs, writes := d.engineRefs(ours, moved)
	if len(writes) > 0 && !ours.Fields.Agrees(d.Head.Fields) {
		return fault.Errorf(backend.ErrConflict, "the remote and this catalog have each added a column to %s, and gave "+
			"the two one field ID, so the Iceberg refs %s would read wrongly; have the engine drop them",
			ours.ID, words.Few(slices.Sorted(maps.Keys(refs))))
	}
	return d.edit(func(doc map[string]any) error {
		properties := maps.Clone(d.Head.Table.Metadata.Properties())
		for key, value := range ours.Table.Metadata.Properties() {
			if !state.OwnsProperty(key) {
				properties[key] = value
			}
		}
		doc["properties"] = properties

		all := maps.Collect(d.Head.Table.Metadata.Refs())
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
func (d *Draft) engineRefs(ours *state.Head, moved map[int64]int64) (map[string]table.SnapshotRef, []*table.Snapshot) {
	refs, writes := ours.ForeignRefs(), map[int64]*table.Snapshot{}
	purged := d.Head.Marks.Purged()
	maps.Copy(purged, d.Tainted)
	for name, ref := range refs {
		line := ours.WritesUpTo(&ref.SnapshotID)
		ref.SnapshotID = cmp.Or(moved[ref.SnapshotID], ref.SnapshotID)
		if purged[ours.VersionBelow(ref.SnapshotID)] != "" || (len(line) == 0 && d.Head.Snapshots[ref.SnapshotID] == nil) {
			delete(refs, name)
			continue
		}
		refs[name] = ref
		for _, s := range line {
			if d.Head.Snapshots[s.SnapshotID] == nil {
				writes[s.SnapshotID] = s
			}
		}
	}
	return refs, slices.Collect(maps.Values(writes))
}

// keepLayouts keeps the partition spec and the sort order that an engine chose, as far as the
// draft's schema has their columns. needed says that snapshots depend on them.
func (d *Draft) keepLayouts(doc map[string]any, ours *state.Head, needed bool) error {
	err := merge.AddLayouts(doc, d.Head, ours)
	// The remote's layouts were chosen later, and so they stand.
	_, clash := errors.AsType[merge.Clash](err)
	if clash && !needed {
		return nil
	}
	if err != nil {
		return err
	}
	schema, metadata := d.Head.Table.Metadata.CurrentSchema(), ours.Table.Metadata
	spec := metadata.PartitionSpec()
	if spec.NumFields() > 0 && ours.SpecFits(schema) && !ours.OnlyPython() {
		doc["default-spec-id"] = metadata.DefaultPartitionSpec()
	}
	if !metadata.SortOrder().IsUnsorted() && ours.UnsortUnlessFits(schema) == nil {
		doc["default-sort-order-id"] = metadata.DefaultSortOrder()
	}
	return nil
}
