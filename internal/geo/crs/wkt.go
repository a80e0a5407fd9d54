package crs

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"portolan/internal/geo/crs/registry"
)

var (
	wktGeographic = []string{
		"GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "GEODETICCRS", "GEOCCS", "BASEGEOGCRS", "BASEGEODCRS",
	}
	wktDatums = []string{
		"DATUM", "GEODETICDATUM", "TRF", "ENSEMBLE", "VDATUM", "VERT_DATUM", "VERTICALDATUM", "VRF",
		"EDATUM", "ENGINEERINGDATUM", "LOCAL_DATUM",
	}
	wktUnits = map[string]string{"LENGTHUNIT": metre.Type, "ANGLEUNIT": degree.Type, "SCALEUNIT": unity.Type}
)

// readWKT reads WKT1, in OGC's or Esri's dialect, and WKT2.
func readWKT(text string) (*document, error) {
	nodes, err := scanWKT(text)
	if err != nil {
		return nil, err
	}
	if len(nodes) == 1 {
		return nodes[0].system(), nil
	}
	return compound(nodes[0].text(0)+" + "+nodes[1].text(0), nodes), nil
}

func (n *node) id() identified {
	id := n.child("ID", "AUTHORITY")
	if id.text(0) != "" && id.text(1) != "" {
		return identifiedAs(id.text(0) + ":" + strings.TrimSpace(id.text(1)))
	}
	return identified{}
}

// system returns a document with no type for a kind of system that is not understood.
func (n *node) system() *document {
	doc := &document{Name: cmp.Or(n.text(0), "unknown"), identified: n.id()}
	keyword := n.keyword
	switch {
	case slices.Contains(wktGeographic, keyword):
		n.geographic(doc)
		return bind(doc, n.towgs84())
	case keyword == "PROJCS":
		n.projectedWKT1(doc)
		return bind(doc, n.child("GEOGCS").towgs84())
	case keyword == "PROJCRS" || keyword == "PROJECTEDCRS":
		doc.Type, doc.Base = projectedType, n.base()
		doc.Conversion = n.child("CONVERSION").operation(doc.Base.angles(), n.axisUnit(metre))
		doc.System = n.axes("Cartesian", metre, "east", "north")
	case keyword == "COMPD_CS" || keyword == "COMPOUNDCRS":
		doc = compound(doc.Name, n.children)
		doc.identified = n.id()
	case keyword == "BOUNDCRS":
		source, target := n.child("SOURCECRS"), n.child("TARGETCRS")
		if source != nil && target != nil && len(source.children) > 0 && len(target.children) > 0 {
			doc = &document{Type: boundType, Source: source.children[0].system(), Target: target.children[0].system()}
			doc.Transformation = n.child("ABRIDGEDTRANSFORMATION").abridged()
		}
	case slices.Contains([]string{"VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS"}, keyword):
		n.vertical(doc)
	case slices.Contains([]string{"LOCAL_CS", "ENGCRS", "ENGINEERINGCRS"}, keyword):
		doc.Type, doc.Datum = engineeringType, &datum{Name: n.child(wktDatums...).text(0)}
		doc.System = n.axes("Cartesian", metre, "east", "north")
	}
	return doc
}

func compound(name string, parts []*node) *document {
	doc := &document{Type: compoundType, Name: name}
	for _, part := range parts {
		if part.keyword == "VERTCS" && part.child("DATUM") != nil && len(doc.Components) == 1 {
			// This is how Esri gives heights above the ellipsoid.
			return withHeight(doc.Components[0], part.unit(metre))
		}
		if strings.HasSuffix(part.keyword, "CS") || strings.HasSuffix(part.keyword, "CRS") {
			doc.Components = append(doc.Components, part.system())
		}
	}
	return doc
}

func withHeight(doc *document, in unit) *document {
	flat := cmp.Or(doc.Source, doc)
	height := axis{Name: "Ellipsoidal height", Abbreviation: "h", Direction: "up", Unit: in}
	flat.System.Axis = append(flat.System.Axis, height)
	flat.identified = identified{}
	return doc
}

