package publish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/collection/state"
	"portolan/internal/format/parquetfile"
)

// mostSmall is how many manifests that are less than half full a snapshot may have before
// they are merged. Below it, a publish writes only the manifests that it changes.
const mostSmall = 32

// manifestSize is how many entries fill a manifest of a table with so many files. A manifest
// is written again when one of its files goes, and an engine has to open them all.
func manifestSize(files int) int { return max(2*mostSmall, files/16) }

const avroType = "application/avro"

// writeManifests writes a manifest of the changes, and the snapshot's manifest list and summary.
func (w *snapshotWriter) writeManifests(ctx context.Context, binding parquetfile.Binding) error {
	before := w.plan.Base.Assets
	totals := tally(w.record.Assets, nil)
	added := tally(w.record.Assets, before.TableKeys())
	dropped := tally(before, totals.keys)

	size := manifestSize(len(totals.keys))
	manifests, entries, err := w.inherit(ctx, dropped.keys, size)
	if err != nil {
		return err
	}
	more, err := w.addedEntries(ctx, added.keys, binding)
	if err != nil {
		return err
	}
	entries = append(entries, more...)
	if w.followsOthers() {
		// The parent may have lost some of the last version's files already, and has others.
		entries = slices.DeleteFunc(entries, isDeleted)
		var left []iceberg.ManifestFile
		left, dropped, err = w.writeLeft(ctx, totals.keys)
		if err != nil {
			return err
		}
		manifests = append(manifests, left...)
	}
	w.snapshot.Summary = w.summary(totals, added, dropped)
	deleting, err := w.writeDeletes(ctx)
	if err != nil {
		return err
	}
	manifests = append(manifests, deleting...)

	parts := max(len(entries)/size, min(len(entries), 1)) // none is more than twice full
	for part := range parts {
		manifest, err := w.writeManifest(ctx, part, entries[part*len(entries)/parts:(part+1)*len(entries)/parts])
		if err != nil {
			return err
		}
		manifests = append(manifests, manifest)
	}
	return w.writeList(ctx, manifests)
}

func isDeleted(entry iceberg.ManifestEntry) bool { return entry.Status() == iceberg.EntryStatusDELETED }

func (w *snapshotWriter) writeManifest(ctx context.Context, part int, entries []iceberg.ManifestEntry,
) (iceberg.ManifestFile, error) {
	var out bytes.Buffer
	id := w.snapshot.SnapshotID
	key := fmt.Sprintf("metadata/manifest-%d-%d.avro", id, part)
	manifest, err := iceberg.WriteManifest(w.Locate(key), &out, w.Table.Metadata.Version(), w.spec, w.schema, id, entries)
	if err != nil {
		return nil, fmt.Errorf("write a manifest: %w", err)
	}
	return manifest, w.put(ctx, key, out.Bytes(), avroType)
}

func (w *snapshotWriter) writeList(ctx context.Context, manifests []iceberg.ManifestFile) error {
	var out bytes.Buffer
	s := &w.snapshot
	version := w.Table.Metadata.Version()
	err := iceberg.WriteManifestList(version, &out, s.SnapshotID, s.ParentSnapshotID, &s.SequenceNumber, 0, manifests)
	if err != nil {
		return fmt.Errorf("write a manifest list: %w", err)
	}
	key := fmt.Sprintf("metadata/snap-%d.avro", s.SnapshotID)
	s.ManifestList = w.Locate(key)
	return w.put(ctx, key, out.Bytes(), avroType)
}

// fileSet counts data files.
type fileSet struct {
	keys        map[string]bool
	rows, bytes int64
}

func tally(assets []state.Asset, except map[string]bool) fileSet {
	set := fileSet{keys: map[string]bool{}}
	for _, a := range assets {
		for _, f := range a.DataFiles() {
			if !except[f.Key] {
				set.keys[f.Key] = true
				set.rows += f.Rows
				set.bytes += f.Size
			}
		}
	}
	return set
}

