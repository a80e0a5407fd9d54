package ogcapi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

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

// read gives every feature to the sink, and returns the columns that identify one, if any do.
func (it *items) read(ctx context.Context) ([]string, error) {
	pager := service.Pager{
		Query: it.query, SizeKey: "limit", OffsetKey: "offset", Get: it.get, Keep: it.keep, Sink: it.into,
	}
	it.into.Spatial = true
	it.into.CRS = crs.Default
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
	if err := it.into.Only.Check(it.into.Columns); err != nil {
		return nil, err
	}
	if !pager.Identified || it.idsDiffer || !it.started {
		return nil, nil
	}
	return []string{it.idColumn}, nil
}

func (it *items) keep(page service.Page) error {
	for _, f := range page.Features {
		if !it.started {
			it.start(page.System, f)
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
func (it *items) start(system service.System, first service.Feature) {
	it.started = true
	it.idColumn = cmp.Or(it.idColumn, "id")
	it.into.CRS, _ = crs.Parse(system.CRS) // The publisher is told of an unknown one.
	it.into.Swapped = system.NorthFirst
	own := it.ownID(first)
	if own != nil && !bytes.Equal(own.Text, first.Values[0].Text) {
		it.idColumn = "feature_id"
	}
}
