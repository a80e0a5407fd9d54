package redact

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/iceberg-go"

	"portolan/internal/base/durable"
	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/manifests"
	"portolan/internal/catalog/relocate"
	"portolan/internal/collection/increment"
)

// relist writes manifests for the files that a version's record now has, and replaces its manifest list.
func (e *erasing) relist(ctx context.Context, v version) error {
	h := v.Head
	s := h.Snapshots[v.entry.Snapshot]
	old, err := h.KnownNeeds(ctx, func(snapshot int64) bool { return snapshot == s.SnapshotID })
	if err != nil {
		return err
	}
	for key := range old {
		e.settled[key] = true
	}
	w := h.ManifestWriter(s, h.SchemaOf(s))
	label := relocate.ErasedLabel + durable.Token()
	data, err := listData(ctx, w, label, v)
	if err != nil {
		return err
	}
	positions, err := increment.Deleted(ctx, e.ws, h, v.Record)
	if err != nil {
		return err
	}
	deletes, err := w.Deletes(ctx, label, positions)
	if err != nil {
		return err
	}
	list, err := w.List(slices.Concat(data, deletes))
	if err != nil {
		return err
	}
	key, _ := h.Key(s.ManifestList)
	if err := e.turn.Replace(ctx, h.Table.Files, key, list, mediatype.Avro); err != nil {
		return err
	}
	return relocate.Spread(ctx, h.Table.Files, key)
}

// listData writes a manifest of a version's data files, if it has any. A new piece is listed without statistics.
func listData(ctx context.Context, w *manifests.Writer, label string, v version) ([]iceberg.ManifestFile, error) {
	s := w.Snapshot
	listed, err := v.Head.AllEntries(ctx, s)
	if err != nil {
		return nil, err
	}
	known := map[string]iceberg.DataFile{}
	for _, entry := range listed {
		known[entry.DataFile().FilePath()] = entry.DataFile()
	}
	var entries []iceberg.ManifestEntry
	for _, a := range v.Record.Assets {
		for _, f := range a.DataFiles() {
			bare, err := w.Describe(iceberg.EntryContentData, f.Key, f.Rows, f.Size)
			if err != nil {
				return nil, err
			}
			file := cmp.Or(known[v.Head.Locate(f.Key)], bare.Build())
			entries = append(entries,
				iceberg.NewManifestEntry(iceberg.EntryStatusEXISTING, &s.SnapshotID, &s.SequenceNumber, &s.SequenceNumber, file))
		}
	}
	if len(entries) == 0 {
		return nil, nil
	}
	manifest, err := w.Manifest(ctx, label+".avro", w.Spec, entries)
	return []iceberg.ManifestFile{manifest}, err
}
