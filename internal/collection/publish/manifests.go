package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/base/mediatype"
	"portolan/internal/collection/increment"
	"portolan/internal/collection/state"
	"portolan/internal/format/parquetfile"
)

// mostSmall is how many manifests that are less than half full a snapshot may have before
// they are merged. Below it, a publish writes only the manifests that it changes.
const mostSmall = 32

// manifestSize is how many entries fill a manifest of a table with so many files. A manifest
// is written again when one of its files goes, and an engine has to open them all.
func manifestSize(files int) int { return max(2*mostSmall, files/16) }

// writeManifests writes the manifests that change, and the snapshot's manifest list and summary.
func (w *snapshotWriter) writeManifests(ctx context.Context, binding parquetfile.Binding) error {
	before := w.plan.Base.Assets
	totals := tally(w.record.Assets, nil)
	added := tally(w.record.Assets, before.TableKeys())
	dropped := tally(before, totals.keys)

	size := manifestSize(len(totals.keys))
	reused, entries, err := w.inherit(ctx, dropped.keys, len(totals.keys)-len(added.keys), size)
	if err != nil {
		return err
	}
	more, err := w.addedEntries(ctx, added.keys, binding)
	if err != nil {
		return err
	}
	var left []iceberg.ManifestFile
	if w.followsOthers() {
		// The parent may have lost some of the last version's files already, and has others.
		entries = slices.DeleteFunc(entries, isDeleted)
		left, dropped, err = w.writeLeft(ctx, totals.keys)
		if err != nil {
			return err
		}
	}
	positions, err := increment.Deleted(ctx, w.plan.ws, w.Head, w.record)
	if err != nil {
		return err
	}
	deleting, err := w.Deletes(ctx, "0", positions)
	if err != nil {
		return err
	}
	written, err := w.writeEntries(ctx, append(entries, more...), size)
	if err != nil {
		return err
	}
	w.Snapshot.Summary = w.summary(totals, added, dropped, positions.Count())
	return w.writeList(ctx, slices.Concat(reused, left, deleting, written))
}

// writeEntries shares entries out among manifests, of which none is more than twice full.
func (w *snapshotWriter) writeEntries(ctx context.Context, entries []iceberg.ManifestEntry, size int,
) (written []iceberg.ManifestFile, _ error) {
	parts := max(len(entries)/size, min(len(entries), 1))
	for part := range parts {
		own := entries[part*len(entries)/parts : (part+1)*len(entries)/parts]
		manifest, err := w.Manifest(ctx, fmt.Sprintf("%d.avro", part), w.Spec, own)
		if err != nil {
			return nil, err
		}
		written = append(written, manifest)
	}
	return written, nil
}

func (w *snapshotWriter) writeList(ctx context.Context, all []iceberg.ManifestFile) error {
	list, err := w.List(all)
	if err != nil {
		return err
	}
	key := fmt.Sprintf("metadata/snap-%d.avro", w.Snapshot.SnapshotID)
	w.Snapshot.ManifestList = w.Locate(key)
	return w.Put(ctx, key, list, mediatype.Avro)
}

func isDeleted(entry iceberg.ManifestEntry) bool { return entry.Status() == iceberg.EntryStatusDELETED }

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

func (w *snapshotWriter) summary(totals, added, dropped fileSet, deadRows int64) *table.Summary {
	s := &table.Summary{Operation: table.OpAppend, Properties: iceberg.Properties{}}
	if w.plan.Writes != nil { // it has its parent's rows, so a reader of appends must not see them again
		s.Operation = table.OpReplace
	} else if len(dropped.keys) > 0 || w.plan.drafts.Removes() || w.plan.Base.Python {
		s.Operation = table.OpOverwrite
	}
	counts := map[string]int64{
		"added-data-files": int64(len(added.keys)), "added-records": added.rows, "added-files-size": added.bytes,
		"deleted-data-files": int64(len(dropped.keys)), "deleted-records": dropped.rows, "removed-files-size": dropped.bytes,
		"total-data-files": int64(len(totals.keys)), state.TotalRecordsKey: totals.rows, "total-files-size": totals.bytes,
		"total-delete-files": 0, "total-position-deletes": deadRows, "total-equality-deletes": 0,
	}
	if deadRows > 0 {
		maps.Copy(counts, map[string]int64{
			"added-delete-files": 1, "added-position-delete-files": 1, "total-delete-files": 1,
			"added-position-deletes": deadRows,
		})
	}
	for key, n := range counts {
		s.Properties[key] = strconv.FormatInt(n, 10)
	}
	return s
}

// inherit returns the current version's manifests that can be used as they are,
// and the entries of the others, with the dropped files marked as deleted. staying counts its other files.
func (w *snapshotWriter) inherit(ctx context.Context, dropped map[string]bool, staying, size int,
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
	small, listed := 0, 0
	for _, m := range manifests {
		listed += files(m)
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
	// A manifest list that is cut between two blocks reads without an error.
	if listed-(len(dropped)-len(unfound)) < staying {
		key, _ := w.Key(w.Current.ManifestList)
		return nil, nil, w.Damaged(w.Current, key, errors.New("it is cut short"))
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
		key, _ := w.Key(e.DataFile().FilePath())
		if dropped[key] {
			status, snapshot = iceberg.EntryStatusDELETED, w.Snapshot.SnapshotID
			delete(dropped, key)
		}
		sequence := e.SequenceNum()
		next = append(next, iceberg.NewManifestEntry(status, &snapshot, &sequence, e.FileSequenceNum(), e.DataFile()))
	}
	return next
}
