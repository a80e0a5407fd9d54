package gdal

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
)

// This file looks at XML before GDAL does.

// eachElement visits the elements of a document until visit returns false. It refuses one that declares entities.
func eachElement(ctx context.Context, document io.Reader, visit func(xml.StartElement) bool) error {
	// Only names in ASCII matter here, so any encoding can pass for Latin-1.
	limited := &io.LimitedReader{R: document}
	d := xml.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(charmap.ISO8859_1.NewDecoder())))
	d.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for ctx.Err() == nil {
		limited.N = limits.XMLTextBytes
		token, err := d.RawToken()
		if limited.N <= 0 {
			return rows.Invalidf("it has a text or a tag past the limit of %d MiB; export it as GeoPackage",
				limits.XMLTextBytes>>20)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return rows.Invalidf("it is damaged: %v; export it again", err)
		}
		declaration, _ := token.(xml.Directive)
		if bytes.Contains(declaration, []byte("ENTITY")) {
			return rows.Invalidf("its XML declares entities, which may stand for other files; export it without them")
		}
		element, isElement := token.(xml.StartElement)
		if isElement && !visit(element) {
			return nil
		}
	}
	return ctx.Err()
}

// inspect is eachElement for the file that GDAL will open.
func (in *input) inspect(ctx context.Context, visit func(xml.StartElement) bool) error {
	file, err := os.Open(filepath.Join(in.folder, in.name))
	if err != nil {
		return err
	}
	defer file.Close()
	return eachElement(ctx, file, visit)
}

func stageXML(extension string) stager {
	return func(ctx context.Context, source, folder string) (input, error) {
		in := input{folder: folder}
		if err := in.addFile(ctx, stagedName(source, extension), source); err != nil {
			return in, err
		}
		return in, in.inspect(ctx, func(xml.StartElement) bool { return false })
	}
}

// ownFields has the settings that name GDAL's columns for the parts of a placemark, by their usual names.
var ownFields = map[string]string{
	"name": "LIBKML_NAME_FIELD", "description": "LIBKML_DESCRIPTION_FIELD", "timestamp": "LIBKML_TIMESTAMP_FIELD",
	"begin": "LIBKML_BEGIN_FIELD", "end": "LIBKML_END_FIELD", "icon": "LIBKML_ICON_FIELD", "id": "LIBKML_ID_FIELD",
	"visibility": "LIBKML_VISIBILITY_FIELD", "snippet": "LIBKML_SNIPPET_FIELD",
}

// seeKML takes account of an element of KML.
func (in *input) seeKML(element xml.StartElement) bool {
	switch element.Name.Local {
	case "Placemark":
		in.features++
	case "NetworkLink":
		in.links = true
	case "Data", "SimpleData":
		// Data with the name of one of GDAL's own columns would overwrite that, so the column makes way.
		for _, a := range element.Attr {
			name := strings.ToLower(a.Value)
			if a.Name.Local != "name" || ownFields[name] == "" {
				continue
			}
			setting := ownFields[name] + "=placemark_" + name
			if !slices.Contains(in.settings, setting) {
				in.settings = append(in.settings, setting)
			}
		}
	}
	return true
}

// inspectKML also bounds the documents so far, since GDAL holds them in memory.
func (in *input) inspectKML(ctx context.Context) error {
	if in.size > limits.KMLBytes {
		return rows.Invalidf("its KML is larger than the limit of %d MiB; export it as GeoPackage", limits.KMLBytes>>20)
	}
	return in.inspect(ctx, in.seeKML)
}

func stageKML(ctx context.Context, source, folder string) (input, error) {
	in := input{folder: folder}
	if err := in.addFile(ctx, stagedName(source, ".kml"), source); err != nil {
		return in, err
	}
	err := in.inspectKML(ctx)
	return in, err
}

// stageKMZ unpacks a lone document, because GDAL passes over the placemarks of one in a zip that also has links.
func stageKMZ(ctx context.Context, source, folder string) (input, error) {
	in := input{folder: folder}
	documents := 0
	err := eachEntry(ctx, source, func(name string, content io.Reader) error {
		if !strings.EqualFold(filepath.Ext(name), ".kml") {
			return in.content.AddFrom(ctx, name, content)
		}
		documents++
		if err := in.add(ctx, stagedName(source, ".kml"), io.LimitReader(content, limits.KMLBytes+1)); err != nil {
			return err
		}
		return in.inspectKML(ctx)
	})
	if err != nil || documents == 1 {
		return in, err
	}
	in.name, in.links = "", false // Its links are then to the other documents.
	err = in.addFile(ctx, stagedName(source, ".kmz"), source)
	return in, err
}
