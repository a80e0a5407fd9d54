package ogcapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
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

// items is one reading of a collection.
type items struct {
	schema
	client *web.Client
	query  *url.URL
	into   *service.Sink

	started   bool
	idsDiffer bool // Some feature has a property with the name of the IDs' column, and another value.
}

// filter adds the request's filter to the query. Servers pass over one that they do not support, so it
// first asks for a contradiction.
func (it *items) filter(ctx context.Context, r service.Request) error {
	if r.Where == "" {
		return nil
	}
	filtered := web.With(it.query, "filter", r.Where) // The default language is CQL2 text.
	nothing := fmt.Sprintf("(%s) AND NOT (%[1]s)", r.Where)
	page, err := it.get(ctx, web.With(filtered, "filter", nothing, "limit", "1"))
	applies := err == nil && len(page.Features) == 0
	if web.MayBeTooMuch(err) { // It reads filters, though perhaps not that one.
		_, err = it.get(ctx, web.With(filtered, "limit", "1"))
		applies = err == nil
	}
	if applies {
		it.query = filtered
		return nil
	}
	it.into.Only = service.ParseConditions(r.Where)
	switch {
	case err != nil && (it.into.Only == nil || !isRefusal(err) && !web.MayBeTooMuch(err)):
		return err
	case it.into.Only == nil:
		return service.Invalidf("the server ignores filters; --where can then have only comparisons that are joined " +
			"by AND, such as \"kind = 'park' AND area > 10\"")
	}
	r.Notef("the server does not apply --where, so all its features are fetched and are filtered here")
	return nil
}

// read returns the key.
func (it *items) read(ctx context.Context) ([]string, error) {
	pager := service.Pager{
		Query: it.query, SizeKey: "limit", OffsetKey: "offset", Get: it.get, Keep: it.keep, Sink: it.into,
	}
	it.into.Spatial, it.into.CRS = true, crs.Default
	if it.complete {
		for _, c := range it.columns {
			it.into.Declare(c)
		}
	}
	if err := pager.Read(ctx); err != nil {
		return nil, err
	}
	for _, c := range it.columns {
		at := slices.IndexFunc(it.into.Columns, func(own spool.Column) bool { return own.Name == c.Name })
		if at >= 0 {
			it.into.Columns[at] = c
		} else if it.into.Rows == 0 {
			it.into.Declare(c)
		}
	}
	if err := it.into.Only.Check(it.into.Columns); err != nil || !pager.Identified || it.idsDiffer || !it.started {
		return nil, err
	}
	return []string{it.idColumn}, nil
}

var acceptFeatures = http.Header{"Accept": {"application/geo+json, application/json;q=0.9"}}

func (it *items) get(ctx context.Context, address *url.URL) (page service.Page, _ error) {
	err := it.client.Get(ctx, web.Request{URL: address, Header: acceptFeatures}, func(r web.Reply) (err error) {
		page, err = parse(r, web.Param(address, "crs"))
		return err
	})
	return page, err
}

// parse gives each feature its ID as a first value without a name. The page's context is its CRS,
// after a "y" if that axis comes first.
func parse(r web.Reply, asked string) (page service.Page, _ error) {
	var reply struct {
		Features                      *[]json.RawMessage
		Links                         []link
		NumberMatched, NumberReturned json.RawMessage
		CRS                           json.RawMessage
		Description, Detail, Message  string // Each is some servers' account of an error.
	}
	if err := r.JSON(&reply); err != nil {
		return page, err
	}
	if reply.Features == nil {
		said := cmp.Or(reply.Description, reply.Detail, reply.Message)
		return page, web.Garbled("the reply is not a list of features (%s)", web.Clip(cmp.Or(said, string(r.Body))))
	}
	returned := service.Count(string(reply.NumberReturned))
	if returned != service.Unknown && returned != len(*reply.Features) {
		return page, web.Garbled("a page states %d features, and has %d", returned, len(*reply.Features))
	}
	page.Matched = service.Count(string(reply.NumberMatched))
	if next := find(reply.Links, "next"); next != nil {
		page.Next = next.Href
	}

	stated := strings.Trim(r.Header.Get("Content-Crs"), "<> ")
	system, _ := crs.Parse(cmp.Or(stated, crs.Default.Code))
	switch old := geojson.CRS(reply.CRS); {
	case stated == "" && old.Known(): // GeoJSON's own member always has x first.
		page.Context = "x" + cmp.Or(old.Code, old.Definition)
	case stated == "" && asked != "" && len(*reply.Features) > 0:
		return page, errUnstatedCRS
	case system.NorthFirst():
		page.Context = "y" + system.Code
	default:
		page.Context = "x" + system.Code
	}

	var parts geojson.Parts
	for _, raw := range *reply.Features {
		id, properties, shape, err := parts.Feature(raw)
		if err != nil {
			return page, service.Invalidf("the feature %.80q cannot be read: %v; leave it out with --where", id.Text, err)
		}
		f := service.Feature{ID: service.LastingID(string(id.Text)), Values: slices.Insert(properties, 0, id), Shape: shape}
		if f.ID == "" {
			f.Values[0] = spool.Value{}
		}
		page.Features = append(page.Features, f)
	}
	return page, nil
}

var errUnstatedCRS = errors.New("the server does not say whether its features are in the CRS that was asked for")

func (it *items) keep(page service.Page) error {
	for _, f := range page.Features {
		if !it.started {
			it.start(page.Context, f)
		}
		id, own := &f.Values[0], it.ownID(f)
		if own != nil || id.IsNull() {
			it.idsDiffer = it.idsDiffer || own != nil && !bytes.Equal(own.Text, id.Text)
			f.Values = f.Values[1:]
		}
		id.Name = it.idColumn
		if it.into.Only != nil { // A filter is checked against the columns, even if no feature meets it.
			for _, v := range f.Values {
				it.into.Declare(spool.Column{Name: v.Name})
			}
		}
		if err := it.into.Add(f); err != nil {
			return err
		}
	}
	return nil
}

// ownID returns the property that has the name of the IDs' column, or nil.
func (it *items) ownID(f service.Feature) *spool.Value {
	at := slices.IndexFunc(f.Values[1:], func(v spool.Value) bool { return v.Name == it.idColumn })
	if at < 0 {
		return nil
	}
	return &f.Values[at+1]
}

// start takes the CRS from the first page, and names the column of the IDs as a GeoJSON file's would be.
func (it *items) start(system string, first service.Feature) {
	it.started, it.idColumn = true, cmp.Or(it.idColumn, "id")
	it.into.CRS, _ = crs.Parse(system[1:]) // The publisher is told of an unknown one.
	it.into.Swapped = system[0] == 'y'
	if own := it.ownID(first); own != nil && !bytes.Equal(own.Text, first.Values[0].Text) {
		it.idColumn = "feature_id"
	}
}
