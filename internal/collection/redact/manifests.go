package redact

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"portolan/internal/base/durable"
	"portolan/internal/catalog/relocate"
	"portolan/internal/collection/increment"
	"portolan/internal/collection/state"
	"portolan/internal/remote/store"
)

// relist writes manifests for the files that a version's record now has, and replaces its manifest list.
func (e *erasing) relist(ctx context.Context, v version) error {
	h := v.Head
	s := h.Snapshots[v.entry.Snapshot]
	old, err := h.KnownNeeds(ctx, func(snapshot int64) bool { return snapshot == s.SnapshotID })
	if err != nil {
		return err
	}
	for key, need := range old {
		e.replaced[key] = e.replaced[key] || need.Manifest
	}
	specs := h.Table.Metadata.PartitionSpecs()
	w := increment.DeleteWriter{
		Head: h, Snapshot: s, Schema: h.SchemaOf(s),
		Spec: specs[slices.IndexFunc(specs, func(spec iceberg.PartitionSpec) bool { return spec.NumFields() == 0 })],
		Put: func(ctx context.Context, key string, data []byte, contentType string) error {
			return store.Write(ctx, h.Table.Files, key, data, store.PutOptions{ContentType: contentType, Immutable: true})
		},
	}
	label := relocate.ErasedLabel + durable.Token()
	manifests, err := writeData(ctx, w, label, v.Record)
	if err != nil {
		return err
	}
	positions, err := increment.Deleted(ctx, e.ws, h, v.Record)
	if err != nil {
		return err
	}
	if len(positions) > 0 {
		manifest, err := w.Write(ctx, label, positions)
		if err != nil {
			return err
		}
		manifests = append(manifests, manifest)
	}

	var list bytes.Buffer
	format := h.Table.Metadata.Version()
	err = iceberg.WriteManifestList(format, &list, s.SnapshotID, s.ParentSnapshotID, &s.SequenceNumber, 0, manifests)
	if err != nil {
		return err
	}
	key, _ := h.Key(s.ManifestList)
	if err := e.turn.Replace(ctx, h.Table.Files, key, list.Bytes(), avroType); err != nil {
		return err
	}
	return relocate.Spread(ctx, h.Table.Files, key)
}

const avroType = "application/avro"

// writeData writes a manifest of a record's data files. A new piece is listed without statistics.
func writeData(ctx context.Context, w increment.DeleteWriter, label string, r *state.Record,
) ([]iceberg.ManifestFile, error) {
	h, s := w.Head, w.Snapshot
	listed, err := h.AllEntries(ctx, s)
	if err != nil {
		return nil, err
	}
	known := map[string]iceberg.DataFile{}
	for _, entry := range listed {
		known[entry.DataFile().FilePath()] = entry.DataFile()
	}
	var entries []iceberg.ManifestEntry
	for _, a := range r.Assets {
		for _, f := range a.DataFiles() {
			at := h.Locate(f.Key)
			bare, err := iceberg.NewDataFileBuilder(
				w.Spec, iceberg.EntryContentData, at, iceberg.ParquetFile, nil, nil, nil, f.Rows, f.Size)
			if err != nil {
				return nil, err
			}
			file := cmp.Or(known[at], bare.Build())
			entries = append(entries,
				iceberg.NewManifestEntry(iceberg.EntryStatusEXISTING, &s.SnapshotID, &s.SequenceNumber, &s.SequenceNumber, file))
		}
	}
	if len(entries) == 0 {
		return nil, nil
	}
	var out bytes.Buffer
	key := fmt.Sprintf("metadata/manifest-%d-%s.avro", s.SnapshotID, label)
	format := h.Table.Metadata.Version()
	manifest, err := iceberg.WriteManifest(h.Locate(key), &out, format, w.Spec, w.Schema, s.SnapshotID, entries)
	if err != nil {
		return nil, err
	}
	return []iceberg.ManifestFile{manifest}, w.Put(ctx, key, out.Bytes(), avroType)
}
