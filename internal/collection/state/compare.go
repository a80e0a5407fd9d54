package state

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"portolan/internal/catalog/ledger"
	"portolan/internal/format/columns"
	"portolan/internal/site/notes"
)

// Difference is how one version differs from another.
type Difference struct {
	Breaking bool         `json:"breaking"`
	Reasons  []string     `json:"reasons"`
	Schema   []notes.Item `json:"schema"`
	Assets   []notes.Item `json:"assets"`
	RowsFrom int64        `json:"rows_from"`
	RowsTo   int64        `json:"rows_to"`
}

// ChangeOf names the change between two states of a thing that may be absent.
func ChangeOf(before, after bool) string {
	switch {
	case !before:
		return "added"
	case !after:
		return "removed"
	}
	return "changed"
}

// Compare compares the records of two versions.
func Compare(from, to *Record) Difference {
	identities := func(r *Record) map[string]string {
		all := map[string]string{}
		for _, a := range r.Assets {
			all[a.Name] = a.Identity()
		}
		return all
	}
	hashIn := func(identity string) string { return identity[:min(len(identity), 2*sha256.Size)] }
	assets := itemsOf(identities(from), identities(to))
	for i, a := range assets {
		assets[i].From, assets[i].To = hashIn(a.From), hashIn(a.To)
	}
	reasons := append([]string{}, columns.Evolve(from.Fields, columns.Clone(to.Fields))...)
	reasons = append(reasons, from.Assets.RasterBreaks(to.Assets)...)
	return Difference{
		Breaking: len(reasons) > 0, Reasons: reasons, RowsFrom: from.Rows(), RowsTo: to.Rows(),
		Schema: schemaItems(from.Fields, to.Fields), Assets: assets,
	}
}

// schemaItems gives a covering as one column, and one CRS as one whatever its names.
func schemaItems(from, to []columns.Field) []notes.Item {
	from, to = withPlainCovering(from), withPlainCovering(to)
	items := []notes.Item{}
	gone := columns.Types(from)
	var continued []columns.Field // These are the older columns that stay, under their newer names.
	for i, at := range columns.Predecessors(from, to) {
		if at < 0 {
			continue
		}
		was, is := from[at], to[i]
		for path := range columns.Types(from[at : at+1]) {
			delete(gone, path)
		}
		if was.Name != is.Name {
			items = append(items, notes.Item{Name: is.Name, Change: notes.Renamed, From: was.Name, To: is.Name})
		}
		if was.Meaning != is.Meaning {
			items = append(items, notes.Item{Name: is.Name, Change: notes.Described, From: brief(was), To: brief(is)})
		}
		if was.Geometry != nil && is.Geometry != nil && is.Geometry.CRS.Equal(was.Geometry.CRS) {
			was.Geometry.CRS = is.Geometry.CRS
		}
		was.Name = is.Name
		continued = append(continued, was)
	}
	items = slices.Concat(itemsOf(gone, nil), items, itemsOf(columns.Types(continued), columns.Types(to)))
	slices.SortStableFunc(items, func(a, b notes.Item) int { return strings.Compare(a.Name, b.Name) })
	return append([]notes.Item{}, items...)
}

// brief returns the start of what is said of a column, on one line.
func brief(f columns.Field) string {
	return fmt.Sprintf("%.100s", strings.Join(strings.Fields(f.Meaning.String()), " "))
}

func withPlainCovering(fields []columns.Field) []columns.Field {
	fields = columns.Clone(fields)
	for i, f := range fields {
		if f.Covering {
			fields[i].Children = nil
		}
	}
	return fields
}

func itemsOf(from, to map[string]string) []notes.Item {
	items := []notes.Item{}
	for _, name := range ChangedKeys(from, to) {
		change := ChangeOf(from[name] != "", to[name] != "")
		items = append(items, notes.Item{Name: name, Change: change, From: from[name], To: to[name]})
	}
	return items
}

// Touches reports whether a version changed or removed an asset, or one of its side files.
// It is true if that can no longer be known.
func (h *Head) Touches(ctx context.Context, entry ledger.Entry, name string) (bool, error) {
	if !entry.Kept() {
		_, listed := entry.Files.Of(name)
		return listed || !entry.Files.Whole(), nil
	}
	known, found := h.touched.Load(entry.Snapshot)
	if !found {
		names, err := h.touchedBy(ctx, entry)
		if err != nil {
			return false, err
		}
		known = names
		h.touched.Store(entry.Snapshot, names)
	}
	_, touched := slices.BinarySearch(known.([]string), name)
	return touched, nil
}

// touchedBy returns, sorted, the main assets that a kept version changed or removed.
func (h *Head) touchedBy(ctx context.Context, entry ledger.Entry) ([]string, error) {
	r, err := h.Record(ctx, h.Snapshots[entry.Snapshot])
	if err != nil {
		return nil, err
	}
	parent := h.Snapshots[entry.Parent]
	if parent == nil {
		return slices.Sorted(maps.Keys(r.Touched())), nil
	}
	before, err := h.Assets(ctx, parent)
	if err != nil {
		return nil, err
	}
	return ChangedKeys(before.Identities(), r.Assets.Identities()), nil
}

// ChangedKeys returns, sorted, the keys whose values differ. A missing one is empty.
func ChangedKeys(a, b map[string]string) []string {
	keys := slices.Collect(maps.Keys(a))
	keys = slices.AppendSeq(keys, maps.Keys(b))
	keys = slices.DeleteFunc(keys, func(key string) bool { return a[key] == b[key] })
	slices.Sort(keys)
	return slices.Compact(keys)
}
