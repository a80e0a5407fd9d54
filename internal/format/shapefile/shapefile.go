// Package shapefile reads Esri shapefiles, loose or zipped.
package shapefile

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/encoding/charmap"

	"portolan/internal/base/limits"
	"portolan/internal/base/textfile"
	"portolan/internal/format/rows"
	"portolan/internal/format/sides"
	"portolan/internal/geo/crs"
)

const (
	damaged = "copy or export the shapefile again"
	mend    = "correct it, or store the files as they are with --raw"
)

type table struct {
	opts        rows.Options
	description rows.Description
	files       []*rows.File
	scratch     string // a folder to remove, if the files were unpacked

	shapes     *shapes
	attributes *dbf
	measured   bool // some shape has an M value
}

// Open opens a .shp and the side files next to it.
func Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	paths, err := sidePaths(path)
	if err != nil {
		return nil, err
	}
	paths[mainExtension] = path
	t := &table{opts: opts}
	err = t.open(ctx, filepath.Base(path), paths)
	if err == nil {
		err = t.encloseSides(ctx, paths)
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// open takes the name of the .shp, for messages, and the path of each part by its extension.
func (t *table) open(ctx context.Context, name string, paths map[string]string) error {
	parts := map[string]*rows.File{}
	for _, extension := range partsOpened {
		if path, ok := paths[extension]; ok {
			f, err := rows.OpenFile(path)
			if err != nil {
				return err
			}
			parts[extension] = f
			t.files = append(t.files, f)
		}
	}
	var err error
	t.shapes, err = openShapes(ctx, parts[mainExtension], parts[".shx"])
	if err != nil {
		return err
	}
	stem := sides.Stem(name)
	if parts[".dbf"] == nil {
		return rows.Invalidf("%s.dbf, which holds its attributes, is missing; put it next to the .shp", stem)
	}
	t.attributes, err = openDBF(parts[".dbf"])
	if err != nil {
		return err
	}
	t.attributes.memos = memos{dBASE: parts[".dbt"], foxPro: parts[".fpt"]}
	if t.shapes.count != t.attributes.count {
		return rows.Invalidf("it has %d shapes but its .dbf has %d records, so they cannot be paired; %s",
			t.shapes.count, t.attributes.count, damaged)
	}
	if parts[".shx"] == nil {
		t.opts.Notef("%s.shx is missing, so the shapes were read in sequence", stem)
	}
	t.description.CRS, err = t.readCRS(parts[".prj"])
	if err != nil {
		return err
	}
	t.measured, err = t.shapes.measured(ctx)
	if err != nil {
		return err
	}
	return t.describeColumns(ctx, parts[".cpg"])
}

// partsRead are the extensions of the files that the rows depend on.
var partsRead = []string{mainExtension, ".shx", ".dbf", ".prj", ".cpg"}

// partsOpened has the memo files too. They may hold old texts that no record refers to.
var partsOpened = append([]string{".dbt", ".fpt"}, partsRead...)

func (t *table) readCRS(prj *rows.File) (crs.CRS, error) {
	var system crs.CRS
	text, err := smallText(prj)
	if err == nil && text != "" {
		system, err = crs.Parse(text)
	}
	switch {
	case err == nil:
		return system, nil
	case t.opts.CRS.Known():
		return crs.CRS{}, nil
	}
	return crs.CRS{}, rows.Invalidf("its .prj cannot be read: %v; name the coordinate system with --crs", err)
}

// smallText returns the content of a .prj or .cpg, which may be nil.
func smallText(f *rows.File) (string, error) {
	if f == nil {
		return "", nil
	}
	if f.Size() > limits.CRSBytes {
		return "", rows.Invalidf("it is larger than the limit of %d MiB", limits.CRSBytes>>20)
	}
	data, err := f.At(0, f.Size())
	if err != nil {
		return "", err
	}
	decoded, err := textfile.Decode(data)
	if err != nil { // Some programs end the text with a zero, or write the names in a .prj in their code page.
		decoded, err = charmap.Windows1252.NewDecoder().Bytes(bytes.TrimRight(data, "\x00"))
	}
	return strings.TrimSpace(string(decoded)), err
}

func (t *table) describeColumns(ctx context.Context, cpg *rows.File) error {
	d := t.attributes
	found, err := d.survey(ctx, t.opts)
	if err != nil {
		return err
	}
	if found.deleted > 0 {
		t.opts.Notef("records marked as deleted were left out: %d", found.deleted)
	}
	d.text, err = chooseEncoding(t.opts, cpg, d.language, found.text)
	if err != nil {
		return err
	}
	if err := d.nameFields(t.opts); err != nil {
		return err
	}
	t.description.SetColumns(d.typeFields(&t.description, t.opts))
	return nil
}

func (t *table) Describe() rows.Description { return t.description }

func (t *table) Read(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	converter := &converter{measured: t.measured}
	err := rows.Gather(ctx, t.description.Schema, emit, func(batch *rows.Batcher) error {
		return t.shapes.each(ctx, func(i int64, content []byte) error { return t.appendRow(batch, converter, i, content) })
	})
	if err != nil {
		return err
	}
	if t.attributes.text.cut > 0 {
		t.opts.Notef("texts cut in the middle of a character at their field's width have lost that character: %d",
			t.attributes.text.cut)
	}
	if converter.rings.Miswound > 0 {
		t.opts.Notef("rings that lie inside an outer ring and wind the same way were read as holes: %d",
			converter.rings.Miswound)
	}
	return t.encloseRemains(ctx)
}

// appendRow appends record i with its shape, unless it is marked as deleted.
func (t *table) appendRow(batch *rows.Batcher, converter *converter, i int64, shape []byte) error {
	record, err := t.attributes.record(i)
	if err != nil {
		return err
	}
	if record[0] == deletedMark {
		t.description.Enclosures.Add("deleted", slices.Concat(record, shape))
		return nil
	}
	t.attributes.encloseRecord(&t.description.Enclosures, record)
	if err := t.attributes.appendRecord(batch.Fields(), i, record); err != nil {
		return err
	}
	geometry, err := converter.convert(shape)
	if err != nil {
		return badShape(i, err)
	}
	rows.AppendBinary(batch.Field(len(t.attributes.fields)), geometry)
	return batch.EndRow(len(record) + len(geometry))
}

func badShape(i int64, cause error) error {
	return rows.Invalidf("record %d of the .shp: %v; %s", i+1, cause, damaged)
}

func (t *table) Close() error {
	var err error
	for _, f := range t.files {
		err = errors.Join(err, f.Close())
	}
	t.files = nil
	if t.scratch != "" {
		err = errors.Join(err, os.RemoveAll(t.scratch))
	}
	return err
}
