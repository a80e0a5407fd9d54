package wfs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/format/gdal"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/format/spool"
	"portolan/internal/geo/crs"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

// features is one reading of a feature type. The members of all its pages go into one GML file, which GDAL
// reads. Until then, a feature's Shape is its XML.
type features struct {
	*server
	request service.Request
	query   *url.URL
	crs     string
	columns []spool.Column
	isTable bool
	into    *service.Sink

	count   int
	madeUp  bool // The features' IDs do not last.
	members *bufio.Writer
}

// idColumn is GDAL's name for the features' IDs.
const idColumn = "gml_id"

// read returns the key.
func (f *features) read(ctx context.Context) ([]string, error) {
	if _, err := exec.LookPath("ogr2ogr"); err != nil {
		return nil, service.Invalidf("a WFS sends GML, which is read with GDAL, and ogr2ogr is not on the PATH; %s",
			gdal.Install)
	}
	file, err := os.Create(filepath.Join(f.request.Scratch, "features.gml"))
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	f.members = bufio.NewWriterSize(file, 1<<20)
	_, _ = f.members.WriteString(`<?xml version="1.0" encoding="UTF-8"?>` + "\n" + // Flush returns any error.
		`<wfs:FeatureCollection xmlns:wfs="http://www.opengis.net/wfs/2.0" xmlns:gml="http://www.opengis.net/gml/3.2">`)
	pager := service.Pager{
		Query: f.query, SizeKey: "COUNT", OffsetKey: "STARTINDEX", StartAtZero: true,
		Get: f.page, Keep: f.keep, Content: content, Count: f.hits, Sink: f.into,
	}
	if err := pager.Read(ctx); err != nil {
		return nil, err
	}
	_, _ = f.members.WriteString("</wfs:FeatureCollection>")
	if err := errors.Join(f.members.Flush(), file.Close()); err != nil {
		return nil, err
	}

	if pager.Identified {
		f.into.Declare(spool.Column{Name: idColumn, Type: "string"})
	}
	for _, c := range f.columns {
		f.into.Declare(c)
	}
	f.into.Spatial = !f.isTable
	f.into.CRS, _ = crs.Parse(f.crs) // The publisher is told of an unknown one.
	if f.count > 0 {
		err = f.convert(ctx, file.Name())
	}
	if err = errors.Join(err, f.into.Only.Check(f.into.Columns)); err != nil || !pager.Identified {
		return nil, err
	}
	return []string{idColumn}, nil
}

var ids = regexp.MustCompile(`\s\w+:id="[^"]*"`)

// content leaves out the IDs of a feature's parts, which servers number afresh in each reply.
func content(f service.Feature) []byte { return ids.ReplaceAll(f.Shape, nil) }

func (f *features) hits(ctx context.Context) (int, error) {
	page, err := f.page(ctx, web.With(f.query, "RESULTTYPE", "hits"))
	return page.Matched, err
}

