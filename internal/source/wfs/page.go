package wfs

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"portolan/internal/base/limits"
	"portolan/internal/format/spool"
	"portolan/internal/source/service"
)

// parser reads one page. It leaves each feature's geometry as XML, in its Shape.
type parser struct {
	*xml.Decoder
	*schema
	document []byte

	feature service.Feature
	repeats map[string][]string // These are the feature's values that share a name.
}

func attribute(e xml.StartElement, name string) string {
	at := slices.IndexFunc(e.Attr, func(a xml.Attr) bool { return a.Name.Local == name })
	if at < 0 {
		return ""
	}
	return e.Attr[at].Value
}

func (s *schema) parse(document []byte, onlyCounts bool) (page service.Page, _ error) {
	p := &parser{Decoder: xml.NewDecoder(bytes.NewReader(document)), schema: s, document: document}
	var root xml.StartElement
	for root.Name.Local == "" {
		token, err := p.Token()
		if err != nil {
			return page, garbled(err)
		}
		root, _ = token.(xml.StartElement)
	}
	if root.Name.Local != "FeatureCollection" {
		return page, service.NotAPage(string(document))
	}
	page.Matched = service.Count(attribute(root, "numberMatched"))
	page.Next = attribute(root, "next")
	_, err := p.children(func(child xml.StartElement, _ int64) error {
		if child.Name.Local != "member" {
			return garbled(p.Skip())
		}
		err := p.member()
		page.Features = append(page.Features, p.feature)
		return err
	})
	// Servers that stream their reply write 0 before they know better.
	returned := service.Count(attribute(root, "numberReturned"))
	if err != nil || onlyCounts || returned == 0 {
		return page, err
	}
	return page, page.CheckLength(returned)
}

// children calls read with each element in the present one and its offset. It returns the text of one that has none.
func (p *parser) children(read func(child xml.StartElement, start int64) error) (text []byte, _ error) {
	isLeaf := true
	for {
		start := p.InputOffset()
		token, err := p.Token()
		if err != nil {
			return nil, garbled(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			isLeaf, text = false, nil
			if err := read(token, start); err != nil {
				return nil, err
			}
		case xml.CharData:
			if isLeaf {
				text = append(text, token...)
			}
		case xml.EndElement:
			return text, nil
		}
	}
}

var errNoFeature = service.Invalidf(
	"it sends links or lists in place of features; copy the layer with ogr2ogr, and publish that file")

func (p *parser) member() error {
	p.feature, p.repeats = service.Feature{}, nil
	count := 0
	_, err := p.children(func(feature xml.StartElement, _ int64) error {
		count++
		if feature.Name.Local == "FeatureCollection" {
			return errNoFeature
		}
		p.feature.ID = service.LastingID(attribute(feature, "id"))
		p.add(idColumn, []byte(p.feature.ID))
		_, err := p.children(func(property xml.StartElement, _ int64) error {
			if property.Name.Local == "boundedBy" {
				return garbled(p.Skip())
			}
			return p.property(property, property.Name.Local, 0)
		})
		return err
	})
	if err == nil && count != 1 {
		return errNoFeature
	}
	for i, v := range p.feature.Values {
		if all := p.repeats[v.Name]; all != nil {
			p.feature.Values[i].Text, _ = json.Marshal(all) // Strings always encode.
		}
	}
	return err
}

var geometries = regexp.MustCompile(
	`^(Multi|Composite|Orientable|Polyhedral|Triangulated)?(Point|LineString|Curve|Polygon|Surface|Solid|Geometry|Tin)$`)

// property reads an element's values. A nested one is named by its path, such as inspireId_localId.
func (p *parser) property(e xml.StartElement, name string, depth int) error {
	if depth > limits.ValueDepth || len(p.feature.Values)+len(e.Attr) > limits.Columns {
		return service.Invalidf("a feature is past the limit of %d properties, or of %d levels; ask for a file",
			limits.Columns, limits.ValueDepth)
	}
	for _, a := range e.Attr {
		isMarkup := a.Name.Space == "xmlns" || slices.Contains([]string{"id", "nil", "type", "xmlns"}, a.Name.Local)
		if !isMarkup {
			p.add(name+"_"+a.Name.Local, []byte(a.Value))
		}
	}
	text, err := p.children(func(child xml.StartElement, start int64) error {
		own := child.Name.Local
		if strings.Contains(child.Name.Space, "gml") && geometries.MatchString(own) {
			return p.geometry(name, start)
		}
		// In GML a name with a capital is that of a type, which says nothing of a value.
		if p.types[name] != "" || unicode.IsUpper(rune(own[0])) {
			return p.property(child, name, depth+1)
		}
		return p.property(child, name+"_"+own, depth+1)
	})
	if p.types[name] == "date" { // GeoServer gives dates a zone.
		text = bytes.TrimSuffix(text, []byte("Z"))
	}
	p.add(name, text)
	return err
}

// geometry keeps the main geometry as the feature's shape, and any other as text.
func (p *parser) geometry(name string, start int64) error {
	if err := p.Skip(); err != nil {
		return garbled(err)
	}
	shape := ids.ReplaceAll(p.document[start:p.InputOffset()], nil)
	if p.feature.Shape == nil && (name == p.geometryName || p.geometryName == "") {
		p.feature.Shape = shape
	} else {
		p.add(name, shape)
	}
	return nil
}

// ids matches the IDs of a geometry's parts, which servers number afresh in each reply.
var ids = regexp.MustCompile(` gml:id="[^"]*"`)

// add keeps a value. Several with one name become a list.
func (p *parser) add(name string, text []byte) {
	if len(bytes.TrimSpace(text)) == 0 {
		return
	}
	at := slices.IndexFunc(p.feature.Values, func(v spool.Value) bool { return v.Name == name })
	if at < 0 {
		p.feature.Values = append(p.feature.Values, spool.Value{Name: name, Text: text})
		return
	}
	if p.repeats == nil {
		p.repeats = map[string][]string{}
	}
	if p.repeats[name] == nil {
		p.repeats[name] = []string{string(p.feature.Values[at].Text)}
	}
	p.repeats[name] = append(p.repeats[name], string(text))
}
