package convert

import (
	"context"
	"errors"
	"path/filepath"

	"portolan/internal/base/durable"
	"portolan/internal/format/columns"
	"portolan/internal/format/declare"
	"portolan/internal/format/geoparquet"
	"portolan/internal/format/ingest"
	"portolan/internal/format/records"
)

// write writes a table as it is declared. known is what its reader knows of its columns.
func (j *Job) write(ctx context.Context, t *records.Table, known []columns.Field, opts geoparquet.Options,
) (*Result, error) {
	t, known, err := declare.Apply(j.Declarations, withPartitions(t, j.Partitions), known)
	if err != nil {
		return nil, named(j.Path, err)
	}
	for _, f := range j.Previous {
		if !f.Covering {
			opts.Taken = append(opts.Taken, f.Name)
		}
	}
	path := filepath.Join(opts.Scratch, durable.Token()+".parquet")
	f, err := durable.Create(path)
	if err != nil {
		return nil, err
	}
	out := &writingBack{Writeback: durable.Writeback{File: f}}
	written, err := geoparquet.Write(ctx, out, t, opts)
	err = errors.Join(err, out.Wait(), f.Close())
	if err != nil {
		return nil, j.explain(err)
	}
	if err := j.Unchanged(); err != nil {
		return nil, err
	}
	s, err := ingest.OpenMade(j.Name, path, j.Path)
	if err != nil {
		return nil, err
	}
	columns.InheritUnits(s.Parquet.Fields, known)
	columns.InheritSettled(s.Parquet.Fields, known)
	return &Result{Source: s, Digest: written.Digest}, nil
}

// writingBack has the disk start on what is written, so that little is left to sync.
type writingBack struct {
	durable.Writeback
	size int64
}

func (w *writingBack) Write(p []byte) (int, error) {
	n, err := w.File.Write(p)
	w.size += int64(n)
	w.Grown(w.size)
	return n, err
}
