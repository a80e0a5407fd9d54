package state

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"portolan/backend"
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
	if found {
		return known.(map[string]bool)[name], nil
	}
	names, err := h.touchedBy(ctx, entry)
	if err != nil {
		return false, err
	}
	h.touched.Store(entry.Snapshot, names)
	return names[name], nil
}

func (h *Head) touchedBy(ctx context.Context, entry ledger.Entry) (map[string]bool, error) {
	r, err := h.Record(ctx, h.Snapshots[entry.Snapshot])
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	parent := h.Snapshots[entry.Parent]
	if parent == nil {
		for name := range r.Touched() {
			names[name] = true
		}
		return names, nil
	}
	assets, err := h.Assets(ctx, parent)
	for name := range Differences(assets.Identities(), r.Assets.Identities()) {
		names[name] = true
	}
	return names, err
}

// Differences returns the values in after that are not those in before. A name that it lacks has "".
func Differences(before, after map[string]string) map[string]string {
	differences := map[string]string{}
	for _, names := range []map[string]string{before, after} {
		for name := range names {
			if before[name] != after[name] {
				differences[name] = after[name]
			}
		}
	}
	return differences
}

// NotesOf compares a version's record with base, that of the version before. At a first
// version, previous is nil and base is empty.
func NotesOf(previous *backend.Version, base, r *Record) (n notes.Notes) {
	d := Compare(base, r)
	n.Reasons, n.MoreReasons = shortened(r.Breaks)
	if previous != nil {
		n.Follows, n.PreviousRows = previous.Number, previous.Rows
		n.Schema, n.MoreSchema = shortened(d.Schema)
	}
	n.Assets = []notes.Item{}
	for _, a := range d.Assets {
		if _, listed := slices.BinarySearch(r.Changes, a.Name); listed || a.To == "" {
			n.Assets = append(n.Assets, notes.Item{Name: a.Name, Change: a.Change})
		}
	}
	if len(n.Assets) > inlineNames { // a few of very many would say little
		n.Assets, n.MoreAssets = nil, len(n.Assets)
	}
	return n
}

func shortened[T any](list []T) (_ []T, more int) {
	shown := min(len(list), inlineNames)
	return list[:shown], len(list) - shown
}

// Notes returns a kept version's release notes. Those of a version in format 1, or of the
// Python tool, are worked out from the records, as far as they are kept.
func (h *Head) Notes(ctx context.Context, entry ledger.Entry) (n notes.Notes, err error) {
	s := h.Snapshots[entry.Snapshot]
	if json.Unmarshal([]byte(Summary(s)[notesKey]), &n) == nil {
		return n, nil
	}
	r, err := h.Record(ctx, s)
	if err != nil {
		return n, err
	}
	if entry.Parent == 0 {
		return NotesOf(nil, new(Record), r), nil
	}
	parent := h.Snapshots[entry.Parent]
	if parent == nil {
		n.Reasons, n.MoreReasons = shortened(r.Breaks)
		return n, nil
	}
	previous, err := h.Version(ctx, h.EntryOf(parent))
	if err != nil {
		return n, err
	}
	base, err := h.Record(ctx, parent)
	if err != nil {
		return n, err
	}
	return NotesOf(&previous, base, r), nil
}
