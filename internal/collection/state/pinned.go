package state

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

const nameMappingProperty = "schema.name-mapping.default"

// PinnedMetadata returns the metadata of a table that has only one version's snapshot and schema.
// Some engines bind a filter to the current schema, whichever snapshot they read. The locations
// are those of the copy of the table that is meant.
func (h *Head) PinnedMetadata(s *table.Snapshot, location, manifestList string) ([]byte, error) {
	metadata := h.Table.Metadata
	schema := h.SchemaOf(s)
	specs := slices.Clone(metadata.PartitionSpecs())
	unpartitioned, added := h.Unpartitioned()
	if added {
		specs = append(specs, unpartitioned)
	}
	lastPartitionID := iceberg.PartitionDataIDStart - 1
	for _, spec := range specs {
		lastPartitionID = max(lastPartitionID, spec.LastAssignedFieldID())
	}
	properties := iceberg.Properties{GCProperty: "false"}
	mapping, mapped := metadata.Properties()[nameMappingProperty]
	if mapped {
		properties[nameMappingProperty] = mapping
	}
	snapshot := table.Snapshot{
		SnapshotID: s.SnapshotID, SequenceNumber: s.SequenceNumber, TimestampMs: s.TimestampMs,
		ManifestList: manifestList, SchemaID: &schema.ID, Summary: totalsOf(s),
	}
	return json.Marshal(map[string]any{
		"format-version":        metadata.Version(),
		"table-uuid":            metadata.TableUUID(),
		"location":              location,
		"last-sequence-number":  s.SequenceNumber,
		"last-updated-ms":       s.TimestampMs,
		"last-column-id":        schema.HighestFieldID(),
		"schemas":               []*iceberg.Schema{schema},
		"current-schema-id":     schema.ID,
		"partition-specs":       specs,
		"default-spec-id":       unpartitioned.ID(),
		"last-partition-id":     lastPartitionID,
		"sort-orders":           []table.SortOrder{table.UnsortedSortOrder},
		"default-sort-order-id": table.UnsortedSortOrderID,
		"properties":            properties,
		"snapshots":             []table.Snapshot{snapshot},
		"current-snapshot-id":   s.SnapshotID,
		"snapshot-log":          []table.SnapshotLogEntry{{SnapshotID: s.SnapshotID, TimestampMs: s.TimestampMs}},
		"refs": map[string]table.SnapshotRef{
			table.MainBranch: {SnapshotID: s.SnapshotID, SnapshotRefType: table.BranchRef},
			Tag(NumberOf(s)): {SnapshotID: s.SnapshotID, SnapshotRefType: table.TagRef},
		},
	})
}

// PinnedBasis stands for all that PinnedMetadata takes from the table, and not from the version.
func (h *Head) PinnedBasis() string {
	m := h.Table.Metadata
	return fmt.Sprint(m.Version(), m.TableUUID(), len(m.PartitionSpecs()), m.Properties()[nameMappingProperty])
}

// totalsOf returns the part of a version's summary that engines plan with.
func totalsOf(s *table.Snapshot) *table.Summary {
	totals := iceberg.Properties{versionKey: NumberOf(s)}
	for key, value := range Summary(s) {
		if strings.HasPrefix(key, "total-") {
			totals[key] = value
		}
	}
	return &table.Summary{Operation: s.Summary.Operation, Properties: totals}
}
