package wfs

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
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

// features is one reading of a feature type.
type features struct {
	*server
	*schema
	request service.Request
	query   *url.URL
	crs     string
	into    *service.Sink
}

// idColumn has the features' IDs, under the name that GDAL gives it.
const idColumn = "gml_id"

// read gives every feature to the sink, and returns the columns that identify one, if any do.
func (f *features) read(ctx context.Context) (key []string, _ error) {
	_, err := exec.LookPath("ogr2ogr")
	if err != nil && !f.isTable {
		return nil, service.Invalidf("a WFS sends GML, which is read with GDAL, and ogr2ogr is not on the PATH; %s",
			gdal.Install)
	}
	held, err := newHolding(f.request.Scratch)
	if err != nil {
		return nil, err
	}
	defer held.remove()
	keep := func(page service.Page) error {
		if err := held.add(page.Features); err != nil {
			return err
		}
		f.into.Size = held.bytes // The sink has no rows yet, and this gives it the progress and the limit.
		return f.into.CheckSize()
	}
	pager := service.Pager{
		Query: f.query, SizeKey: "COUNT", OffsetKey: "STARTINDEX", StartAtZero: true,
		Get: f.page, Keep: keep, Count: f.hits, Sink: f.into,
	}
	if err := pager.Read(ctx); err != nil {
		return nil, err
	}
	if err := held.finish(); err != nil {
		return nil, err
	}

	if pager.Identified {
		key = []string{idColumn}
		f.into.Declare(spool.Column{Name: idColumn, Type: "string"})
	}
	for _, c := range f.columns {
		f.into.Declare(c)
	}
	f.into.Size = 0
	f.into.Spatial = !f.isTable || held.hasShapes
	f.into.CRS, _ = crs.Parse(f.crs) // The publisher is told of an unknown one.
	return key, f.join(ctx, held)
}

func (f *features) hits(ctx context.Context) (int, error) {
	page, err := f.page(ctx, web.With(f.query, "RESULTTYPE", "hits"))
	return page.Matched, err
}

func (f *features) page(ctx context.Context, address *url.URL) (service.Page, error) {
	onlyCounts := web.Param(address, "resultType") == "hits"
	parse := func(document []byte) (service.Page, error) { return f.parse(document, onlyCounts) }
	return get(ctx, f.server, address, parse)
}

// join passes each feature on with its geometry.
func (f *features) join(ctx context.Context, held *holding) error {
	add := func(shape []byte) error {
		values, err := held.next()
		if err != nil {
			return err
		}
		for _, v := range values { // What the schema does not explain stays text, so that no code becomes a number.
			f.into.Declare(spool.Column{Name: v.Name, Type: "string"})
		}
		return f.into.Add(service.Feature{Values: values, Shape: shape})
	}
	if !held.hasShapes {
		for range held.count {
			if err := add(nil); err != nil {
				return err
			}
		}
		return nil
	}
	if err := f.eachShape(ctx, held.gmlFile.Name(), add); err != nil {
		return err
	}
	if held.count != 0 {
		return service.Invalidf("GDAL misses %d of its features; copy the layer with ogr2ogr, and check that file",
			held.count)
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
