package arcgis

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"portolan/internal/format/esrijson"
	"portolan/internal/format/spool"
	"portolan/internal/geo"
)

// description is what a layer says of itself.
type description struct {
	failed
	address *url.URL // It is where the redirects led.

	Name, CopyrightText          string
	GeometryType                 string
	HasZ, HasM                   bool
	ObjectIDField, GlobalIDField string
	MaxRecordCount               int
	Fields                       []field
	TypeIDField                  string
	Types                        []struct {
		ID   any
		Name string
	}
	EditingInfo struct{ LastEditDate, DataLastEditDate int64 }
	Extent      struct {
		XMin, YMin, XMax, YMax any // Each is a number, or "NaN".
		SpatialReference       json.RawMessage
	}
}

type field struct {
	Name, Type, Alias string
	Domain            struct {
		CodedValues []struct {
			Code any
			Name string
		}
	}
}

// revision is empty unless the layer tells when it was last edited.
func (d *description) revision() string {
	if d.EditingInfo.LastEditDate == 0 && d.EditingInfo.DataLastEditDate == 0 {
		return ""
	}
	return fmt.Sprint(d.EditingInfo.LastEditDate, "-", d.EditingInfo.DataLastEditDate)
}

// fieldOf returns the name of the first field of a type, or "".
func (d *description) fieldOf(kind string) string {
	for _, f := range d.Fields {
		if f.Type == kind {
			return f.Name
		}
	}
	return ""
}

// column keeps a field's codes as they are, and explains them in its description.
func (d *description) column(f field) spool.Column {
	var parts, codes []string
	if f.Alias != "" && !strings.EqualFold(f.Alias, f.Name) {
		parts = append(parts, f.Alias)
	}
	explain := func(code any, name string) {
		if number, isNumber := code.(float64); isNumber {
			code = strconv.FormatFloat(number, 'f', -1, 64)
		}
		codes = append(codes, fmt.Sprint(code, " = ", name))
	}
	for _, v := range f.Domain.CodedValues {
		explain(v.Code, v.Name)
	}
	if codes == nil && strings.EqualFold(f.Name, d.TypeIDField) {
		for _, t := range d.Types {
			explain(t.ID, t.Name)
		}
	}
	if codes != nil {
		parts = append(parts, "Codes: "+strings.Join(codes, "; "))
	}
	return spool.Column{Name: f.Name, Type: esrijson.TypeOf(f.Type), Description: strings.Join(parts, ". ")}
}

func (d *description) box() *geo.Extent {
	var corners []float64
	for _, corner := range []any{d.Extent.XMin, d.Extent.YMin, d.Extent.XMax, d.Extent.YMax} {
		if number, isNumber := corner.(float64); isNumber {
			corners = append(corners, number)
		}
	}
	system, err := esrijson.System(d.Extent.SpatialReference)
	if err != nil || len(corners) < 4 {
		return nil
	}
	return geo.Outline(system, corners[0], corners[1], corners[2], corners[3])
}
