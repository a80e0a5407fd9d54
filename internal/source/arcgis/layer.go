package arcgis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"

	"portolan/internal/base/limits"
	"portolan/internal/base/parallel"
	"portolan/internal/format/esrijson"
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

	size     int // This is how many features the server is taken to send at once.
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
func (l *layer) ids(ctx context.Context, count int) (ids []int64, _ error) {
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
	count, err := l.count(ctx)
	if err != nil {
		return err
	}
	ids, err := l.ids(ctx, count)
	if err != nil {
		return err
	}
	if err := l.readPages(ctx, ids); err != nil {
		return err
	}
	if !l.into.CRS.Known() {
		l.into.CRS, _ = esrijson.System(l.Extent.SpatialReference) // The publisher is told of an unknown one.
	}
	again, err := l.ids(ctx, count)
	if err == nil && !slices.Equal(ids, again) {
		return service.Unsteadyf("features were added or deleted while it was read")
	}
	return err
}

// readPages starts with pages of the size that the layer states. They grow if they are light and the server
// sends them whole, because some servers go through the whole layer for each request.
func (l *layer) readPages(ctx context.Context, ids []int64) error {
	const mostNamed, largest, heavyBytes = 2000, 32_000, 8 << 20
	l.size = min(cmp.Or(max(l.MaxRecordCount, 0), 1000), mostNamed)
	if len(ids) > l.size*limits.SourcePages {
		return service.Invalidf("it has more than the limit of %d pages; publish it in parts with --where",
			limits.SourcePages)
	}
	size, isCapped := l.size, false
	for rest := ids; len(rest) > 0; {
		var pages []*page
		for len(rest) > 0 && len(pages) < limits.SourceRequests {
			length := min(size, len(rest))
			pages = append(pages, &page{ids: rest[:length], features: make([]service.Feature, length)})
			rest = rest[length:]
		}
		if err := parallel.Each(ctx, len(pages), pages, l.fill); err != nil {
			return err
		}
		heaviest := 1
		for _, p := range pages {
			isCapped, heaviest = isCapped || p.requests > 1, max(heaviest, p.bytes)
			if err := l.keep(p); err != nil {
				return err
			}
		}
		size = max(l.size, min(size*heavyBytes/heaviest, largest))
		if isCapped {
			size = l.size
		}
		l.into.Progress(l.into.Rows, int64(len(ids)), l.into.Size)
	}
	return nil
}
