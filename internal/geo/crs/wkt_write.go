package crs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// WKT returns the system as well-known text on one line: its own definition if that is WKT, and else
// WKT 2. It returns "" if too little is known of the system.
func (c CRS) WKT() string {
	if wktStart.MatchString(c.Definition) {
		return strings.NewReplacer("\n", " ", "\r", " ").Replace(c.Definition)
	}
	r := c.resolve()
	if !r.complete() && r.kind != engineeringType {
		return ""
	}
	if c.isProjJSON() {
		return r.doc.wkt()
	}
	return cmp.Or(r.registered(), r.doc).wkt()
}

// element writes a keyword and those of its parts that are not empty.
func element(keyword string, parts ...string) string {
	return keyword + "[" + strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ",") + "]"
}

func wktName(name string) string {
	return `"` + strings.NewReplacer(`"`, `""`, "\n", " ", "\r", " ").Replace(cmp.Or(name, "unknown")) + `"`
}

func wktNumber(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

func (d *document) wkt() string {
	if d == nil {
		return ""
	}
	name := wktName(d.Name)
	switch {
	case d.Source != nil && d.Transformation != nil:
		return element("BOUNDCRS", element("SOURCECRS", d.Source.wkt()), element("TARGETCRS", d.Target.wkt()),
			d.Transformation.wkt("ABRIDGEDTRANSFORMATION"))
	case len(d.Components) > 0:
		parts := []string{name}
		for _, component := range d.Components {
			parts = append(parts, component.wkt())
		}
		return element("COMPOUNDCRS", append(parts, d.wktID())...)
	case d.Base != nil && d.Conversion != nil:
		base := element("BASEGEOGCRS", wktName(d.Base.Name), d.Base.datum().wkt(), d.Base.angles().wkt(), d.Base.wktID())
		if d.Type != projectedType { // A rotated pole is derived, but is still in degrees.
			return element("GEOGCRS", name, base, d.Conversion.wkt("DERIVINGCONVERSION"), d.System.wkt(), d.wktID())
		}
		return element("PROJCRS", name, base, d.Conversion.wkt("CONVERSION"), d.System.wkt(), d.wktID())
	case d.Type == verticalType:
		return element("VERTCRS", name, element("VDATUM", wktName(d.datum().Name)), d.System.wkt(), d.wktID())
	case d.Type == engineeringType:
		return element("ENGCRS", name, element("EDATUM", wktName(d.datum().Name)), d.System.wkt(), d.wktID())
	}
	return element("GEODCRS", name, d.datum().wkt(), d.System.wkt(), d.wktID())
}

func (i identified) wktID() string {
	authority, code, found := strings.Cut(i.ownCode(), ":")
	if !found {
		return ""
	}
	if _, err := strconv.Atoi(code); err != nil {
		code = wktName(code)
	}
	return element("ID", wktName(authority), code)
}

// wkt writes an ensemble as one datum, as WKT 2 did before 2019.
func (d *datum) wkt() string {
	e := cmp.Or(d.Ellipsoid, new(ellipsoid))
	major, inverseFlattening := cmp.Or(e.SemiMajor.in(metre), e.Radius.in(metre)), e.InverseFlattening
	minor := e.SemiMinor.in(metre)
	if minor != 0 && minor != major {
		inverseFlattening = major / (major - minor)
	}
	shape := element("ELLIPSOID", wktName(e.Name), wktNumber(major), wktNumber(inverseFlattening), metre.wkt())
	m := cmp.Or(d.Meridian, &meridian{Name: "Greenwich"})
	return element("DATUM", wktName(strings.TrimSuffix(d.Name, " ensemble")), shape) + "," +
		element("PRIMEM", wktName(m.Name), wktNumber(m.Longitude.in(degree)), degree.wkt())
}

func (u unit) wkt() string {
	if u.Factor == 0 {
		return ""
	}
	keywords := map[string]string{metre.Type: "LENGTHUNIT", degree.Type: "ANGLEUNIT", unity.Type: "SCALEUNIT"}
	return element(cmp.Or(keywords[u.Type], "UNIT"), wktName(u.Name), wktNumber(u.Factor))
}

func (a axes) wkt() string {
	parts := []string{element("CS", a.Subtype, strconv.Itoa(len(a.Axis)))}
	for _, axis := range a.Axis {
		name, along := axis.Name, ""
		if axis.Abbreviation != "" {
			name += " (" + axis.Abbreviation + ")"
		}
		if axis.Meridian != nil {
			along = element("MERIDIAN", wktNumber(axis.Meridian.Longitude.in(degree)), degree.wkt())
		}
		parts = append(parts, element("AXIS", wktName(name), axis.Direction, along, axis.Unit.wkt()))
	}
	return strings.Join(parts, ",")
}

func (o *operation) wkt(keyword string) string {
	parts := []string{wktName(o.Name), element("METHOD", wktName(o.Method.Name), o.Method.wktID())}
	for _, p := range o.Parameters {
		parts = append(parts, p.wkt(keyword == "ABRIDGEDTRANSFORMATION"))
	}
	return element(keyword, parts...)
}

// wkt leaves out the units of an abridged datum shift, where a scale is a ratio.
func (p parameter) wkt(abridged bool) string {
	value, isNumber := p.Value.(float64)
	if !isNumber {
		return element("PARAMETERFILE", wktName(p.Name), wktName(fmt.Sprint(p.Value)))
	}
	at := helmertIndex(p.Name)
	if !abridged || at < 0 {
		return element("PARAMETER", wktName(p.Name), wktNumber(value), p.Unit.wkt(), p.wktID())
	}
	value = p.in(helmertParameters[at].unit)
	if helmertParameters[at].unit == perMillion {
		value = 1 + value*perMillion.Factor
	}
	return element("PARAMETER", wktName(p.Name), wktNumber(value), p.wktID())
}
