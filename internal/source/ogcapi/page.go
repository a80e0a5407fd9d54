package ogcapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"portolan/internal/format/geojson"
	"portolan/internal/format/spool"
	"portolan/internal/geo/crs"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

var acceptFeatures = http.Header{"Accept": {"application/geo+json, application/json;q=0.9"}}

func (it *items) get(ctx context.Context, address *url.URL) (service.Page, error) {
	read := func(r web.Reply) (service.Page, error) { return parse(r, web.Param(address, "crs")) }
	return web.Get(ctx, it.client, web.Request{URL: address, Header: acceptFeatures}, read)
}

type featureCollection struct {
	Features                      *[]json.RawMessage
	Links                         []link
	NumberMatched, NumberReturned json.RawMessage
	CRS                           json.RawMessage
	Description, Detail, Message  string // Each is some servers' account of an error.
}

var errUnstatedCRS = errors.New("the server does not say whether its features are in the CRS that was asked for")

// parse gives each feature its ID as a first value without a name. asked is the request's CRS, or empty.
func parse(r web.Reply, asked string) (page service.Page, _ error) {
	reply, err := web.JSON[featureCollection](r)
	if err != nil {
		return page, err
	}
	if reply.Features == nil {
		return page, service.NotAPage(cmp.Or(reply.Description, reply.Detail, reply.Message, string(r.Body)))
	}
	page.Features = make([]service.Feature, len(*reply.Features))
	if err := page.CheckLength(service.Count(string(reply.NumberReturned))); err != nil {
		return page, err
	}
	page.Matched = service.Count(string(reply.NumberMatched))
	if next := find(reply.Links, "next"); next != nil {
		page.Next = next.Href
	}

	stated := strings.Trim(r.Header.Get("Content-Crs"), "<> ")
	member := geojson.CRS(reply.CRS)
	switch {
	case stated == "" && member.Known(): // GeoJSON's own member always has x first.
		page.System.CRS = cmp.Or(member.Code, member.Definition)
	case stated == "" && asked != "" && len(page.Features) > 0:
		return page, errUnstatedCRS
	default:
		system, _ := crs.Parse(cmp.Or(stated, crs.Default.Code)) // The publisher is told of an unknown one.
		page.System = service.System{CRS: system.Code, NorthFirst: system.NorthFirst()}
	}

	var parts geojson.Parts
	for i, raw := range *reply.Features {
		id, properties, shape, err := parts.Feature(raw)
		if err != nil {
			return page, service.Invalidf("the feature %.80q cannot be read: %v; leave it out with --where", id.Text, err)
		}
		lasting := service.LastingID(string(id.Text))
		if lasting == "" {
			id = spool.Value{}
		}
		page.Features[i] = service.Feature{ID: lasting, Values: slices.Insert(properties, 0, id), Shape: shape}
	}
	return page, nil
}
