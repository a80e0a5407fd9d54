package hosted

import (
	"fmt"
	"maps"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
)

// This file gives back what a catalog has replaced in a history that it took in. Versions thus keep
// their times, and the remote's documents stay as they were published.

const (
	// originalKey is in the summary of a snapshot that was taken in. A catalog refuses a snapshot that
	// is older than the table, so it gets a new sequence number and time, and this keeps the true ones.
	originalKey    = tables.Name + ".original"
	originalFormat = "sequence-number=%d timestamp-ms=%d"

	// uuidProperty has the UUID of the remote's table, since a catalog chooses its own.
	uuidProperty = tables.Name + ".original-uuid"
)

// restored returns a table as it was before a catalog took it in.
func restored(stored table.Metadata) (table.Metadata, error) {
	metadata, err := WithOriginalSnapshots(stored)
	if err != nil || metadata.Properties()[uuidProperty] == "" {
		return metadata, err
	}
	return tables.Edit(metadata, func(doc map[string]any) {
		properties, _ := doc["properties"].(map[string]any)
		doc["table-uuid"] = properties[uuidProperty]
		delete(properties, uuidProperty)
	})
}

// WithOriginalSnapshots gives the snapshots that were taken in their true sequence numbers and times.
func WithOriginalSnapshots(metadata table.Metadata) (table.Metadata, error) {
	snapshots, changed := metadata.Snapshots(), false
	for i, s := range snapshots {
		if s.Summary == nil || s.Summary.Properties[originalKey] == "" {
			continue
		}
		_, err := fmt.Sscanf(s.Summary.Properties[originalKey], originalFormat, &s.SequenceNumber, &s.TimestampMs)
		if err != nil {
			return nil, fault.Errorf(backend.ErrUnsupported,
				"%s of snapshot %d is not as this release writes it; upgrade Portolan", originalKey, s.SnapshotID)
		}
		s.Summary = &table.Summary{Operation: s.Summary.Operation, Properties: maps.Clone(s.Summary.Properties)}
		delete(s.Summary.Properties, originalKey)
		snapshots[i], changed = s, true
	}
	if !changed {
		return metadata, nil
	}
	return tables.Edit(metadata, func(doc map[string]any) { doc["snapshots"] = snapshots })
}
