package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/manifests"
	"portolan/internal/remote/store"
)

// ErrMissing is the cause of damage when a file is not there. A prune that has run since the
// head was read looks the same, so a caller may read the head again.
var ErrMissing = errors.New("it is missing or cut short")

// UnreadableError says which file of a table cannot be read, and why.
type UnreadableError struct {
	Key   string
	Cause error
}

func (u *UnreadableError) Error() string { return u.Cause.Error() }
func (u *UnreadableError) Unwrap() error { return u.Cause }

// Damaged returns the error for a file that a snapshot needs and that cannot be read.
func (h *Head) Damaged(s *table.Snapshot, key string, cause error) error {
	cause = &UnreadableError{key, cause}
	if !IsVersion(s) {
		return fault.Errorf(backend.ErrDamaged,
			"what an engine wrote to %s needs %s, which cannot be read (%w); roll back to the current version to discard it",
			h.ID, h.Table.Files.Location(key), cause)
	}
	return fault.Errorf(backend.ErrDamaged,
		"%s %s needs %s, which cannot be read (%w); run 'portolan verify --repair', or restore that file from a backup",
		h.ID, NumberOf(s), h.Table.Files.Location(key), cause)
}

// read returns a file that a snapshot needs.
func (h *Head) read(ctx context.Context, s *table.Snapshot, key string) ([]byte, error) {
	data, err := store.Read(ctx, h.Table.Files, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, h.Damaged(s, key, ErrMissing)
	}
	return data, err
}

// Manifests reads a snapshot's manifest list.
func (h *Head) Manifests(ctx context.Context, s *table.Snapshot) ([]iceberg.ManifestFile, error) {
	return readAvro(ctx, h, s, s.ManifestList, func(data []byte) ([]iceberg.ManifestFile, error) {
		return manifests.ReadList(data, h.Table.Metadata.Version())
	})
}

// Entries reads the files that a manifest of a snapshot has not marked as deleted.
func (h *Head) Entries(ctx context.Context, s *table.Snapshot, m iceberg.ManifestFile,
) ([]iceberg.ManifestEntry, error) {
	return readAvro(ctx, h, s, m.FilePath(), func(data []byte) ([]iceberg.ManifestEntry, error) {
		entries, err := manifests.ReadLive(data, m)
		// An Avro file that is cut between two blocks reads without an error.
		if err == nil && int64(len(data)) < m.Length() && len(entries) < int(m.AddedDataFiles()+m.ExistingDataFiles()) {
			return nil, errors.New("it is cut short")
		}
		return entries, err
	})
}

// AllEntries reads the data files and the delete files of a snapshot.
func (h *Head) AllEntries(ctx context.Context, s *table.Snapshot) (all []iceberg.ManifestEntry, err error) {
	list, err := h.Manifests(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, manifest := range list {
		entries, err := h.Entries(ctx, s, manifest)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

func readAvro[T any](ctx context.Context, h *Head, s *table.Snapshot, at string,
	parse func([]byte) ([]T, error),
) ([]T, error) {
	key, inside := h.Key(at)
	if !inside {
		return nil, fmt.Errorf("snapshot %d of %s names %s, which is outside the table's folder", s.SnapshotID, h.ID, at)
	}
	data, err := h.read(ctx, s, key)
	if err != nil {
		return nil, err
	}
	parsed, err := parse(data)
	if err != nil {
		return nil, h.Damaged(s, key, err)
	}
	return parsed, nil
}

// FilesAtOnce is how many files are read, copied or uploaded at a time.
const FilesAtOnce = 4

// ReadAhead calls read for a few items at a time, and then use for each, in their order.
// Reading a long history is mostly decoding its records.
func ReadAhead[In, Out any](ctx context.Context, items []In,
	read func(In) (Out, error), use func(In, Out, error) error,
) error {
	for some := range slices.Chunk(items, 2*FilesAtOnce) {
		results, errs := make([]Out, len(some)), make([]error, len(some))
		var group errgroup.Group
		group.SetLimit(FilesAtOnce)
		for i, item := range some {
			group.Go(func() error {
				results[i], errs[i] = read(item)
				return ctx.Err()
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i, item := range some {
			if err := use(item, results[i], errs[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