func (n *node) base() *document {
	base := n.child(wktGeographic...)
	if base == nil {
		return &document{}
	}
	doc := &document{Name: cmp.Or(base.text(0), "unknown"), identified: base.id()}
	base.geographic(doc)
	return doc
}

func (d *document) angles() unit {
	if len(d.System.Axis) == 0 {
		return degree
	}
	return d.System.Axis[0].Unit
}

func (n *node) geographic(doc *document) {
	switch {
	case n.keyword == "GEOCCS" || strings.EqualFold(n.child("CS").text(0), "Cartesian"):
		doc.Type = geodeticType
		doc.System = newAxes("Cartesian", n.axisUnit(metre), "geocentricX", "geocentricY", "geocentricZ")
	case n.child("DERIVINGCONVERSION") != nil:
		doc.Type, doc.Base = "DerivedGeographicCRS", n.base()
		doc.System = n.axes("ellipsoidal", degree, "east", "north")
		doc.Conversion = n.child("DERIVINGCONVERSION").operation(degree, metre)
		return
	default:
		doc.Type, doc.System = geographicType, n.axes("ellipsoidal", degree, "east", "north")
	}
	if height := n.child("LINUNIT"); height != nil {
		withHeight(doc, unit{metre.Type, height.text(0), height.number(1)}.tidy())
	}
	frame := n.child(wktDatums...)
	doc.Datum = &datum{Type: "GeodeticReferenceFrame", Name: cmp.Or(frame.text(0), "unknown")}
	doc.Datum.Meridian = n.meridian(doc.angles())
	if shape := frame.child("SPHEROID", "ELLIPSOID"); shape != nil {
		doc.Datum.Ellipsoid = newEllipsoid(shape.text(0), shape.number(1)*shape.unit(metre).Factor, shape.number(2))
	}
	if frame != nil && frame.keyword == "ENSEMBLE" {
		doc.Datum.Name = strings.TrimSuffix(doc.Datum.Name, " ensemble")
	}
}

func (n *node) meridian(angles unit) *meridian {
	prime := n.child("PRIMEM", "PRIMEMERIDIAN")
	longitude := prime.number(1)
	switch {
	case longitude == 0:
		return nil
	case math.Abs(longitude-2.5969213) < 1e-6: // This is Paris in grads, whatever unit the file names.
		longitude *= 0.9
	case !strings.HasSuffix(n.keyword, "CS"): // In WKT1, GDAL and Esri write degrees.
		longitude = measure{longitude, prime.unit(angles)}.in(degree)
	}
	return &meridian{prime.text(0), measure{Value: longitude}}
}

func (n *node) towgs84() (values []float64) {
	if shift := n.child("DATUM").child("TOWGS84"); shift != nil {
		for i := range 7 {
			values = append(values, shift.number(i))
		}
	}
	return values
}

func (n *node) vertical(doc *document) {
	direction := "up"
	for _, p := range n.all("PARAMETER") {
		if strings.EqualFold(p.text(0), "Direction") && p.number(1) < 0 {
			direction = "down"
		}
	}
	doc.Type, doc.System = verticalType, n.axes("vertical", metre, direction)
	doc.Datum = &datum{Type: "VerticalReferenceFrame", Name: cmp.Or(n.child(wktDatums...).text(0), "unknown")}
}

// unit returns the unit that a node gives, or else the usual one for its kind of value.
func (n *node) unit(usual unit) unit {
	u := n.child("UNIT", "LENGTHUNIT", "ANGLEUNIT", "SCALEUNIT")
	if u.number(1) <= 0 {
		return usual
	}
	return unit{cmp.Or(wktUnits[u.keyword], usual.Type), u.text(0), u.number(1)}.tidy()
}

func (n *node) axisUnit(usual unit) unit { return n.child("AXIS").unit(n.unit(usual)) }

