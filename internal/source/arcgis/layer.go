package arcgis

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"portolan/internal/base/limits"
	"portolan/internal/base/parallel"
	"portolan/internal/format/esrijson"
	"portolan/internal/format/geojson"
	"portolan/internal/format/infer"
	"portolan/internal/format/spool"
	"portolan/internal/geo/crs"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

// layer is one reading of a layer. It lists the object IDs, asks for exactly those, and lists them again.
// Offsets are never used, so no cap and no edit can shift a page.
type layer struct {
	*description
	client *web.Client
	query  *url.URL
	where  string
	into   *service.Sink

	idField  string
	globalID string // It is empty unless every feature so far has one.
	dates    map[string]bool
	noPost   atomic.Bool
}

// ask makes a query. A long one is a POST, if the server takes that.
func (l *layer) ask(ctx context.Context, read func(web.Reply) error, pairs ...string) error {
	const longestGet = 1800
	address := web.With(l.query, append(pairs, "f", "json")...)
	if len(address.RawQuery) > longestGet && !l.noPost.Load() {
		form := web.With(new(url.URL), append(pairs, "f", "json")...).Query()
		err := l.client.Get(ctx, web.Request{URL: l.query, Method: http.MethodPost, Form: form}, read)
		f, _ := errors.AsType[*web.Failure](err)
		if f == nil || !slices.Contains([]int{403, 404, 405, 501}, f.Status) {
			return err
		}
		l.noPost.Store(true)
	}
	return l.client.Get(ctx, web.Request{URL: address}, read)
}

func (l *layer) count(ctx context.Context) (count int, _ error) {
	read := func(r web.Reply) error {
		var counted struct {
			failed
			Count *int
		}
		if err := decode(r, &counted); err != nil {
			return err
		}
		if counted.Count == nil {
			return web.Garbled("the reply does not have the count that was asked for")
		}
		count = *counted.Count
		return service.CheckCount(count)
	}
	err := l.ask(ctx, read, "where", l.where, "returnCountOnly", "true")
	return count, err
}

// ids returns the object IDs in order. Some servers cap even that list, so it may take several.
func (l *layer) ids(ctx context.Context) (ids []int64, _ error) {
	count, err := l.count(ctx)
	if err != nil {
		return nil, err
	}
	read := func(r web.Reply) error {
		var listed struct {
			failed
			ObjectIDs []int64
		}
		err := decode(r, &listed)
		if err == nil {
			ids = append(ids, listed.ObjectIDs...)
		}
		return err
	}
	where, order := l.where, ""
	for range limits.SourcePages {
		before := len(ids)
		if err := l.ask(ctx, read, "where", where, "returnIdsOnly", "true", "orderByFields", order); err != nil {
			return nil, err
		}
		slices.Sort(ids)
		ids = slices.Compact(ids)
		if len(ids) >= count || len(ids) == before {
			break
		}
		if order == "" { // A part of the list is of use only if it is the start.
			ids, order = nil, l.idField
			continue
		}
		where = fmt.Sprintf("(%s) AND %s > %d", l.where, l.idField, ids[len(ids)-1])
	}
	if len(ids) != count {
		return nil, service.Unsteadyf("it states %d features, and lists %d different IDs", count, len(ids))
	}
	return ids, nil
}

func (l *layer) read(ctx context.Context) error {
	l.dates, l.globalID = map[string]bool{}, cmp.Or(l.GlobalIDField, l.fieldOf("esriFieldTypeGlobalID"))
	for _, f := range l.Fields {
		if esrijson.TypeOf(f.Type) != "" {
			l.into.Declare(l.column(f))
		}
		l.dates[f.Name] = f.Type == "esriFieldTypeDate"
	}
	l.into.Spatial = l.GeometryType != ""
	ids, err := l.ids(ctx)
	if err != nil {
		return err
	}
	const mostIDs = 2000
	size := min(cmp.Or(max(l.MaxRecordCount, 0), 1000), mostIDs)
	if len(ids) > size*limits.SourcePages {
		return service.Invalidf("it has more than the limit of %d pages; publish it in parts with --where",
			limits.SourcePages)
	}
	for window := range slices.Chunk(ids, size*limits.SourceRequests) {
		var pages []*page
		for part := range slices.Chunk(window, size) {
			pages = append(pages, &page{ids: part, features: make([]service.Feature, len(part))})
		}
		if err := parallel.Each(ctx, len(pages), pages, l.fill); err != nil {
			return err
		}
		for _, p := range pages {
			if err := l.keep(p); err != nil {
				return err
			}
		}
		l.into.Progress(l.into.Rows, int64(len(ids)), l.into.Size)
	}
	if !l.into.CRS.Known() {
		l.into.CRS, _ = esrijson.System(l.Extent.SpatialReference) // The publisher is told of an unknown one.
	}
	again, err := l.ids(ctx)
	if err == nil && !slices.Equal(ids, again) {
		return service.Unsteadyf("features were added or deleted while it was read")
	}
	return err
}

