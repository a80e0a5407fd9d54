package state

import (
	"context"
	"errors"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store"
)

// Choice selects snapshots by their IDs.
type Choice func(snapshot int64) bool

// All chooses every snapshot.
func All(int64) bool { return true }

// IsData reports whether a key of the table's store is that of a data file.
func IsData(key string) bool { return strings.HasPrefix(key, "data/") }

// Needs returns all the files that the chosen snapshots need, by key.
func (h *Head) Needs(ctx context.Context, chosen Choice) (map[string]relocate.Need, error) {
	return h.walk(ctx, chosen, walk{excused: func(*table.Snapshot, error) bool { return false }})
}

// KnownNeeds is Needs, but it passes over a damaged file and what only that file names.
func (h *Head) KnownNeeds(ctx context.Context, chosen Choice) (map[string]relocate.Need, error) {
	damaged := func(_ *table.Snapshot, err error) bool { return errors.Is(err, backend.ErrDamaged) }
	return h.walk(ctx, chosen, walk{excused: damaged})
}

// EachNeed calls need with the location of each file that the chosen snapshots of any
// table need. A version must be whole, but an engine's snapshot may have been expired.
func EachNeed(ctx context.Context, t *tables.Table, chosen Choice, need func(location string)) error {
	h, err := Of(t.ID, t)
	if err != nil {
		return err
	}
	w := walk{
		outside: need,
		excused: func(s *table.Snapshot, err error) bool { return !IsVersion(s) && errors.Is(err, ErrMissing) },
	}
	for file := range t.Metadata.Statistics() {
		w.more = append(w.more, file.StatisticsPath)
	}
	for file := range t.Metadata.PartitionStatistics() {
		w.more = append(w.more, file.StatisticsPath)
	}
	needs, err := h.walk(ctx, chosen, w)
	if err != nil {
		return err
	}
	for key := range needs {
		need(t.Files.Location(key))
	}
	return nil
}

// walk gathers the files of snapshots.
type walk struct {
	more    []string                          // These are the locations of files that no snapshot names.
	excused func(*table.Snapshot, error) bool // It tells the errors to pass over.
	outside func(location string)             // Unless it is nil, it is told of files outside the folder.

	head  *Head
	needs map[string]relocate.Need
}

const unknownSize = -1

func (h *Head) walk(ctx context.Context, chosen Choice, w walk) (map[string]relocate.Need, error) {
	w.head, w.needs = h, map[string]relocate.Need{}
	for _, at := range w.more {
		w.add(at, unknownSize, false)
	}
	var snapshots []*table.Snapshot
	for id, s := range h.Snapshots {
		if chosen(id) {
			snapshots = append(snapshots, s)
		}
	}
	read := func(s *table.Snapshot) (Assets, error) {
		if RecordKey(s) == "" {
			return nil, nil
		}
		return h.Assets(ctx, s)
	}
	err := ReadAhead(ctx, snapshots, read, func(s *table.Snapshot, assets Assets, err error) error {
		if err != nil && !w.excused(s, err) {
			return err
		}
		w.addAssets(s, assets)
		if err := w.addManifests(ctx, s); err != nil && !w.excused(s, err) {
			return err
		}
		return nil
	})
	return w.needs, err
}

// add reports whether the location was known already. Files outside the table's folder are
// not Portolan's, and are left out.
func (w walk) add(at string, size int64, manifest bool) (known bool) {
	key, inside := w.head.Key(at)
	if !inside {
		if w.outside != nil {
			w.outside(at)
		}
		return false
	}
	if _, known := w.needs[key]; known {
		return true
	}
	w.needs[key] = relocate.Need{File: store.File{Key: key, Size: size}, Manifest: manifest}
	return false
}

func (w walk) addAssets(s *table.Snapshot, assets Assets) {
	key := RecordKey(s)
	if key != "" {
		w.needs[key] = relocate.Need{File: store.File{Key: key, Size: unknownSize}}
	}
	for _, a := range assets {
		for _, f := range a.Files() {
			w.needs[f.Key] = relocate.Need{File: f}
		}
	}
}

func (w walk) addManifests(ctx context.Context, s *table.Snapshot) error {
	w.add(s.ManifestList, unknownSize, true)
	manifests, err := w.head.Manifests(ctx, s)
	if err != nil {
		return err
	}
	for _, manifest := range manifests {
		known := w.add(manifest.FilePath(), manifest.Length(), true)
		if known {
			continue
		}
		entries, err := w.head.Entries(ctx, s, manifest)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			f := entry.DataFile()
			w.add(f.FilePath(), f.FileSizeBytes(), f.ContentType() == iceberg.EntryContentPosDeletes)
		}
	}
	return nil
}
