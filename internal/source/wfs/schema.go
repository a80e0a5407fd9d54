package wfs

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"portolan/internal/format/spool"
	"portolan/internal/source/web"
)

// types gives Iceberg's type for each of XML Schema's that is not kept as text.
var types = map[string]string{
	"byte": "long", "short": "long", "int": "long", "long": "long", "integer": "long", "unsignedByte": "long",
	"unsignedShort": "long", "unsignedInt": "long", "unsignedLong": "long", "nonNegativeInteger": "long",
	"positiveInteger": "long", "float": "double", "double": "double", "decimal": "double", "boolean": "boolean",
	"date": "date", "dateTime": "timestamp", "time": "time", "TimeInstantType": "timestamp",
}

type complexType struct {
	Name       string    `xml:"name,attr"`
	Properties []element `xml:"complexContent>extension>sequence>element"`
}

type element struct {
	Name        string `xml:"name,attr"`
	Type        string `xml:"type,attr"`
	MaxOccurs   string `xml:"maxOccurs,attr"`
	Description string `xml:"annotation>documentation"`
	Restriction struct {
		Base string `xml:"base,attr"`
	} `xml:"simpleType>restriction"`
}

var geometryType = regexp.MustCompile(`(Geometry|Point|Curve|LineString|Surface|Polygon|Solid)PropertyType$`)

// schema is what a service's own document says of a feature type. Other documents that it names are not fetched.
type schema struct {
	columns      []spool.Column    // These are its plain properties.
	types        map[string]string // These are theirs, by name.
	geometryName string
	isTable      bool // It is known to have no geometry.
}

func (s *server) describe(ctx context.Context, name string) (*schema, error) {
	type definitions struct {
		Elements []element     `xml:"element"`
		Types    []complexType `xml:"complexType"`
	}
	address := web.With(s.address, "REQUEST", "DescribeFeatureType", "TYPENAMES", name, "TYPENAME", name)
	document, err := get(ctx, s, address, decode[definitions])
	if err != nil {
		return nil, err
	}
	described := &schema{types: map[string]string{}}
	own := slices.IndexFunc(document.Elements, func(e element) bool { return e.Name == local(name) })
	if own < 0 {
		return described, nil
	}
	typeName := local(document.Elements[own].Type)
	at := slices.IndexFunc(document.Types, func(t complexType) bool { return t.Name == typeName })
	if at < 0 {
		return described, nil
	}
	for _, e := range document.Types[at].Properties {
		kind := local(cmp.Or(e.Type, e.Restriction.Base))
		if geometryType.MatchString(kind) {
			described.geometryName = cmp.Or(described.geometryName, e.Name)
		}
		if (types[kind] != "" || kind == "string") && (e.MaxOccurs == "" || e.MaxOccurs == "1") {
			column := spool.Column{Name: e.Name, Type: cmp.Or(types[kind], kind), Description: e.Description}
			described.columns = append(described.columns, column)
			described.types[e.Name] = column.Type
		}
	}
	described.isTable = described.geometryName == ""
	return described, nil
}
