package publish

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"portolan/internal/collection/state"
	"portolan/internal/format/parquetfile"
)

// This file describes the data files that a version adds, for its manifests.

// dataFile is what a manifest says of a stored file.
type dataFile struct {
	key        string
	size, rows int64
	metrics    parquetfile.Metrics
	offsets    []int64
}

// addedEntries describes the added files, which are the donor's or fresh.
func (w *snapshotWriter) addedEntries(ctx context.Context, added map[string]bool, binding parquetfile.Binding,
) (entries []iceberg.ManifestEntry, err error) {
	var fresh []dataFile
	taken := maps.Clone(added)
	for _, in := range w.plan.inputs() {
		t := in.Table()
		if !added[t.Stored.Path] {
			continue
		}
		delete(taken, t.Stored.Path)
		fresh = append(fresh, dataFile{
			key: t.Stored.Path, size: t.Stored.Size, rows: t.Parquet.Rows(),
			metrics: t.Parquet.Metrics(binding, t.Copy.Scan), offsets: t.Parquet.SplitOffsets(),
		})
	}
	donated, err := w.donated(ctx, taken)
	if err != nil {
		return nil, err
	}
	for _, f := range slices.Concat(donated, fresh) {
		file, err := w.withMetrics(f)
		if err != nil {
			return nil, err
		}
		entries = append(entries, w.Added(file))
	}
	return entries, nil
}

// donated returns the files with those keys, as the donor's manifests describe them.
func (w *snapshotWriter) donated(ctx context.Context, keys map[string]bool) (files []dataFile, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	d := w.plan.Donor.Head
	live, err := d.AllEntries(ctx, d.Current)
	if err != nil {
		return nil, err
	}
	for _, entry := range live {
		f := entry.DataFile()
		key, _ := d.Key(f.FilePath())
		if !keys[key] {
			continue
		}
		metrics := parquetfile.Metrics{
			Sizes: f.ColumnSizes(), Values: f.ValueCounts(), Nulls: f.NullValueCounts(), NaNs: f.NaNValueCounts(),
			Lower: maps.Clone(f.LowerBoundValues()), Upper: maps.Clone(f.UpperBoundValues()),
		}
		files = append(files, dataFile{key, f.FileSizeBytes(), f.Count(), metrics, f.SplitOffsets()})
	}
	if len(files) != len(keys) {
		return nil, d.Damaged(d.Current, state.RecordKey(d.Current), errors.New("its assets are not those of its manifests"))
	}
	return files, nil
}

func (w *snapshotWriter) withMetrics(f dataFile) (iceberg.DataFile, error) {
	builder, err := w.Describe(iceberg.EntryContentData, f.key, f.rows, f.size)
	if err != nil {
		return nil, err
	}
	m := f.metrics
	// After a rollback the schema may be the narrow one again, and PyIceberg then
	// fails on bounds of the wide type.
	for _, id := range w.widened {
		delete(m.Lower, id)
		delete(m.Upper, id)
	}
	builder.ColumnSizes(m.Sizes).ValueCounts(m.Values).NullValueCounts(m.Nulls).NaNValueCounts(m.NaNs)
	builder.LowerBoundValues(m.Lower).UpperBoundValues(m.Upper)
	if f.offsets != nil {
		builder.SplitOffsets(f.offsets)
	}
	return builder.Build(), nil
}
