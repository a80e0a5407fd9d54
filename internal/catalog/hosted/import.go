package hosted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store"
)

// This file takes a remote's history into a catalog that accepts only updates. They are sent as one
// commit. Registering the document instead would not be conditional, and would lose the table's grants.

// Import implements tables.Catalog. The table must exist, as Draft leaves it.
func (s *service) Import(ctx context.Context, base *tables.Table, _ store.Store, document []byte) error {
	target, err := table.ParseMetadataBytes(document)
	if err != nil {
		return err
	}
	updates, err := updatesTo(base.Metadata, target)
	if err != nil {
		return fault.Errorf(backend.ErrUnsupported, "the remote's table of %s cannot be put into a %s catalog (%w); "+
			"clone it into a catalog of another kind", base.ID, s.kind, err)
	}
	_, err = s.Commit(ctx, base, "", slices.Concat(fence.Updates(base.Metadata), updates))
	if errors.Is(err, tables.ErrFixedLocation) {
		_, err = s.Commit(ctx, base, "", updates)
	}
	if errors.Is(err, tables.ErrRace) && s.isStill(ctx, base) {
		// No other writer has won, so another attempt would fare no better.
		return fault.Errorf(backend.ErrConflict, "the %s catalog sees a conflict in the remote's history of %s; "+
			"try again, or if it is 'portolan serve' run sync in its folder", s.kind, base.ID)
	}
	return err
}

func (s *service) isStill(ctx context.Context, base *tables.Table) bool {
	now, err := s.Load(ctx, base.ID)
	return err == nil && now != nil && now.MetadataLocation == base.MetadataLocation
}

// updatesTo returns the updates after which a table has the snapshots, refs and properties of target.
func updatesTo(base, target table.Metadata) ([]table.Update, error) {
	properties := propertyUpdates(base, target)
	// A snapshot that both have is left alone, though target may name a copy of its manifest list.
	// That copy is wanted only if nothing else differs, which is when the table is being repaired.
	stays := map[int64]bool{}
	var removed []int64
	for _, s := range base.Snapshots() {
		twin := target.SnapshotByID(s.SnapshotID)
		stays[s.SnapshotID] = twin != nil && (len(properties) > 0 || twin.ManifestList == s.ManifestList)
		if !stays[s.SnapshotID] {
			removed = append(removed, s.SnapshotID)
		}
	}

	var updates []table.Update
	refs := maps.Collect(target.Refs())
	for name, ref := range base.Refs() {
		next, kept := refs[name]
		if !kept || !stays[ref.SnapshotID] {
			updates = append(updates, table.NewRemoveSnapshotRefUpdate(name))
		} else if next.Equals(ref) {
			delete(refs, name)
		}
	}
	if len(removed) > 0 {
		updates = append(updates, table.NewRemoveSnapshotsUpdate(removed, false))
	}
	schemas := schemaIDs{known: base.Schemas()}
	snapshots := slices.DeleteFunc(target.Snapshots(), func(s table.Snapshot) bool { return stays[s.SnapshotID] })
	additions := snapshotUpdates(base, target, snapshots, &schemas)
	current := table.NewSetCurrentSchemaUpdate(schemas.of(target.CurrentSchema()))
	updates = slices.Concat(updates, schemas.added, []table.Update{current}, layoutUpdates(base, target), additions)
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		updates = append(updates, setRef(name, refs[name]))
	}
	updates = append(updates, properties...)
	return updates, checkLayouts(base, target, updates)
}

// propertyUpdates leaves the fence to Import, and a server's own properties to the server.
func propertyUpdates(before, after table.Metadata) (updates []table.Update) {
	base, target := before.Properties(), after.Properties()
	set := iceberg.Properties{}
	maps.Copy(set, target)
	maps.DeleteFunc(set, func(key, value string) bool {
		old, had := base[key]
		return (had && old == value) || fence.IsPath(key) || key == uuidProperty
	})
	if before.TableUUID() != after.TableUUID() {
		set[uuidProperty] = after.TableUUID().String()
	}
	var removed []string
	for key := range base {
		if _, kept := target[key]; !kept && strings.HasPrefix(key, tables.Name+".") {
			removed = append(removed, key)
		}
	}
	if len(set) > 0 {
		updates = append(updates, table.NewSetPropertiesUpdate(set))
	}
	if len(removed) > 0 {
		updates = append(updates, table.NewRemovePropertiesUpdate(removed))
	}
	return updates
}

