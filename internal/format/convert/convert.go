// Package convert chooses how a publisher's file is read, and makes the GeoParquet file
// that holds its rows where the file itself cannot.
package convert

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/internal/format/columns"
	"portolan/internal/format/geoparquet"
	"portolan/internal/format/ingest"
	"portolan/internal/format/records"
	"portolan/internal/format/rows"
	"portolan/internal/format/sides"
	"portolan/internal/geo/crs"
)

// Job is one file, and all that bears on how it is read. Its errors name the file.
type Job struct {
	*ingest.Source
	Format   *Format
	Flags    Flags
	Previous []columns.Field // the columns to agree with
	Note     func(string)

	// Sides are the paths of its side files.
	Sides []string

	// Declarations is what the publisher has said of the collection's columns.
	Declarations columns.Declarations

	// Partitions become columns after the file's own.
	Partitions []Partition

	// Overruled is what the file declared when Flags.CRS was given; nil if that is now.
	Overruled *crs.CRS

	// Declared is filled in with the CRS that the file declares.
	Declared crs.CRS
}

// Result is a new GeoParquet file, which the caller removes.
type Result struct {
	*ingest.Source
	Digest      string // stands for the rows, in any order; empty for Parquet that no declaration changed
	Layer       string
	OtherLayers []string

	// Enclosures stands for all that the original holds and the table does not. Two files with the
	// same Digest and Enclosures are exports of the same data. It is empty for Parquet.
	Enclosures string
}

func named(path string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, rows.ErrNotData) {
		return err
	}
	return fmt.Errorf("%s: %w", sides.Dataset(path), err)
}

// explain returns the error for a failure to read the file. If the file changed meanwhile, that is the cause.
func (j *Job) explain(err error) error {
	changed := j.Unchanged()
	if changed != nil {
		return changed
	}
	return named(j.Path, err)
}

// system returns the CRS to use for a file that declares that one.
func (j *Job) system(declared crs.CRS) (crs.CRS, error) {
	j.Declared = declared
	if j.Flags.CRS == "" {
		return declared, nil
	}
	given, err := crs.Parse(j.Flags.CRS)
	switch {
	case err != nil || !declared.Known() || declared.Equal(given):
	case j.Overruled != nil && !j.Overruled.Equal(declared):
		return given, rows.Invalidf(`it now declares %s, but --crs %s is remembered for it; `+
			`give --crs again, or --crs "" to go by the file`, declared, given)
	default:
		j.Note(fmt.Sprintf("it declares %s, and is read as %s because of --crs; its coordinates are not changed",
			declared, given))
	}
	return given, err
}

// HasOtherLayers reports whether the file has more than the layer that would be read.
func (j *Job) HasOtherLayers(ctx context.Context, scratch string) (bool, error) {
	quiet := *j
	quiet.Note = nil
	source, err := quiet.open(ctx, scratch)
	if errors.Is(err, rows.ErrNotData) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer source.Close()
	return len(source.Describe().OtherLayers) > 0, nil
}

// options returns what a reader is told of the job.
func (j *Job) options(scratch string) rows.Options {
	system, _ := crs.Parse(j.Flags.CRS) // It is unknown if there is none.
	return rows.Options{
		Layer: j.Flags.Layer, Encoding: j.Flags.Encoding, Delimiter: j.Flags.Delimiter,
		X: j.Flags.X, Y: j.Flags.Y, Geometry: j.Flags.Geometry, CRS: system,
		TruncateNanos: j.Flags.TruncateNanos, Previous: j.Previous, Declared: j.Declarations,
		Scratch: scratch, Note: j.Note,
	}
}

func (j *Job) open(ctx context.Context, scratch string) (rows.Table, error) {
	opts := j.options(scratch)
	system, err := j.readCSVSides(&opts)
	if err != nil {
		return nil, err
	}
	source, err := j.Format.open(ctx, sides.Dataset(j.Path), opts)
	if err != nil {
		return nil, j.explain(err)
	}
	if system.Known() {
		return projected{source, system}, nil
	}
	return source, nil
}

// Convert writes a file's rows as GeoParquet, in scratch. It may return rows.ErrNotData.
func (j *Job) Convert(ctx context.Context, scratch string) (*Result, error) {
	source, err := j.open(ctx, scratch)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	d := j.keepGeometryName(source.Describe())
	if d.Geometry != "" {
		d.CRS, err = j.system(d.CRS)
		if err != nil {
			return nil, named(j.Path, err)
		}
	}
	checked := j.checkPlaces(source, d)
	t, err := records.FromRows(checked, d)
	if err != nil {
		return nil, named(j.Path, err)
	}
	opts := geoparquet.Options{Optimize: true, Digest: true, Scratch: scratch}
	opts.Numbered = d.Schema.NumFields() > 1 && d.Settled[d.Schema.Field(0).Name].Counter
	known := make([]columns.Field, d.Schema.NumFields())
	for i := range known {
		known[i].Name = d.Schema.Field(i).Name
	}
	settle(known, d)
	r, err := j.write(ctx, t, known, opts)
	if err != nil {
		return nil, err
	}
	r.Layer, r.OtherLayers = d.Layer, d.OtherLayers
	enclosed := checked.Describe().Enclosures
	if d.Epoch != 0 { // It gives the same rows another meaning.
		enclosed.Add("epoch", fmt.Append(nil, d.Epoch))
	}
	r.Enclosures = enclosuresEdition + enclosed.String()
	return r, nil
}

func settle(fields []columns.Field, d rows.Description) {
	for i, f := range fields {
		fields[i].Settled, fields[i].Meaning = d.Settled[f.Name], d.Meanings[f.Name]
	}
}

// Spellings returns the columns that an earlier release made of a CSV file, which are Previous, with
// what the file settles of them. That release took every spelling of a number for the same.
func (j *Job) Spellings(ctx context.Context) ([]columns.Field, error) {
	j.Previous = columns.Clone(j.Previous)
	for i := range j.Previous {
		j.Previous[i].Settled.Uneven = true
	}
	source, err := j.open(ctx, "")
	if err != nil {
		return nil, err
	}
	settle(j.Previous, source.Describe())
	return j.Previous, source.Close()
}

// RecordsSpellings reports whether the release that gave a [Result.Enclosures] recorded [columns.Settled].
func RecordsSpellings(enclosures string) bool { return strings.Contains(enclosures, ":") }

// enclosuresEdition starts every [Result.Enclosures], even that of a file that encloses nothing.
// Earlier releases looked for fewer parts and recorded none as "", so what they stored must never
// match a new export. Raise it when a reader learns to see another kind of part.
const enclosuresEdition = "2:"

// keepGeometryName keeps a change of format from renaming the geometry, which would be a break.
func (j *Job) keepGeometryName(d rows.Description) rows.Description {
	was := columns.Primary(j.Previous)
	if was == nil || d.Geometry == "" {
		return d
	}
	var others rows.Names
	fields := d.Schema.Fields()
	for i, f := range fields {
		if f.Name == d.Geometry {
			fields[i].Name = was.Name
		} else {
			others.Reserve(f.Name)
		}
	}
	if !others.Has(was.Name) {
		d.Schema, d.Geometry = arrow.NewSchema(fields, nil), was.Name
	}
	return d
}
