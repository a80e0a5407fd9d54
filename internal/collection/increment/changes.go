package increment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/geoparquet"
	"portolan/internal/format/ingest"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/rows"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// This file makes a whole export of an asset and a file of changes to it.

// Apply returns the export that a file of changes makes of a collection's one tabular asset.
func (w *Work) Apply(ctx context.Context, ws *workspace.Workspace, start workspace.Start, opts backend.PublishOptions,
	key []string,
) ([]*intake.Input, error) {
	tabular := slices.DeleteFunc(slices.Clone(start.Base.Assets), func(a state.Asset) bool { return !a.Tabular })
	switched := opts.Input.Incremental != nil && *opts.Input.Incremental
	if len(tabular) != 1 || start.Base.Python || (tabular[0].Set == nil && !switched) {
		return nil, fault.Errorf(backend.ErrInvalid, "--changes needs an incremental collection with one table of "+
			"features, and %s is not one; publish a whole export, with --incremental", start.Head.ID)
	}
	a := tabular[0]
	shape := start.Base.Shapes[a.Shape]
	changes, err := w.openChanges(ctx, opts, shape, ws.Warn)
	if err != nil {
		return nil, err
	}
	p := &patch{path: opts.Changes}
	if err := p.read(ctx, changes, shape, key); err != nil {
		return nil, err
	}

	v := contents.New(ws, start.Head, start.Base)
	defer v.Close()
	current := v.Rows().Files
	if err := p.index(ctx, current, opts.Allows(backend.GuardDuplicate)); err != nil {
		return nil, err
	}
	described := rowset.Described{Set: cmp.Or(a.Set, new(rowset.Set)), Fields: p.fields}
	if a.Set == nil {
		described.Meanings, err = MeaningsIn(ctx, current[0])
		if err != nil {
			return nil, err
		}
	}
	in, err := w.Export(ctx, a, described, func(ctx context.Context, emit func([]canon.Value) error) error {
		return p.apply(ctx, current, emit)
	})
	return []*intake.Input{in}, err
}

// Export returns an input that gives an asset other rows. described has no covering among its columns,
// and the export gets a new one if its meanings name any.
func (w *Work) Export(ctx context.Context, a state.Asset, described rowset.Described, rows canon.Rows,
) (*intake.Input, error) {
	t := canon.Table(described.Fields, described.Meanings, rows)
	opts := geoparquet.Options{Memory: 256 << 20} // The rows of a merge may be in memory too.
	for _, geometry := range t.Geometries {
		opts.Optimize = opts.Optimize || geometry["covering"] != nil
		delete(geometry, "covering")
	}
	in, err := w.Write(a.Name, described.Fields, func(path string) error {
		out, err := durable.Create(path)
		if err != nil {
			return err
		}
		opts.Scratch = filepath.Dir(path)
		_, err = geoparquet.Write(ctx, out, t, opts)
		return errors.Join(err, out.Close())
	})
	if err != nil {
		return nil, err
	}
	in.About = state.Asset{Flags: a.Flags, Declared: a.Declared, Enclosed: a.Enclosed}
	in.About.Source, in.About.SourceSHA256 = cmp.Or(a.Source, a.Name), cmp.Or(a.SourceSHA256, a.SHA256)
	in.About.WholeSource = a.WholeSource || a.Source == ""
	return in, nil
}

// openChanges returns the rows of a file of changes, which may be in any format that has rows.
func (w *Work) openChanges(ctx context.Context, opts backend.PublishOptions, shape []columns.Field, note func(string),
) (none dataset.File, err error) {
	job := convert.Job{Flags: convert.Flags{}.With(opts.Input), Previous: shape, Note: note}
	job.Source, err = ingest.Stat(filepath.Base(opts.Changes), opts.Changes)
	if err != nil {
		return none, err
	}
	job.Format, err = convert.FormatOf(job.Source, job.Flags)
	if err != nil {
		return none, err
	}
	if job.Format == convert.Parquet {
		return rowset.Local(ctx, opts.Changes)
	}
	if !job.Format.Converted() {
		return none, fault.Errorf(backend.ErrInvalid,
			"%s is not a file of changes; write one with 'portolan diff --output changes.parquet'", opts.Changes)
	}
	scratch, err := w.files.Scratch()
	if err != nil {
		return none, err
	}
	converted, err := job.Convert(ctx, scratch)
	if errors.Is(err, rows.ErrNotData) {
		return none, fmt.Errorf("%s: %w", opts.Changes, err)
	}
	if err != nil {
		return none, err
	}
	return rowset.Local(ctx, converted.Path)
}

// MeaningsIn reads what a file says of how its geometry is to be read.
func MeaningsIn(ctx context.Context, f dataset.File) (meanings rowset.Meanings, err error) {
	err = f.With(ctx, func(footer *parquetfile.File, _ io.ReaderAt) error {
		meanings = rowset.MeaningsOf(footer)
		return nil
	})
	return meanings, err
}