// schemaIDs foresees the IDs that a catalog gives to schemas: that of an equal one, or else the next.
type schemaIDs struct {
	known []*iceberg.Schema
	added []table.Update
}

func (ids *schemaIDs) of(schema *iceberg.Schema) int {
	next := 0
	for _, other := range ids.known {
		if other.Equals(schema) {
			return other.ID
		}
		next = max(next, other.ID+1)
	}
	numbered := iceberg.NewSchemaWithIdentifiers(next, schema.IdentifierFieldIDs, schema.Fields()...)
	ids.known = append(ids.known, numbered)
	ids.added = append(ids.added, table.NewAddSchemaUpdate(numbered))
	return next
}

// snapshotUpdates adds snapshots of target. Their manifests keep their own sequence numbers, which
// decide the rows that a delete file applies to.
func snapshotUpdates(base, target table.Metadata, snapshots []table.Snapshot, ids *schemaIDs) (updates []table.Update) {
	slices.SortStableFunc(snapshots, func(a, b table.Snapshot) int {
		return cmp.Compare(a.SequenceNumber, b.SequenceNumber)
	})
	schemas := map[int]*iceberg.Schema{}
	for _, schema := range target.Schemas() {
		schemas[schema.ID] = schema
	}
	sequence, now := base.LastSequenceNumber(), max(time.Now().UnixMilli(), base.LastUpdatedMillis())
	for _, s := range snapshots {
		summary := *cmp.Or(s.Summary, &table.Summary{Operation: table.OpAppend})
		summary.Properties = iceberg.Properties{originalKey: fmt.Sprintf(originalFormat, s.SequenceNumber, s.TimestampMs)}
		if s.Summary != nil {
			maps.Copy(summary.Properties, s.Summary.Properties)
		}
		sequence = max(sequence+1, s.SequenceNumber)
		s.SequenceNumber, s.TimestampMs, s.Summary = sequence, now, &summary
		if s.SchemaID != nil && schemas[*s.SchemaID] != nil {
			s.SchemaID = new(ids.of(schemas[*s.SchemaID]))
		}
		updates = append(updates, table.NewAddSnapshotUpdate(&s))
	}
	return updates
}

func setRef(name string, ref table.SnapshotRef) table.Update {
	return table.NewSetSnapshotRefUpdate(name, ref.SnapshotID, ref.SnapshotRefType,
		*cmp.Or(ref.MaxRefAgeMs, new(int64)), *cmp.Or(ref.MaxSnapshotAgeMs, new(int64)),
		*cmp.Or(ref.MinSnapshotsToKeep, new(int)))
}

// layoutUpdates adds the partition specs that manifests may name. A sort order is only advice to
// writers, so the table keeps its own.
func layoutUpdates(base, target table.Metadata) (updates []table.Update) {
	for _, spec := range target.PartitionSpecs() {
		if base.PartitionSpecByID(spec.ID()) == nil {
			updates = append(updates, table.NewAddPartitionSpecUpdate(&spec, false))
		}
	}
	if base.DefaultPartitionSpec() != target.DefaultPartitionSpec() {
		updates = append(updates, table.NewSetDefaultSpecUpdate(target.DefaultPartitionSpec()))
	}
	if !base.SortOrder().IsUnsorted() && target.SortOrder().IsUnsorted() { // Its columns may be gone.
		updates = append(updates, table.NewAddSortOrderUpdate(new(table.UnsortedSortOrder)),
			table.NewSetDefaultSortOrderUpdate(table.UnsortedSortOrderID))
	}
	return updates
}

// checkLayouts tries the updates, because a catalog chooses the IDs of partition specs itself.
func checkLayouts(base, target table.Metadata, updates []table.Update) error {
	got, err := table.UpdateTableMetadata(base, updates, "")
	if err != nil {
		return err
	}
	for _, spec := range target.PartitionSpecs() {
		found := got.PartitionSpecByID(spec.ID())
		if found == nil || !found.CompatibleWith(&spec) {
			return fmt.Errorf("its partition spec %d would get another ID", spec.ID())
		}
	}
	return nil
}