func (f *features) page(ctx context.Context, address *url.URL) (page service.Page, _ error) {
	err := f.get(ctx, address, func(document []byte) (err error) {
		page, err = parse(document, web.Param(address, "resultType") == "hits")
		return err
	})
	return page, err
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func parse(document []byte, onlyCounts bool) (page service.Page, _ error) {
	d := xml.NewDecoder(bytes.NewReader(document))
	var root xml.StartElement
	for root.Name.Local == "" {
		token, err := d.Token()
		if err != nil {
			return page, garbled(err)
		}
		root, _ = token.(xml.StartElement)
	}
	if root.Name.Local != "FeatureCollection" {
		return page, web.Garbled("the reply is not a list of features (%s)", web.Clip(string(document)))
	}
	page.Matched, page.Next = service.Count(attribute(root, "numberMatched")), attribute(root, "next")
	for {
		child, ok, err := nextChild(d)
		if err != nil {
			return page, garbled(err)
		}
		if !ok {
			break
		}
		if child.Name.Local != "member" {
			_ = d.Skip() // The next token has the same error.
			continue
		}
		member, err := readMember(d, document)
		if err != nil {
			return page, err
		}
		page.Features = append(page.Features, member)
	}
	// Servers that stream their reply write 0 before they know better.
	returned := service.Count(attribute(root, "numberReturned"))
	if !onlyCounts && returned > 0 && returned != len(page.Features) {
		return page, web.Garbled("a page states %d features, and has %d", returned, len(page.Features))
	}
	return page, nil
}

// nextChild returns the next element in the one that is being read, or false at its end.
func nextChild(d *xml.Decoder) (none xml.StartElement, ok bool, _ error) {
	for {
		token, err := d.Token()
		if child, isStart := token.(xml.StartElement); isStart || err != nil {
			return child, isStart, err
		}
		if _, isEnd := token.(xml.EndElement); isEnd {
			return none, false, nil
		}
	}
}

func readMember(d *xml.Decoder, document []byte) (f service.Feature, _ error) {
	start := d.InputOffset()
	feature, ok, err := nextChild(d)
	if err == nil && (!ok || feature.Name.Local == "FeatureCollection") {
		return f, service.Invalidf("it sends links or lists in place of features; copy the layer with ogr2ogr, " +
			"and publish that file")
	}
	if err == nil {
		err = d.Skip()
	}
	if err != nil {
		return f, garbled(err)
	}
	f.ID, f.Shape = service.LastingID(attribute(feature, "id")), document[start:d.InputOffset()]
	return f, garbled(d.Skip())
}

func (f *features) keep(page service.Page) error {
	for _, member := range page.Features {
		f.count, f.madeUp = f.count+1, f.madeUp || member.ID == ""
		f.into.Size += int64(len(member.Shape))
		if _, err := fmt.Fprintf(f.members, "<wfs:member>%s</wfs:member>\n", member.Shape); err != nil {
			return err
		}
	}
	return f.into.CheckSize()
}

// convert passes the GML's rows on.
func (f *features) convert(ctx context.Context, path string) error {
	note := func(text string) { f.request.Notef("%s", text) }
	table, err := gdal.GMLAsText.Open(ctx, path, rows.Options{Scratch: f.request.Scratch, Note: note})
	if err != nil {
		return service.Invalidf("its GML cannot be read: %v", err)
	}
	defer table.Close()
	d := table.Describe()
	f.into.Spatial, f.into.Size = f.into.Spatial || d.Geometry != "", 0
	// GDAL puts the axes in order only if the geometries name their CRS. A bare code has x first.
	f.into.Swapped = !d.CRS.Known() && f.into.CRS.NorthFirst() && !strings.HasPrefix(f.crs, "EPSG:")
	if !d.CRS.Equal(f.into.CRS) {
		f.into.CRS = cmp.Or(d.CRS, f.into.CRS)
	}
	read := 0
	err = table.Read(ctx, func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			if err := f.into.Add(f.feature(batch, row, d.Geometry)); err != nil {
				return err
			}
		}
		read += int(batch.NumRows())
		return nil
	})
	if err == nil && read != f.count {
		return service.Invalidf("GDAL finds %d of its %d features; copy the layer with ogr2ogr, and check that file",
			read, f.count)
	}
	return err
}

func (f *features) feature(batch arrow.RecordBatch, row int, geometry string) (feature service.Feature) {
	for i, column := range batch.Columns() {
		name := batch.ColumnName(i)
		switch {
		case column.IsNull(row), name == idColumn && f.madeUp:
		case name == geometry:
			feature.Shape = column.(*array.Binary).Value(row)
		default:
			value := spool.Value{Name: name, Kind: infer.Cell, Text: []byte(column.ValueStr(row))}
			// A property that the schema does not explain stays text, so that no code becomes a number.
			if f.into.Columns[f.into.Declare(spool.Column{Name: name, Type: "string"})].Type == "date" {
				value.Text = bytes.TrimSuffix(value.Text, []byte("Z"))
			}
			feature.Values = append(feature.Values, value)
		}
	}
	return feature
}
