package rowset

import (
	"context"
	"errors"
	"path/filepath"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/format/geoparquet"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
)

// Write writes the live rows of some files to a new GeoParquet file at path, in spatial order. It
// uses that file's folder for what does not fit in memory.
func (d Described) Write(ctx context.Context, path string, files []dataset.File) error {
	return d.WriteRows(ctx, path, d.rowsOf(files))
}

// WriteRows is Write for rows that are in no file.
func (d Described) WriteRows(ctx context.Context, path string, rows canon.Rows) error {
	const sortingMemory = 320 << 20 // The hashes of a match may still be on the heap.
	return d.write(ctx, path, rows, geoparquet.Options{Sort: true, Scratch: filepath.Dir(path), Memory: sortingMemory})
}

// Copy is Write for rows that keep their order.
func (d Described) Copy(ctx context.Context, path string, f dataset.File) error {
	return d.write(ctx, path, d.rowsOf([]dataset.File{f}), geoparquet.Options{})
}

func (d Described) rowsOf(files []dataset.File) canon.Rows {
	return func(ctx context.Context, emit func([]canon.Value) error) error {
		for _, f := range files {
			err := canon.Read(ctx, f, d.Fields, func(_ int64, values []canon.Value) error { return emit(values) })
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func (d Described) write(ctx context.Context, path string, rows canon.Rows, opts geoparquet.Options) error {
	t := canon.Table(d.Fields, d.Meanings, rows)
	main := t.Geometries[t.Primary]
	t.GroupBoxes = main != nil && main["covering"] == nil && main.Edges() == "planar"
	out, err := durable.Create(path)
	if err != nil {
		return err
	}
	_, err = geoparquet.Write(ctx, out, t, opts)
	return errors.Join(err, out.Close())
}

// ErrUnproved marks a file whose rows are not those that were published.
var ErrUnproved = fault.Errorf(backend.ErrDamaged, "its rows are not those that were published")

// WriteProved is Write and then Prove.
func (d Described) WriteProved(ctx context.Context, path string, files []dataset.File, want string) error {
	if err := d.Write(ctx, path, files); err != nil {
		return err
	}
	return Prove(ctx, path, want)
}

// Prove reads a file, and returns ErrUnproved unless its rows have a digest.
func Prove(ctx context.Context, path, want string) error {
	got, err := DigestOfFile(ctx, path)
	if err == nil && got != want {
		return ErrUnproved
	}
	return err
}
