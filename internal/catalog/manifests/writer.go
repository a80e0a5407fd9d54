package manifests

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/deletes"
	"portolan/internal/remote/store"
)

// Writer writes the files by which Iceberg finds the rows of one snapshot.
type Writer struct {
	Files  store.Store
	Folder string // This is the location by which the table's metadata names that store.
	Format int    // This is the table's version of Iceberg's format.

	Snapshot *table.Snapshot
	Schema   *iceberg.Schema
	Spec     iceberg.PartitionSpec // This is the spec of files that are not partitioned.

	Written []string // These are the keys of the files that have been written, or begun.
}

// Put writes a file that never changes.
func (w *Writer) Put(ctx context.Context, key string, data []byte, contentType string) error {
	w.Written = append(w.Written, key)
	return store.Write(ctx, w.Files, key, data, store.PutOptions{ContentType: contentType, Immutable: true})
}

// Describe starts what a manifest says of a Parquet file that is not partitioned.
func (w *Writer) Describe(content iceberg.ManifestEntryContent, key string, rows, size int64,
) (*iceberg.DataFileBuilder, error) {
	return iceberg.NewDataFileBuilder(w.Spec, content, w.Folder+"/"+key, iceberg.ParquetFile, nil, nil, nil, rows, size)
}

// Added returns the entry of a file that the snapshot adds.
func (w *Writer) Added(f iceberg.DataFile) iceberg.ManifestEntry {
	return iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &w.Snapshot.SnapshotID, nil, nil, f)
}

// Manifest writes a manifest of data files. ending sets its name apart from the snapshot's others.
func (w *Writer) Manifest(ctx context.Context, ending string, spec iceberg.PartitionSpec,
	entries []iceberg.ManifestEntry,
) (iceberg.ManifestFile, error) {
	var out bytes.Buffer
	id := w.Snapshot.SnapshotID
	key := fmt.Sprintf("metadata/manifest-%d-%s", id, ending)
	manifest, err := iceberg.WriteManifest(w.Folder+"/"+key, &out, w.Format, spec, w.Schema, id, entries)
	if err != nil {
		return nil, fmt.Errorf("write a manifest: %w", err)
	}
	return manifest, w.Put(ctx, key, out.Bytes(), mediatype.Avro)
}

// Deletes writes all the snapshot's position deletes and their manifest, unless there are none. One file has
// them all, so that an engine opens only that, and a version needs no earlier one's. label is in both names.
func (w *Writer) Deletes(ctx context.Context, label string, positions deletes.Positions,
) ([]iceberg.ManifestFile, error) {
	if len(positions) == 0 {
		return nil, nil
	}
	id := w.Snapshot.SnapshotID
	data, err := positions.Encode()
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("metadata/deletes-%d-%s.parquet", id, label)
	if err := w.Put(ctx, key, data, mediatype.Parquet); err != nil {
		return nil, err
	}
	file, err := w.Describe(iceberg.EntryContentPosDeletes, key, positions.Count(), int64(len(data)))
	if err != nil {
		return nil, err
	}

	var out bytes.Buffer
	content := iceberg.WithManifestWriterContent(iceberg.ManifestContentDeletes)
	writer, err := iceberg.NewManifestWriter(w.Format, &out, w.Spec, w.Schema, id, content)
	if err != nil {
		return nil, err
	}
	err = writer.Add(w.Added(file.Build()))
	if err := errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	key = fmt.Sprintf("metadata/manifest-%d-%s-deletes.avro", id, label)
	manifest, err := writer.ToManifestFile(w.Folder+"/"+key, int64(out.Len()))
	if err != nil {
		return nil, err
	}
	return []iceberg.ManifestFile{manifest}, w.Put(ctx, key, out.Bytes(), mediatype.Avro)
}

// List returns the bytes of the snapshot's manifest list.
func (w *Writer) List(manifests []iceberg.ManifestFile) ([]byte, error) {
	var out bytes.Buffer
	s := w.Snapshot
	err := iceberg.WriteManifestList(w.Format, &out, s.SnapshotID, s.ParentSnapshotID, &s.SequenceNumber, 0, manifests)
	if err != nil {
		return nil, fmt.Errorf("write a manifest list: %w", err)
	}
	return out.Bytes(), nil
}
