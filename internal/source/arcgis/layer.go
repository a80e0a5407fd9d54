package arcgis

import (
	"cmp"
	"context"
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

// ask makes a query, and returns what parse makes of the reply. A long one is a POST, if the server takes that.
func ask[T any](ctx context.Context, l *layer, parse func(web.Reply) (T, error), pairs ...string) (T, error) {
	const longestGet = 1800
	get := asJSON(web.With(l.query, pairs...))
	if len(get.URL.RawQuery) > longestGet && !l.noPost.Load() {
		form := asJSON(web.With(new(url.URL), pairs...)).URL.Query()
		reply, err := web.Get(ctx, l.client, web.Request{URL: l.query, Method: http.MethodPost, Form: form}, parse)
		if !web.HasStatus(err, 403, 404, 405, 501) {
			return reply, err
		}
		l.noPost.Store(true)
	}
	return web.Get(ctx, l.client, get, parse)
}

func parseCount(r web.Reply) (int, error) {
	counted, err := decode[struct {
		failed
		Count *int
	}](r)
	if err != nil {
		return 0, err
	}
	if counted.Count == nil {
		return 0, web.Garbled("the reply does not have the count that was asked for")
	}
	return *counted.Count, service.CheckCount(*counted.Count)
}

// parseIDs returns the IDs in a reply, in order and each once.
func parseIDs(r web.Reply) ([]int64, error) {
	listed, err := decode[struct {
		failed
		ObjectIDs []int64
	}](r)
	slices.Sort(listed.ObjectIDs)
	return slices.Compact(listed.ObjectIDs), err
}

// ids returns the object IDs in order. The layer has stated their count.
func (l *layer) ids(ctx context.Context, count int) ([]int64, error) {
	ids, err := ask(ctx, l, parseIDs, "where", l.where, "returnIdsOnly", "true", "orderByFields", "")
	if err == nil && 0 < len(ids) && len(ids) < count {
		ids, err = l.idsInParts(ctx, count)
	}
	if err == nil && len(ids) != count {
		return nil, service.Unsteadyf("it states %d features, and lists %d different IDs", count, len(ids))
	}
	return ids, err
}

// idsInParts is for a server that caps even the list of IDs. It asks for them in order, each time from where the
// last part ended.
func (l *layer) idsInParts(ctx context.Context, count int) (ids []int64, _ error) {
	where := l.where
	for parts := 0; parts < limits.SourcePages && len(ids) < count; parts++ {
		part, err := ask(ctx, l, parseIDs, "where", where, "returnIdsOnly", "true", "orderByFields", l.idField)
		if err != nil {
			return nil, err
		}
		if len(ids) > 0 { // A server that ignores the bound sends some again.
			part = slices.DeleteFunc(part, func(id int64) bool { return id <= ids[len(ids)-1] })
		}
		if len(part) == 0 {
			break
		}
		ids = append(ids, part...)
		where = fmt.Sprintf("(%s) AND %s > %d", l.where, l.idField, ids[len(ids)-1])
	}
	return ids, nil
}

func (l *layer) read(ctx context.Context) error {
	l.dates = map[string]bool{}
	l.globalID = cmp.Or(l.GlobalIDField, l.fieldOf("esriFieldTypeGlobalID"))
	for _, f := range l.Fields {
		if esrijson.TypeOf(f.Type) != "" {
			l.into.Declare(l.column(f))
		}
		l.dates[f.Name] = f.Type == "esriFieldTypeDate"
	}
	l.into.Spatial = l.GeometryType != ""
	count, err := ask(ctx, l, parseCount, "where", l.where, "returnCountOnly", "true")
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
	if err := service.CheckPages((len(ids) + l.size - 1) / l.size); err != nil {
		return err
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
			isCapped = isCapped || p.requests > 1
			heaviest = max(heaviest, p.bytes)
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
