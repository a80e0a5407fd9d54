package publish

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"

	"portolan/internal/catalog/relocate"
	"portolan/internal/collection/state"
)

// This file lists, as deleted, the files of a parent snapshot that Portolan did not write.
//
// An engine that deletes rows by position checks, as it commits, that no snapshot since the one
// that it read has such an entry for the rows' file. Without one it would commit deletes that
// apply to nothing.

// followsOthers reports whether the snapshot's parent is an engine's or the Python tool's.
func (w *snapshotWriter) followsOthers() bool {
	return w.Snapshot.ParentSnapshotID != nil && (w.plan.Writes != nil || w.plan.Base.Python)
}

// writeLeft writes manifests of the parent's data files that do not stay, and counts those files.
func (w *snapshotWriter) writeLeft(ctx context.Context, staying map[string]bool,
) ([]iceberg.ManifestFile, fileSet, error) {
	left := fileSet{keys: map[string]bool{}}
	live, err := w.AllEntries(ctx, w.Snapshots[*w.Snapshot.ParentSnapshotID])
	if err != nil {
		return nil, left, err
	}
	bySpec := map[int][]iceberg.ManifestEntry{}
	specs := map[int]iceberg.PartitionSpec{}
	for _, entry := range live {
		f := entry.DataFile()
		key, _ := w.Key(f.FilePath())
		if staying[key] || f.ContentType() != iceberg.EntryContentData {
			continue
		}
		left.keys[key] = true
		left.rows += f.Count()
		left.bytes += f.FileSizeBytes()
		spec := w.specOf(f)
		specs[spec.ID()] = spec
		bySpec[spec.ID()] = append(bySpec[spec.ID()], entry)
	}

	var manifests []iceberg.ManifestFile
	for _, id := range slices.Sorted(maps.Keys(bySpec)) {
		manifest, err := w.writeLeftOfSpec(ctx, specs[id], bySpec[id])
		if err != nil {
			return nil, left, fmt.Errorf("list the files that leave %s: %w", w.ID, err)
		}
		manifests = append(manifests, manifest)
	}
	return manifests, left, nil
}

func (w *snapshotWriter) writeLeftOfSpec(ctx context.Context, spec iceberg.PartitionSpec,
	entries []iceberg.ManifestEntry,
) (iceberg.ManifestFile, error) {
	var deleted []iceberg.ManifestEntry
	for _, entry := range entries {
		marked, err := w.asDeleted(spec, entry)
		if err != nil {
			return nil, err
		}
		deleted = append(deleted, marked)
	}

	written, err := w.Manifest(ctx, strconv.Itoa(spec.ID())+relocate.PrivateEnding, spec, deleted)
	if err != nil {
		return nil, err
	}
	// The list gets no range of partition values, because a purge cannot take one out of it.
	id := w.Snapshot.SnapshotID
	listed := iceberg.NewManifestFile(w.Format, written.FilePath(), written.Length(), written.PartitionSpecID(), id)
	listed.SequenceNum(w.Snapshot.SequenceNumber, w.Snapshot.SequenceNumber)
	listed.DeletedFiles(written.DeletedDataFiles()).DeletedRows(written.DeletedRows())
	return listed.Build(), nil
}

// asDeleted returns the entry that says a file has left. It has none of the file's bounds, which
// would outlive the rows.
func (w *snapshotWriter) asDeleted(spec iceberg.PartitionSpec, entry iceberg.ManifestEntry,
) (iceberg.ManifestEntry, error) {
	f := entry.DataFile()
	format, err := iceberg.FileFormatFromString(string(f.FileFormat()))
	if err != nil {
		return nil, err
	}
	var partition map[int]any
	if spec.NumFields() > 0 {
		partition = f.Partition()
	}
	bare, err := iceberg.NewDataFileBuilder(
		spec, f.ContentType(), f.FilePath(), format, partition, nil, nil, f.Count(), f.FileSizeBytes())
	if err != nil {
		return nil, err
	}
	id, sequence := w.Snapshot.SnapshotID, entry.SequenceNum()
	return iceberg.NewManifestEntry(iceberg.EntryStatusDELETED, &id, &sequence, entry.FileSequenceNum(), bare.Build()), nil
}

// specOf returns the spec under which a file is listed. That is its own, unless the version lacks
// one of the spec's columns: DuckDB cannot read a snapshot with such a manifest. The file is then
// listed as unpartitioned, which is enough, because engines match it by its path.
func (w *snapshotWriter) specOf(f iceberg.DataFile) iceberg.PartitionSpec {
	own := w.Table.Metadata.PartitionSpecByID(int(f.SpecID()))
	if own == nil || !state.HasSources(w.Schema, *own) {
		return w.Spec
	}
	return *own
}
