// Package ogcapi reads a collection of OGC API - Features.
package ogcapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"portolan/internal/geo/crs"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

// Path matches the path of the collections, of one, or of its items. It captures the API's root and the collection.
var Path = regexp.MustCompile(`^(.*)/collections(?:/([^/]+)(?:/items)?)?/?$`)

type api struct {
	client     *web.Client
	address    *url.URL // It is that of the collections, with the parameters that choose features.
	collection string   // It is empty unless the address names one.
}

// New returns the service at an address that matches [Path], or that is its landing page.
func New(client *web.Client, address *url.URL) service.Service {
	a := &api{client: client}
	root := strings.TrimSuffix(address.Path, "/")
	if parts := Path.FindStringSubmatch(root); parts != nil {
		root, a.collection = parts[1], parts[2]
	}
	// An address that is copied from a browser also says how it was shown there.
	a.address = web.With(web.At(address, root+"/collections"), "f", "", "limit", "", "offset", "", "startindex", "")
	return a
}

type link struct{ Href, Rel, Type, Title string }

// IsLandingPage reports whether a document is that of such an API.
func IsLandingPage(document []byte) bool {
	var page struct{ Links []link }
	_ = json.Unmarshal(document, &page) // Anything else has no links.
	return find(page.Links, "data") != nil && find(page.Links, "conformance") != nil
}

// find returns the link with a relation, in its short or its long form. It prefers one to JSON.
func find(links []link, relation string) (found *link) {
	for _, l := range links {
		isBetter := found == nil || strings.Contains(l.Type, "json") && !strings.Contains(found.Type, "json")
		if isBetter && (l.Rel == relation || strings.HasSuffix(l.Rel, "/"+relation)) {
			found = &l
		}
	}
	return found
}

var acceptJSON = http.Header{"Accept": {"application/json, application/schema+json;q=0.9"}}

// describe gets a document below the collections.
func describe[T any](ctx context.Context, a *api, path string) (T, error) {
	address := web.At(a.address, a.address.Path+path)
	request := web.Request{URL: web.With(address, "bbox", "", "datetime", "", "crs", ""), Header: acceptJSON}
	document, err := web.Get(ctx, a.client, request, web.JSON[T])
	if isRefusal(err) && request.URL.RawQuery != "" { // The other parameters may also be only for the items.
		request.URL.RawQuery = ""
		return web.Get(ctx, a.client, request, web.JSON[T])
	}
	return document, err
}

// isRefusal reports whether a server has said that it does not have or understand something.
func isRefusal(err error) bool { return web.HasStatus(err, 400, 401, 403, 404, 405, 406, 501) }

type collection struct {
	ID, Title, ItemType string
	StorageCRS          string
	CRS                 []string
	Links               []link
	Extent              struct {
		Spatial struct {
			BBox json.RawMessage
			CRS  string
		}
	}
}

func (a *api) Layers(ctx context.Context) (layers []service.Layer, _ error) {
	if a.collection != "" {
		return []service.Layer{{ID: a.collection, Name: a.collection}}, nil
	}
	type listing struct {
		Collections []collection
		Links       []link
	}
	listed, err := describe[listing](ctx, a, "")
	if err != nil {
		return nil, err
	}
	if find(listed.Links, "next") != nil {
		return nil, service.Invalidf("it lists its collections on several pages; give the address of the one to publish")
	}
	for _, c := range listed.Collections {
		if c.ItemType == "feature" || c.ItemType == "" && find(c.Links, "items") != nil {
			layers = append(layers, service.Layer{ID: c.ID, Name: c.ID})
		}
	}
	return layers, nil
}

func (c *collection) about() service.About {
	about := service.About{Title: c.Title}
	if l := find(c.Links, "license"); l != nil {
		about.License = strings.TrimSpace(l.Title + " " + l.Href)
	}
	var boxes [][]float64
	_ = json.Unmarshal(c.Extent.Spatial.BBox, &boxes) // The extent is optional.
	system, _ := crs.Parse(cmp.Or(c.Extent.Spatial.CRS, crs.Default.Code))
	if len(boxes) > 0 && len(boxes[0]) >= 4 && system.Equal(crs.Default) {
		box := boxes[0]
		upper := box[len(box)/2:]
		about.Box = service.Box(box[0], box[1], upper[0], upper[1])
	}
	return about
}

// ownCRS returns the CRS in which the features are stored, or "" if that is the default or cannot be had.
func (c *collection) ownCRS() string {
	system, err := crs.Parse(c.StorageCRS)
	isOffered := slices.Contains(c.CRS, c.StorageCRS) || slices.Contains(c.CRS, "#/crs")
	if err != nil || !isOffered || system.Check() != nil || system.Equal(crs.Default) {
		return ""
	}
	return c.StorageCRS
}

func (a *api) Read(ctx context.Context, r service.Request, into *service.Sink) (service.About, error) {
	c, err := describe[collection](ctx, a, "/"+r.Layer)
	if err != nil {
		return service.About{}, err
	}
	about := c.about()
	s, err := a.schemaOf(ctx, &c, "/"+r.Layer)
	if err != nil {
		return about, err
	}
	items := &items{client: a.client, schema: s, into: into}
	items.query = web.At(a.address, a.address.Path+"/"+r.Layer+"/items")
	if err := items.filter(ctx, r); err != nil {
		return about, err
	}
	items.query = web.With(items.query, "crs", cmp.Or(web.Param(items.query, "crs"), c.ownCRS()))
	about.Key, err = items.read(ctx)
	if errors.Is(err, errUnstatedCRS) && !items.started {
		r.Notef("%v, so they are fetched as longitudes and latitudes", err)
		items.query = web.With(items.query, "crs", "")
		about.Key, err = items.read(ctx)
	}
	return about, err
}
