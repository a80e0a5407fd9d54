package publish

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"

	"portolan/internal/collection/state"
)

// This file keeps the primary key that an engine's user has given a table, without which Flink
// cannot update or delete rows. Iceberg calls its columns the identifier fields, and requires
// that they have no nulls. All other columns of a version are optional.

// primaryKey returns the IDs of the table's key, or else of the key of the version that is taken in.
func (w *snapshotWriter) primaryKey() []int {
	own := w.Table.Metadata.CurrentSchema().IdentifierFieldIDs
	if len(own) > 0 || w.plan.Donor == nil {
		return own
	}
	theirs := w.plan.Donor.Head.Table.Metadata.CurrentSchema()
	for _, id := range theirs.IdentifierFieldIDs {
		// Another catalog may have given the same ID to another column.
		theirName, _ := theirs.FindColumnName(id)
		ourName, _ := w.Schema.FindColumnName(id)
		if ourName != theirName {
			return nil
		}
	}
	return theirs.IdentifierFieldIDs
}

// keepPrimaryKey gives the version's schema that key, if there is one and the rows allow it. It reads
// the version's manifests.
func (w *snapshotWriter) keepPrimaryKey(ctx context.Context) error {
	key := w.primaryKey()
	if len(key) == 0 {
		return nil
	}
	entries, err := w.AllEntries(ctx, w.Snapshot)
	if err != nil {
		return err
	}
	fields := w.Schema.Fields()
	for _, id := range key {
		at := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.ID == id })
		if at < 0 || mayHaveNulls(entries, id) {
			w.plan.job.Notef("the table of %s loses its primary key, because a column of it is gone or has nulls; "+
				"set the key again before an engine updates rows by it", w.plan.job.ID)
			return nil
		}
		fields[at].Required = true
	}
	w.Schema, _ = state.FindSchema(w.Table.Metadata.Schemas(), iceberg.NewSchemaWithIdentifiers(0, key, fields...))
	return nil
}

// mayHaveNulls is true also of a data file that lacks the column.
func mayHaveNulls(entries []iceberg.ManifestEntry, id int) bool {
	return slices.ContainsFunc(entries, func(e iceberg.ManifestEntry) bool {
		nulls, counted := e.DataFile().NullValueCounts()[id]
		return e.DataFile().ContentType() == iceberg.EntryContentData && (nulls > 0 || !counted)
	})
}
