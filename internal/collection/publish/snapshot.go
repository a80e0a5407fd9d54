package publish

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/remote/store"
)

// snapshotWriter stores the files of a planned version, and returns the updates
// that make it a snapshot.
//
// It does not use an iceberg-go transaction, which takes wrong bounds from some
// footers, commits nothing for a version without rows, and replays on a conflict.
type snapshotWriter struct {
	*state.Head
	plan *Plan

	record   *state.Record
	schema   *iceberg.Schema
	widened  []int // the fields that have another type in another schema
	spec     iceberg.PartitionSpec
	snapshot table.Snapshot
	written  []string // the keys of the manifests and the record
}

func (w *snapshotWriter) write(ctx context.Context) ([]table.Update, error) {
	p := w.plan
	updates, err := w.chooseSchema()
	if err != nil {
		return nil, err
	}
	specUpdates := w.chooseSpec()
	binding := parquetfile.Bind(p.fields)
	if err := p.job.Files.Seal(ctx, p.inputs(), w.Table.Files, binding); err != nil {
		return nil, err
	}

	w.snapshot = table.Snapshot{
		SnapshotID:     state.NewSnapshotID(),
		SequenceNumber: w.Table.Metadata.LastSequenceNumber() + 1,
		TimestampMs:    w.NextTimestamp(),
	}
	if p.Writes != nil { // the engine's snapshots stay in the table's history
		w.snapshot.ParentSnapshotID = &p.Writes.Snapshot.SnapshotID
	} else if w.Current != nil {
		w.snapshot.ParentSnapshotID = &w.Current.SnapshotID
	}
	p.version.SnapshotID = w.snapshot.SnapshotID
	p.version.Created = time.UnixMilli(w.snapshot.TimestampMs).UTC()

	w.record = p.record()
	if err := w.writeManifests(ctx, binding); err != nil {
		return nil, err
	}
	keyed, err := w.withPrimaryKey(ctx)
	if err != nil {
		return nil, err
	}
	if keyed != nil {
		updates = w.useSchema(keyed)
	}
	w.snapshot.SchemaID = &w.schema.ID
	updates = append(updates, specUpdates...)
	data, err := w.record.Encode()
	if err != nil {
		return nil, err
	}
	if err := w.put(ctx, fmt.Sprintf(layout.Record, w.snapshot.SnapshotID), data, mediatype.JSON); err != nil {
		return nil, err
	}
	maps.Copy(w.snapshot.Summary.Properties, w.Summarize(p.version, w.record, p.notes, p.Options.Schema))
	terms, err := p.terms(ctx)
	if err != nil {
		return nil, err
	}
	w.snapshot.Summary.Properties[state.TermsKey] = terms.Encode()
	return append(updates, table.NewAddSnapshotUpdate(&w.snapshot), state.SetMain(w.snapshot.SnapshotID)), nil
}

func (w *snapshotWriter) put(ctx context.Context, key string, data []byte, contentType string) error {
	w.written = append(w.written, key)
	return store.Write(ctx, w.Table.Files, key, data, store.PutOptions{ContentType: contentType, Immutable: true})
}

func (w *snapshotWriter) chooseSchema() ([]table.Update, error) {
	schema, err := columns.ToIceberg(w.plan.fields)
	if err != nil {
		return nil, err
	}
	schemas := w.Table.Metadata.Schemas()
	if w.plan.Donor != nil {
		schemas = slices.Concat(schemas, w.plan.Donor.Head.Table.Metadata.Schemas())
	}
	for _, existing := range schemas {
		w.widened = append(w.widened, columns.Retyped(w.plan.fields, existing)...)
	}
	return w.useSchema(schema), nil
}

// useSchema reuses an equal schema or takes the next ID, as every catalog does.
func (w *snapshotWriter) useSchema(schema *iceberg.Schema) []table.Update {
	found, added := state.FindSchema(w.Table.Metadata.Schemas(), schema)
	w.schema = found
	if added {
		return []table.Update{table.NewAddSchemaUpdate(found), table.NewSetCurrentSchemaUpdate(lastAdded)}
	}
	return []table.Update{table.NewSetCurrentSchemaUpdate(found.ID)}
}

// lastAdded stands, in an update, for the ID of the schema or the spec that was added before it.
const lastAdded = -1

// chooseSpec finds the spec of files that are not partitioned. That also becomes the
// table's, in place of one that the Python tool chose or whose column is gone. One
// that an engine chose stays, for the files that engines write.
func (w *snapshotWriter) chooseSpec() (updates []table.Update) {
	spec, added := w.Unpartitioned()
	w.spec = spec
	id := spec.ID()
	if added {
		id = lastAdded
		updates = append(updates, table.NewAddPartitionSpecUpdate(&spec, false))
	}
	if w.plan.Base.Python || !w.SpecFits(w.schema) {
		updates = append(updates, table.NewSetDefaultSpecUpdate(id))
	}
	return append(updates, w.UnsortUnlessFits(w.schema)...)
}
