package arcgis

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/format/esrijson"
	"portolan/internal/format/geojson"
	"portolan/internal/format/infer"
	"portolan/internal/format/spool"
	"portolan/internal/geo/crs"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

// page is the features with some IDs.
type page struct {
	ids      []int64
	features []service.Feature // They are in the same order. One that has not come has no values.
	system   crs.CRS

	requests, bytes int
}

func (l *layer) keep(p *page) error {
	if l.into.CRS.Known() && p.system.Known() && !p.system.Equal(l.into.CRS) {
		return service.ErrMixedSystems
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

// fill asks until a page has all its features. It asks for their range, which is cheapest for a server, for as
// long as that gives any. Then it names them, and fewer at a time after a failure.
func (l *layer) fill(ctx context.Context, p *page) error {
	const fewest = 20
	byRange, size := true, l.size
	for {
		var wanted []string
		for i, id := range p.ids {
			if p.features[i].Values == nil {
				wanted = append(wanted, strconv.FormatInt(id, 10))
			}
		}
		if wanted == nil {
			return nil
		}
		choice := []string{"objectIds", strings.Join(wanted[:min(len(wanted), size)], ",")}
		if byRange {
			choice = []string{"where", fmt.Sprintf("(%s) AND %s >= %s AND %[2]s <= %[4]s",
				l.where, l.idField, wanted[0], wanted[len(wanted)-1])}
		}
		take := func(r web.Reply) (int, error) { return l.take(p, r) }
		p.requests++
		fresh, err := ask(ctx, l, take, append(choice, "outFields", "*", "returnGeometry", "true",
			"returnZ", flag(l.HasZ), "returnM", flag(l.HasM))...)
		switch {
		case byRange && (web.MayBeTooMuch(err) || err == nil && fresh == 0):
			byRange = false
		case web.MayBeTooMuch(err) && min(len(wanted), size) > fewest:
			size = max(min(len(wanted), size)/8, fewest)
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
	set, err := decode[struct {
		failed
		HasZ, HasM       bool
		SpatialReference json.RawMessage
		Features         []struct{ Attributes, Geometry json.RawMessage }
	}](r)
	if err != nil {
		return 0, err
	}
	system, err := esrijson.System(set.SpatialReference)
	if err != nil {
		return 0, web.Garbled("its spatial reference cannot be read")
	}
	p.system = cmp.Or(system, p.system)
	p.bytes += len(r.Body)
	shapes := esrijson.Shapes(system, set.HasZ || l.HasZ, set.HasM || l.HasM)
	var parts geojson.Parts
	for _, raw := range set.Features {
		var f service.Feature
		f.Values, err = parts.Members(raw.Attributes)
		at := l.place(p, f.Values)
		if err != nil || at < 0 { // It was not asked for. If it is new, the second list of IDs shows that.
			continue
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
