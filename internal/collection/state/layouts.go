package state

import (
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/manifests"
)

// This file looks up a table's schemas, partition specs and sort orders.

// FindSchema returns the one of schemas that equals s, or else a copy of s with an unused ID.
func FindSchema(schemas []*iceberg.Schema, s *iceberg.Schema) (_ *iceberg.Schema, added bool) {
	next := 0
	for _, existing := range schemas {
		if existing.Equals(s) {
			return existing, false
		}
		next = max(next, existing.ID+1)
	}
	return iceberg.NewSchemaWithIdentifiers(next, s.IdentifierFieldIDs, s.Fields()...), true
}

// SchemaOf returns the schema with which a snapshot was written.
func (h *Head) SchemaOf(s *table.Snapshot) *iceberg.Schema {
	for _, schema := range h.Table.Metadata.Schemas() {
		if s.SchemaID != nil && schema.ID == *s.SchemaID {
			return schema
		}
	}
	return h.Table.Metadata.CurrentSchema()
}

// Unpartitioned returns the spec of files that are not partitioned, which fits any schema. If the table has
// none, it returns one with an unused ID.
func (h *Head) Unpartitioned() (_ iceberg.PartitionSpec, added bool) {
	unused := 0
	for _, spec := range h.Table.Metadata.PartitionSpecs() {
		if spec.NumFields() == 0 {
			return spec, false
		}
		unused = max(unused, spec.ID()+1)
	}
	return iceberg.NewPartitionSpecID(unused), true
}

// SpecFits reports whether a schema has every column that the table is partitioned by.
func (h *Head) SpecFits(schema *iceberg.Schema) bool {
	return HasSources(schema, h.Table.Metadata.PartitionSpec())
}

// HasSources reports whether a schema has every column that a spec partitions by.
func HasSources(schema *iceberg.Schema, spec iceberg.PartitionSpec) bool {
	for _, f := range spec.Fields() {
		if _, found := schema.FindFieldByID(f.SourceID()); !found {
			return false
		}
	}
	return true
}

// UnsortUnlessFits drops an engine's sort order if it names a column that schema lacks.
func (h *Head) UnsortUnlessFits(schema *iceberg.Schema) []table.Update {
	order := h.Table.Metadata.SortOrder()
	if order.CheckCompatibility(schema) == nil {
		return nil
	}
	unsorted := table.NewAddSortOrderUpdate(new(table.UnsortedSortOrder))
	return []table.Update{unsorted, table.NewSetDefaultSortOrderUpdate(-1)}
}

// ManifestWriter returns a writer for a snapshot of the table that has a schema.
func (h *Head) ManifestWriter(s *table.Snapshot, schema *iceberg.Schema) *manifests.Writer {
	spec, _ := h.Unpartitioned()
	return &manifests.Writer{
		Files: h.Table.Files, Folder: fence.Folder(h.Table.Metadata), Format: h.Table.Metadata.Version(),
		Snapshot: s, Schema: schema, Spec: spec,
	}
}