var axisLabel = regexp.MustCompile(`^(.*?)\s*\(([^()]*)\)$`)

// axes returns those that a node lists, or else ones in the usual directions.
func (n *node) axes(subtype string, usual unit, directions ...string) axes {
	listed, shared := n.all("AXIS"), n.unit(usual)
	if len(listed) < len(directions) {
		return newAxes(subtype, shared, directions...)
	}
	all := axes{Subtype: subtype}
	for _, a := range listed {
		direction := strings.ToLower(a.text(1))
		if direction == "other" {
			direction = "unspecified"
		}
		read := newAxes(subtype, a.unit(shared), direction).Axis[0]
		if direction == "up" && read.Unit.Type != metre.Type {
			read.Unit = metre
		}
		if label := axisLabel.FindStringSubmatch(a.text(0)); label != nil {
			read.Name, read.Abbreviation = cmp.Or(label[1], read.Name), label[2]
		}
		if along := a.child("MERIDIAN"); along != nil {
			read.Meridian = &meridian{Longitude: measure{Value: measure{along.number(0), along.unit(degree)}.in(degree)}}
		}
		all.Axis = append(all.Axis, read)
	}
	return all
}

// operation reads a method and its parameters, given the units of those that name none.
func (n *node) operation(angles, lengths unit) *operation {
	method := n.child("METHOD", "PROJECTION")
	op := &operation{Name: cmp.Or(n.text(0), "unknown"), Method: named{method.text(0), method.id()}}
	for _, p := range n.all("PARAMETER") {
		usual := map[unit]unit{degree: angles, metre: lengths, unity: unity}[parameterUnit(p.text(0))]
		op.Parameters = append(op.Parameters, parameter{p.text(0), p.number(1), p.unit(usual), p.id()})
	}
	for _, p := range n.all("PARAMETERFILE") {
		op.Parameters = append(op.Parameters, parameter{Name: p.text(0), Value: p.text(1), identified: p.id()})
	}
	return op
}

// abridged reads a transformation whose units are fixed, and whose scale is a ratio.
func (n *node) abridged() *operation {
	op := n.operation(degree, metre)
	for i, p := range op.Parameters {
		if at := helmertIndex(p.Name); at >= 0 {
			if value, ok := p.Value.(float64); ok && at == 6 && math.Abs(value-1) < 1e-3 {
				op.Parameters[i].Value = math.Round((value-1)*1e15) / 1e9
			}
			op.Parameters[i].Unit = helmertParameters[at].unit
		}
	}
	return op
}

// projectedWKT1 reads a PROJCS, whose names for methods and parameters are not EPSG's.
func (n *node) projectedWKT1(doc *document) {
	doc.Type, doc.Base = projectedType, n.base()
	doc.Conversion = n.operation(doc.Base.angles(), n.unit(metre))
	c := readConversion(doc.Conversion)
	if c.isMercator() && n.saysWebMercator() {
		c.makeWebMercator()
	}
	doc.System = n.axes("Cartesian", metre, c.directions[:]...)
	if n.child("AXIS") == nil { // GDAL leaves out axes that run south and west.
		if strings.HasSuffix(doc.Name, "/ Krovak") {
			doc.System = n.axes("Cartesian", metre, "south", "west")
		} else if listed := lookUp(doc.code()); listed != nil && orient(listed.System) != (orientation{}) {
			doc.System.Axis = slices.Clone(listed.System.Axis)
		}
	}
	if standard := c.standard(doc.System); standard != nil {
		doc.Conversion = standard
	}
}

// saysWebMercator looks for the signs that WKT1, which has no name for the method, leaves.
func (n *node) saysWebMercator() bool {
	name := registry.Fold(n.text(0))
	signs := []string{"pseudomercator", "webmercator", "googlemaps", "popularvisualisation"}
	return strings.Contains(n.child("EXTENSION").text(1), "+nadgrids=@null") ||
		slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(name, sign) })
}
