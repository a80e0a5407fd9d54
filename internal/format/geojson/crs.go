package geojson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"

	"portolan/internal/base/limits"
	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
)

// declaredCRS is what the "crs" members of 2008's GeoJSON say, wherever they are.
type declaredCRS struct {
	text  string // of the last one
	crs   crs.CRS
	plain bool // the last one names a known CRS and says nothing else
}

// readCRS reads the value of a "crs" member.
func (g *Geometries) readCRS() error {
	v, err := g.value()
	if err != nil || v.null() || string(v.text) == "{}" {
		return err
	}
	err = g.declared.set(v.text)
	g.leftOut = g.leftOut || !g.declared.plain
	return err
}

func (d *declaredCRS) set(text []byte) error {
	if string(text) == d.text {
		return nil
	}
	if len(text) > limits.CRSBytes {
		return fmt.Errorf("the CRS is longer than the limit of %d MiB", limits.CRSBytes>>20)
	}
	next := CRS(text)
	if d.text != "" && !next.Equal(d.crs) {
		return fmt.Errorf("it declares %s, after %s", next, d.crs)
	}
	d.text, d.crs = string(text), next
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	d.plain = next.Known() && !compoundURN.Match(text) && strict.Decode(new(crsMember)) == nil
	return nil
}

type crsMember struct {
	Type       string
	Properties struct {
		Name, Href, URN string
		Code            json.Number
	}
}

// compoundURN matches GDAL's name for a horizontal and a vertical system, and captures the first.
var compoundURN = regexp.MustCompile(`urn:ogc:def:crs,crs:([^,]+),crs:`)

// CRS returns the system that a "crs" member names, or an unknown one if the member cannot be read.
func CRS(text []byte) crs.CRS {
	var member crsMember
	name := string(text)
	if json.Unmarshal(text, &member) == nil {
		p := member.Properties
		name = cmp.Or(p.Name, p.URN, p.Href)
		if p.Code != "" {
			name = member.Type + ":" + p.Code.String()
		}
	}
	match := compoundURN.FindStringSubmatch(name)
	if match != nil {
		name = match[1]
	}
	parsed, err := crs.Parse(name)
	if err != nil {
		return crs.CRS{}
	}
	return parsed
}

func (d *declaredCRS) report(opts rows.Options) (_ crs.CRS, declared bool) {
	if d.text != "" && !d.crs.Known() && !opts.CRS.Known() {
		opts.Notef(`its "crs" member, %.100q, is not understood; name the CRS with --crs`, d.text)
	}
	if compoundURN.MatchString(d.text) && !opts.CRS.Known() {
		previous := columns.Primary(opts.Previous)
		if previous != nil && !previous.Geometry.CRS.Known() { // To give it a CRS now would be a break.
			return crs.CRS{}, true
		}
		opts.Notef("only the horizontal part of its CRS, %s, is recorded; give the whole with --crs", d.crs)
	}
	return d.crs, d.text != ""
}
