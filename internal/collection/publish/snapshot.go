package publish

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go/table"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/manifests"
	"portolan/internal/collection/state"
	"portolan/internal/format/icebergschema"
	"portolan/internal/format/parquetfile"
)

// snapshotWriter stores the files of a planned version, and returns the updates
// that make it a snapshot.
//
// It does not use an iceberg-go transaction, which takes wrong bounds from some
// footers, commits nothing for a version without rows, and replays on a conflict.
type snapshotWriter struct {
	*state.Head
	*manifests.Writer
	plan *Plan

	record  *state.Record // with the stored files of its fresh assets
	widened []int         // the fields that have another type in another schema
}

// newSnapshotWriter starts the snapshot of a plan whose fields have their IDs.
func newSnapshotWriter(h *state.Head, p *Plan) (*snapshotWriter, error) {
	schema, err := icebergschema.Of(p.fields)
	if err != nil {
		return nil, err
	}
	s := &table.Snapshot{SnapshotID: state.NewSnapshotID(), SequenceNumber: h.Table.Metadata.LastSequenceNumber() + 1}
	if p.Writes != nil { // The engine's snapshots stay in the table's history.
		s.ParentSnapshotID = &p.Writes.Snapshot.SnapshotID
	} else if h.Current != nil {
		s.ParentSnapshotID = &h.Current.SnapshotID
	}
	w := &snapshotWriter{Head: h, Writer: h.ManifestWriter(s, schema), plan: p}
	schemas := h.Table.Metadata.Schemas()
	w.Schema, _ = state.FindSchema(schemas, schema)
	if p.Donor != nil {
		schemas = slices.Concat(schemas, p.Donor.Head.Table.Metadata.Schemas())
	}
	for _, existing := range schemas {
		w.widened = append(w.widened, icebergschema.Retyped(p.fields, existing)...)
	}
	return w, nil
}

// write stores the data, the manifests and the record, in that order.
func (w *snapshotWriter) write(ctx context.Context) ([]table.Update, error) {
	p, s := w.plan, w.Snapshot
	binding := parquetfile.Bind(p.fields)
	if err := p.job.Files.Seal(ctx, p.inputs(), w.Files, binding); err != nil {
		return nil, err
	}
	s.TimestampMs = w.NextTimestamp()
	p.version.SnapshotID = s.SnapshotID
	p.version.Created = time.UnixMilli(s.TimestampMs).UTC()
	w.record = p.record()

	if err := w.writeManifests(ctx, binding); err != nil {
		return nil, err
	}
	if err := w.keepPrimaryKey(ctx); err != nil {
		return nil, err
	}
	if err := w.writeRecord(ctx); err != nil {
		return nil, err
	}
	s.SchemaID = &w.Schema.ID
	add := []table.Update{table.NewAddSnapshotUpdate(s), state.SetMain(s.SnapshotID)}
	return slices.Concat(w.schemaUpdates(), w.specUpdates(), add), nil
}

// writeRecord writes the version's record, and adds the version's own keys to the snapshot's summary.
func (w *snapshotWriter) writeRecord(ctx context.Context) error {
	p := w.plan
	data, err := w.record.Encode()
	if err != nil {
		return err
	}
	if err := w.Put(ctx, fmt.Sprintf(layout.Record, w.Snapshot.SnapshotID), data, mediatype.JSON); err != nil {
		return err
	}
	terms, err := p.terms(ctx)
	if err != nil {
		return err
	}
	summary := w.Snapshot.Summary.Properties
	maps.Copy(summary, w.Summarize(p.version, w.record, p.notes, p.Options.Schema))
	summary[state.TermsKey] = terms.Encode()
	return nil
}

// lastAdded stands, in an update, for the ID of the schema or the spec that was added before it.
const lastAdded = -1

// schemaUpdates makes the version's schema the current one.
func (w *snapshotWriter) schemaUpdates() []table.Update {
	if _, added := state.FindSchema(w.Table.Metadata.Schemas(), w.Schema); added {
		return []table.Update{table.NewAddSchemaUpdate(w.Schema), table.NewSetCurrentSchemaUpdate(lastAdded)}
	}
	return []table.Update{table.NewSetCurrentSchemaUpdate(w.Schema.ID)}
}

// specUpdates gives the table the spec of files that are not partitioned. That also becomes
// its default, in place of one that the Python tool chose or whose column is gone. One
// that an engine chose stays, for the files that engines write.
func (w *snapshotWriter) specUpdates() (updates []table.Update) {
	spec, added := w.Unpartitioned()
	id := spec.ID()
	if added {
		id = lastAdded
		updates = append(updates, table.NewAddPartitionSpecUpdate(&spec, false))
	}
	if w.plan.Base.Python || !w.SpecFits(w.Schema) {
		updates = append(updates, table.NewSetDefaultSpecUpdate(id))
	}
	return append(updates, w.UnsortUnlessFits(w.Schema)...)
}