func (w *snapshotWriter) summary(totals, added, dropped fileSet) *table.Summary {
	s := &table.Summary{Operation: table.OpAppend, Properties: iceberg.Properties{}}
	if w.plan.Writes != nil { // it has its parent's rows, so a reader of appends must not see them again
		s.Operation = table.OpReplace
	} else if len(dropped.keys) > 0 || w.plan.drafts.Removes() || w.plan.Base.Python {
		s.Operation = table.OpOverwrite
	}
	for key, n := range map[string]int64{
		"added-data-files": int64(len(added.keys)), "added-records": added.rows, "added-files-size": added.bytes,
		"deleted-data-files": int64(len(dropped.keys)), "deleted-records": dropped.rows, "removed-files-size": dropped.bytes,
		"total-data-files": int64(len(totals.keys)), state.TotalRecordsKey: totals.rows, "total-files-size": totals.bytes,
		"total-delete-files": 0, "total-position-deletes": 0, "total-equality-deletes": 0,
	} {
		s.Properties[key] = strconv.FormatInt(n, 10)
	}
	return s
}

// inherit returns the current version's manifests that can be used as they are,
// and the entries of the others, with the dropped files marked as deleted.
func (w *snapshotWriter) inherit(ctx context.Context, dropped map[string]bool, size int,
) (reused []iceberg.ManifestFile, entries []iceberg.ManifestEntry, err error) {
	if w.Current == nil || w.plan.Base.Python {
		return nil, nil, nil
	}
	manifests, err := w.Manifests(ctx, w.Current)
	if err != nil {
		return nil, nil, err
	}
	files := func(m iceberg.ManifestFile) int { return int(m.AddedDataFiles() + m.ExistingDataFiles()) }
	manifests = slices.DeleteFunc(manifests, func(m iceberg.ManifestFile) bool {
		return files(m) == 0 || m.ManifestContent() == iceberg.ManifestContentDeletes
	})
	small := 0
	for _, m := range manifests {
		if 2*files(m) < size {
			small++
		}
	}

	unfound := maps.Clone(dropped)
	for _, manifest := range slices.Backward(manifests) { // what changed last is likely to change again
		merge := small >= mostSmall && 2*files(manifest) < size
		if !merge && len(unfound) == 0 {
			reused = append(reused, manifest)
			continue
		}
		live, err := w.Entries(ctx, w.Current, manifest)
		if err != nil {
			return nil, nil, err
		}
		before := len(unfound)
		rewritten := w.markDropped(live, unfound)
		if merge || len(unfound) < before {
			entries = append(rewritten, entries...)
		} else {
			reused = append(reused, manifest)
		}
	}
	slices.Reverse(reused)
	return reused, entries, nil
}

// markDropped returns entries as a new manifest has them, and takes those that it marks as
// deleted out of dropped.
func (w *snapshotWriter) markDropped(live []iceberg.ManifestEntry, dropped map[string]bool) []iceberg.ManifestEntry {
	var next []iceberg.ManifestEntry
	for _, e := range live {
		status, snapshot := iceberg.EntryStatusEXISTING, e.SnapshotID()
		if key, _ := w.Key(e.DataFile().FilePath()); dropped[key] {
			status, snapshot = iceberg.EntryStatusDELETED, w.snapshot.SnapshotID
			delete(dropped, key)
		}
		sequence := e.SequenceNum()
		next = append(next, iceberg.NewManifestEntry(status, &snapshot, &sequence, e.FileSequenceNum(), e.DataFile()))
	}
	return next
}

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
		file, err := w.describe(f)
		if err != nil {
			return nil, err
		}
		entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &w.snapshot.SnapshotID, nil, nil, file))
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

func (w *snapshotWriter) describe(f dataFile) (iceberg.DataFile, error) {
	builder, err := iceberg.NewDataFileBuilder(
		w.spec, iceberg.EntryContentData, w.Locate(f.key), iceberg.ParquetFile, nil, nil, nil, f.rows, f.size)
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