// page is the features with some IDs.
type page struct {
	ids      []int64
	features []service.Feature // They are in the same order. One that has not come has no values.
	system   crs.CRS
}

func (l *layer) keep(p *page) error {
	if l.into.CRS.Known() && p.system.Known() && !p.system.Equal(l.into.CRS) {
		return service.Unsteadyf("its pages are in different coordinate systems")
	}
	l.into.CRS = cmp.Or(l.into.CRS, p.system)
	hasGlobalID := func(v spool.Value) bool { return v.Name == l.globalID && !v.IsNull() }
	for _, f := range p.features {
		if !slices.ContainsFunc(f.Values, hasGlobalID) {
			l.globalID = ""
		}
		if err := l.into.Add(f); err != nil {
			return err
		}
	}
	return nil
}

// fill asks until a page has all its features. It asks for fewer after a reply that was capped, or that failed.
func (l *layer) fill(ctx context.Context, p *page) error {
	const fewest = 20
	for size := len(p.ids); ; {
		var wanted []string
		for i, id := range p.ids {
			if p.features[i].Values == nil && len(wanted) < size {
				wanted = append(wanted, strconv.FormatInt(id, 10))
			}
		}
		if wanted == nil {
			return nil
		}
		var fresh int
		read := func(r web.Reply) (err error) {
			fresh, err = l.take(p, r)
			return err
		}
		err := l.ask(ctx, read, "objectIds", strings.Join(wanted, ","), "outFields", "*", "returnGeometry", "true",
			"returnZ", flag(l.HasZ), "returnM", flag(l.HasM))
		switch {
		case web.MayBeTooMuch(err) && len(wanted) > fewest:
			size = max(len(wanted)/8, fewest)
		case err != nil:
			return err
		case fresh == 0:
			return service.Unsteadyf("it lists the feature %s, and does not send it", wanted[0])
		}
	}
}

func flag(isSet bool) string {
	if isSet {
		return "true"
	}
	return ""
}

// take puts a reply's features in a page, and counts those that it lacked.
func (l *layer) take(p *page, r web.Reply) (fresh int, err error) {
	var set struct {
		failed
		HasZ, HasM       bool
		SpatialReference json.RawMessage
		Features         []struct{ Attributes, Geometry json.RawMessage }
	}
	if err := decode(r, &set); err != nil {
		return 0, err
	}
	system, err := esrijson.System(set.SpatialReference)
	if err != nil {
		return 0, web.Garbled("its spatial reference cannot be read")
	}
	p.system = cmp.Or(system, p.system)
	shapes := esrijson.Shapes(system, set.HasZ || l.HasZ, set.HasM || l.HasM)
	var parts geojson.Parts
	for _, raw := range set.Features {
		var f service.Feature
		f.Values, err = parts.Members(raw.Attributes)
		at := l.place(p, f.Values)
		if err != nil || at < 0 {
			return 0, service.Invalidf("the server sends features that were not asked for, or that lack their %s; "+
				"ask for a file", l.idField)
		}
		f.Shape, err = shapes(raw.Geometry)
		if err != nil {
			return 0, service.Invalidf("the geometry of the feature %d cannot be read: %v; leave it out with --where",
				p.ids[at], err)
		}
		for i, v := range f.Values {
			if v.Kind == infer.Number && l.dates[v.Name] {
				f.Values[i].Kind, f.Values[i].Text = esrijson.Date(v.Text)
			}
		}
		if p.features[at].Values == nil {
			fresh++
		}
		p.features[at] = f
	}
	return fresh, nil
}

// place returns where a feature goes in a page, or -1.
func (l *layer) place(p *page, values []spool.Value) int {
	field := slices.IndexFunc(values, func(v spool.Value) bool { return strings.EqualFold(v.Name, l.idField) })
	if field < 0 {
		return -1
	}
	id, err := strconv.ParseInt(string(values[field].Text), 10, 64)
	at, found := slices.BinarySearch(p.ids, id)
	if err != nil || !found {
		return -1
	}
	return at
}
