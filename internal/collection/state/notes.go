package state

import (
	"context"
	"encoding/json"
	"slices"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/site/notes"
)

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
		_, listed := slices.BinarySearch(r.Changes, a.Name)
		if listed || a.To == "" {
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
