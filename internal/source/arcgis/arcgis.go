// Package arcgis reads a layer of an ArcGIS FeatureServer or MapServer.
package arcgis

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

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

func (f failed) failure() error {
	if f.Error == nil {
		return nil
	}
	code, _ := f.Error.Code.Int64()
	details := strings.Trim(strings.TrimSuffix(string(f.Error.Details), "null"), `[]"`)
	return web.Refused(cmp.Or(int(code), http.StatusInternalServerError), f.Error.Message+" "+details)
}

// decode reads a reply whose type embeds failed.
func decode[T interface{ failure() error }](r web.Reply) (T, error) {
	reply, err := web.JSON[T](r)
	if err != nil {
		return reply, err
	}
	return reply, reply.failure()
}

func asJSON(address *url.URL) web.Request { return web.Request{URL: web.With(address, "f", "json")} }

func (s *server) describe(ctx context.Context, address *url.URL) (*description, error) {
	return web.Get(ctx, s.client, asJSON(address), func(r web.Reply) (*description, error) {
		d, err := decode[description](r)
		d.address = r.URL
		return &d, err
	})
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
	listed, err := web.Get(ctx, s.client, asJSON(s.address), decode[listing])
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

// namesNow matches a filter that can give other features though none was edited.
var namesNow = regexp.MustCompile(`(?i)current_|\bnow\b|getdate|getutcdate|sysdate`)

func (s *server) Read(ctx context.Context, r service.Request, into *service.Sink) (about service.About, _ error) {
	if _, err := strconv.ParseUint(r.Layer, 10, 32); err != nil {
		return about, service.Invalidf("%q is not the number of a layer; name the source again", r.Layer)
	}
	d, err := s.describe(ctx, web.At(s.address, s.address.Path+"/"+r.Layer))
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
	l.query = web.With(web.At(d.address, strings.TrimSuffix(d.address.Path, "/")+"/query"), "f", "")
	l.idField = cmp.Or(d.ObjectIDField, d.fieldOf("esriFieldTypeOID"))
	if len(d.Fields) == 0 || l.idField == "" {
		return about, service.Invalidf("it is not a layer of features with object IDs; choose another")
	}
	if err := l.read(ctx); err != nil {
		return about, err
	}
	after, err := s.describe(ctx, d.address)
	if err != nil {
		return about, err
	}
	if after.revision() != d.revision() {
		return about, service.Unsteadyf("it was edited while it was read")
	}

	// Object IDs change when a layer is loaded afresh, and global ones do not.
	about.Key = []string{cmp.Or(l.globalID, l.idField)}
	return about, nil
}
