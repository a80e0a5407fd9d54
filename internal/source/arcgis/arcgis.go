// Package arcgis reads a layer of an ArcGIS FeatureServer or MapServer.
package arcgis

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/format/esrijson"
	"portolan/internal/format/spool"
	"portolan/internal/geo"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

// Path matches the path of a service or a layer. It captures the service, the layer and any query.
var Path = regexp.MustCompile(`(?i)^(.*/(?:Feature|Map)Server)(?:/(\d+))?(/query)?/?$`)

type server struct {
	client  *web.Client
	address *url.URL // It is that of the service.
	layer   string   // It is empty unless the address names one.
}

// New returns the service at an address that matches [Path].
func New(client *web.Client, address *url.URL) (service.Service, error) {
	parts := Path.FindStringSubmatch(address.Path)
	if parts == nil || parts[3] != "" {
		return nil, service.Invalidf("give the address of the layer, as far as its number, and any filter with --where")
	}
	return &server{client: client, address: web.With(web.At(address, parts[1]), "f", ""), layer: parts[2]}, nil
}

// failed is how a service reports an error, with the status 200.
type failed struct {
	Error *struct {
		Code    json.Number
		Message string
		Details json.RawMessage
	}
}

func (f *failed) failure() error {
	if f.Error == nil {
		return nil
	}
	code, _ := f.Error.Code.Int64()
	details := strings.Trim(strings.TrimSuffix(string(f.Error.Details), "null"), `[]"`)
	return web.Refused(cmp.Or(int(code), http.StatusInternalServerError), f.Error.Message+" "+details)
}

type reply interface{ failure() error }

func decode(r web.Reply, into reply) error {
	if err := r.JSON(into); err != nil {
		return err
	}
	return into.failure()
}

// get returns a description, and where the redirects led.
func get[T any, P interface {
	*T
	reply
}](ctx context.Context, client *web.Client, address *url.URL) (described *T, at *url.URL, _ error) {
	err := client.Get(ctx, web.Request{URL: web.With(address, "f", "json")}, func(r web.Reply) error {
		described, at = new(T), r.URL
		return decode(r, P(described))
	})
	return described, at, err
}

func (s *server) Layers(ctx context.Context) (layers []service.Layer, _ error) {
	if s.layer != "" {
		return []service.Layer{{ID: s.layer, Name: s.layer}}, nil
	}
	type entry struct {
		ID          int
		Name, Type  string
		SubLayerIDs []int
	}
	type listing struct {
		failed
		Layers, Tables []entry
	}
	listed, _, err := get[listing](ctx, s.client, s.address)
	if err != nil {
		return nil, err
	}
	for _, e := range slices.Concat(listed.Layers, listed.Tables) {
		if len(e.SubLayerIDs) == 0 && slices.Contains([]string{"", "Feature Layer", "Table"}, e.Type) {
			layers = append(layers, service.Layer{ID: strconv.Itoa(e.ID), Name: e.Name})
		}
	}
	return layers, nil
}

// description is what a layer says of itself.
type description struct {
	failed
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

// namesNow matches a filter that can give other features though none was edited.
var namesNow = regexp.MustCompile(`(?i)current_|\bnow\b|getdate|getutcdate|sysdate`)

func (s *server) Read(ctx context.Context, r service.Request, into *service.Sink) (about service.About, _ error) {
	if _, err := strconv.ParseUint(r.Layer, 10, 32); err != nil {
		return about, service.Invalidf("%q is not the number of a layer; name the source again", r.Layer)
	}
	address := web.At(s.address, s.address.Path+"/"+r.Layer)
	d, address, err := get[description](ctx, s.client, address)
	if err != nil {
		return about, err
	}
	about = service.About{Title: d.Name, License: d.CopyrightText, Box: d.box()}
	if !namesNow.MatchString(r.Where) {
		about.Revision = d.revision()
	}
	if about.Revision != "" && about.Revision == r.Revision {
		return about, service.ErrUnchanged
	}

	l := &layer{description: d, client: s.client, where: cmp.Or(r.Where, "1=1"), into: into}
	l.query = web.With(web.At(address, strings.TrimSuffix(address.Path, "/")+"/query"), "f", "")
	l.idField = cmp.Or(d.ObjectIDField, d.fieldOf("esriFieldTypeOID"))
	if len(d.Fields) == 0 || l.idField == "" {
		return about, service.Invalidf("it is not a layer of features with object IDs; choose another")
	}
	if err := l.read(ctx); err != nil {
		return about, err
	}
	after, _, err := get[description](ctx, s.client, address)
	if err == nil && after.revision() != d.revision() {
		return about, service.Unsteadyf("it was edited while it was read")
	}

	// Object IDs change when a layer is loaded afresh, and global ones do not.
	about.Key = []string{l.idField}
	if l.globalID != "" {
		about.Key = []string{l.globalID}
	}
	return about, err
}
