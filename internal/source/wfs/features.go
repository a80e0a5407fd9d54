package wfs

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/format/gdal"
	"portolan/internal/format/rows"
	"portolan/internal/format/spool"
	"portolan/internal/geo/crs"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

// features is one reading of a feature type. The geometries of all its pages go into one GML file, which GDAL
// reads. The other values wait in a second file, because without the schema GDAL would misplace some.
type features struct {
	*server
	*schema
	request service.Request
	query   *url.URL
	crs     string
	into    *service.Sink

	count         int
	hasShapes     bool
	shapes, other *bufio.Writer
	encoder       *gob.Encoder // It writes to other.
}

// idColumn has the features' IDs, under the name that GDAL gives it.
const idColumn = "gml_id"

// read returns the key.
func (f *features) read(ctx context.Context) ([]string, error) {
	if _, err := exec.LookPath("ogr2ogr"); err != nil && !f.isTable {
		return nil, service.Invalidf("a WFS sends GML, which is read with GDAL, and ogr2ogr is not on the PATH; %s",
			gdal.Install)
	}
	var files [2]*os.File
	for i := range files {
		file, err := os.CreateTemp(f.request.Scratch, "*.gml")
		if err != nil {
			return nil, err
		}
		defer os.Remove(file.Name())
		defer file.Close()
		files[i] = file
	}
	f.shapes, f.other = bufio.NewWriterSize(files[0], 1<<20), bufio.NewWriterSize(files[1], 1<<20)
	f.encoder = gob.NewEncoder(f.other)
	_, _ = f.shapes.WriteString(`<?xml version="1.0" encoding="UTF-8"?>` + "\n" + // Flush returns any error.
		`<wfs:FeatureCollection xmlns:wfs="http://www.opengis.net/wfs/2.0" xmlns:gml="http://www.opengis.net/gml/3.2">`)
	pager := service.Pager{
		Query: f.query, SizeKey: "COUNT", OffsetKey: "STARTINDEX", StartAtZero: true,
		Get: f.page, Keep: f.keep, Count: f.hits, Sink: f.into,
	}
	if err := pager.Read(ctx); err != nil {
		return nil, err
	}
	_, _ = f.shapes.WriteString("</wfs:FeatureCollection>")
	if err := errors.Join(f.shapes.Flush(), f.other.Flush()); err != nil {
		return nil, err
	}

	if pager.Identified {
		f.into.Declare(spool.Column{Name: idColumn, Type: "string"})
	}
	for _, c := range f.columns {
		f.into.Declare(c)
	}
	f.into.Spatial, f.into.Size = !f.isTable || f.hasShapes, 0
	f.into.CRS, _ = crs.Parse(f.crs) // The publisher is told of an unknown one.
	if _, err := files[1].Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	if err := f.join(ctx, files[0].Name(), gob.NewDecoder(files[1])); err != nil {
		return nil, err
	}
	if !pager.Identified {
		return nil, nil
	}
	return []string{idColumn}, nil
}

func (f *features) hits(ctx context.Context) (int, error) {
	page, err := f.page(ctx, web.With(f.query, "RESULTTYPE", "hits"))
	return page.Matched, err
}

func (f *features) page(ctx context.Context, address *url.URL) (page service.Page, _ error) {
	err := f.get(ctx, address, func(document []byte) (err error) {
		page, err = f.parse(document, web.Param(address, "resultType") == "hits")
		return err
	})
	return page, err
}

func (f *features) keep(page service.Page) error {
	for _, feature := range page.Features {
		f.count, f.hasShapes = f.count+1, f.hasShapes || feature.Shape != nil
		f.into.Size += int64(len(feature.Shape))
		for _, v := range feature.Values {
			f.into.Size += int64(len(v.Text))
		}
		fmt.Fprintf(f.shapes, `<wfs:member><row gml:id="r%d"><shape>%s</shape></row></wfs:member>`, f.count, feature.Shape)
		if err := f.encoder.Encode(service.Feature{Values: feature.Values}); err != nil {
			return err
		}
	}
	return f.into.CheckSize()
}

// join passes each feature on with its geometry.
func (f *features) join(ctx context.Context, gml string, others *gob.Decoder) error {
	left := f.count
	add := func(shape []byte) error {
		left--
		feature := service.Feature{Shape: shape}
		if err := others.Decode(&feature); err != nil {
			return fmt.Errorf("read its features back: %w", err)
		}
		for _, v := range feature.Values { // What the schema does not explain stays text, so that no code becomes a number.
			f.into.Declare(spool.Column{Name: v.Name, Type: "string"})
		}
		return f.into.Add(feature)
	}
	if f.hasShapes {
		if err := f.eachShape(ctx, gml, add); err != nil {
			return err
		}
	}
	for !f.hasShapes && left > 0 {
		if err := add(nil); err != nil {
			return err
		}
	}
	if left != 0 {
		return service.Invalidf("GDAL misses %d of its features; copy the layer with ogr2ogr, and check that file", left)
	}
	return nil
}

func (f *features) eachShape(ctx context.Context, gml string, visit func(wkb []byte) error) error {
	note := func(text string) { f.request.Notef("%s", text) }
	table, err := gdal.GMLAsText.Open(ctx, gml, rows.Options{Scratch: f.request.Scratch, Note: note})
	if err != nil {
		return fmt.Errorf("its GML cannot be read: %w", err)
	}
	defer table.Close()
	d := table.Describe()
	if d.Geometry == "" {
		return service.Invalidf("GDAL cannot read its geometries; copy the layer with ogr2ogr, and check that file")
	}
	// GDAL puts the axes in order only if the geometries name their CRS. A bare code has x first.
	f.into.Swapped = !d.CRS.Known() && f.into.CRS.NorthFirst() && !strings.HasPrefix(f.crs, "EPSG:")
	if !d.CRS.Equal(f.into.CRS) {
		f.into.CRS = cmp.Or(d.CRS, f.into.CRS)
	}
	return table.Read(ctx, func(batch arrow.RecordBatch) error {
		shapes := batch.Column(d.Schema.FieldIndices(d.Geometry)[0]).(*array.Binary)
		for row := range shapes.Len() {
			if err := visit(shapes.Value(row)); err != nil {
				return err
			}
		}
		return nil
	})
}
