package convert

import (
	"context"
	"os"

	"portolan/internal/format/columns"
	"portolan/internal/format/declare"
	"portolan/internal/format/geoparquet"
	"portolan/internal/format/ingest"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/rows"
)

// Inspect returns a Parquet source with its footer, as the flags amend it.
func (j *Job) Inspect() (*ingest.Source, error) {
	s, err := j.Source.Inspect()
	if err != nil {
		return nil, err
	}
	places, err := j.placeColumns(s.Parquet)
	if places != nil {
		s.Parquet.AwaitGeometry(places[0].Name)
	}
	if places != nil || err != nil {
		return s, named(j.Path, err)
	}
	j.Flags.X, j.Flags.Y = "", "" // It has a geometry of its own.
	if j.Flags.Geometry != "" && j.Flags.Geometry != rows.NoGeometry {
		if err := s.Parquet.SetGeometry(j.Flags.Geometry); err != nil {
			return nil, named(j.Path, err)
		}
	}
	primary := columns.Primary(s.Parquet.Fields)
	if primary == nil {
		j.Flags.CRS, j.Flags.Optimize = "", false
		return s, nil
	}
	system, err := j.system(primary.Geometry.CRS)
	if err == nil && j.Flags.CRS != "" {
		s.Parquet.SetCRS(system)
	}
	return s, named(j.Path, err)
}

// Rewrite writes a Parquet file again, in scratch. footer is what Inspect returned.
func (j *Job) Rewrite(ctx context.Context, footer *parquetfile.File, scratch string) (*Result, error) {
	f, err := os.Open(j.Path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	t := footer.Records(f, parquetfile.Reading{TruncateNanos: j.Flags.TruncateNanos, Previous: j.Previous, Note: j.Note})
	t, err = j.located(ctx, t, footer, f)
	if err != nil {
		return nil, j.explain(err)
	}
	known := columns.Clone(footer.Fields)
	for _, name := range footer.NullColumns() {
		node := t.Fields[t.Leaves[t.FirstLeaf(name)].Field]
		columns.Find(known, name).Settled.Untyped = parquetfile.TypeOf(node) == "string"
	}
	opts := geoparquet.Options{Optimize: j.Flags.Optimize, Scratch: scratch}
	opts.Digest = declare.Affects(j.Declarations, known)
	return j.write(ctx, t, known, opts)
}
