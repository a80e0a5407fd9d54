package tables

import (
	"context"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
)

// Memory is a catalog of one table whose commits are not stored, so that several can be
// made and then imported as one.
type Memory struct {
	Catalog // This is the one that it stands in for.
	Table   *Table
}

// Load implements Catalog.
func (m *Memory) Load(context.Context, backend.CollectionID) (*Table, error) { return m.Table, nil }

// Commit implements Catalog.
func (m *Memory) Commit(_ context.Context, base *Table, _ string, updates []table.Update) (*Table, error) {
	metadata, err := table.UpdateTableMetadata(base.Metadata, updates, "")
	if err != nil {
		return nil, fault.Errorf(ErrNotCommitted, "update the metadata of %s: %w", base.ID, err)
	}
	m.Table = &Table{ID: base.ID, Metadata: metadata, MetadataLocation: base.MetadataLocation, Files: base.Files}
	return m.Table, nil
}
