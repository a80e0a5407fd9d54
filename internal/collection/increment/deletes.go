package increment

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/deletes"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// Deleted returns the dead rows of a version's pieces, by the locations of those in its table.
func Deleted(ctx context.Context, ws *workspace.Workspace, h *state.Head, r *state.Record) (deletes.Positions, error) {
	v := contents.New(ws, h, r)
	defer v.Close()
	positions := deletes.Positions{}
	for _, a := range r.Assets {
		if a.Set == nil {
			continue
		}
		dead, err := v.Set(a).DeadRows(ctx)
		if err != nil {
			return deletes.Positions{}, err
		}
		for i, piece := range a.Set.Pieces {
			if piece.DeadRows > 0 {
				positions[h.Locate(piece.Key)] = dead[i]
			}
		}
	}
	return positions, nil
}

// Put writes a file of a snapshot in its table's store.
type Put func(ctx context.Context, key string, data []byte, contentType string) error

// DeleteWriter writes a snapshot's position deletes. One file has them all, so that an engine opens
// only that, and a version needs no earlier one's.
type DeleteWriter struct {
	Head     *state.Head
	Snapshot *table.Snapshot
	Schema   *iceberg.Schema
	Spec     iceberg.PartitionSpec
	Put      Put
}

// Write writes positions and their manifest. label sets their names apart from the snapshot's others.
func (w DeleteWriter) Write(ctx context.Context, label string, positions deletes.Positions,
) (iceberg.ManifestFile, error) {
	id := w.Snapshot.SnapshotID
	data, err := positions.Encode()
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("metadata/deletes-%d-%s.parquet", id, label)
	if err := w.Put(ctx, key, data, mediatype.Parquet); err != nil {
		return nil, err
	}
	file, err := iceberg.NewDataFileBuilder(w.Spec, iceberg.EntryContentPosDeletes, w.Head.Locate(key),
		iceberg.ParquetFile, nil, nil, nil, positions.Count(), int64(len(data)))
	if err != nil {
		return nil, err
	}

	var out bytes.Buffer
	content := iceberg.WithManifestWriterContent(iceberg.ManifestContentDeletes)
	writer, err := iceberg.NewManifestWriter(w.Head.Table.Metadata.Version(), &out, w.Spec, w.Schema, id, content)
	if err != nil {
		return nil, err
	}
	err = writer.Add(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &id, nil, nil, file.Build()))
	if err := errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	key = fmt.Sprintf("metadata/manifest-%d-%s-deletes.avro", id, label)
	manifest, err := writer.ToManifestFile(w.Head.Locate(key), int64(out.Len()))
	if err != nil {
		return nil, err
	}
	return manifest, w.Put(ctx, key, out.Bytes(), "application/avro")
}
