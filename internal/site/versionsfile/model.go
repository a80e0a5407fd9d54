package versionsfile

import (
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
)

// Kept returns the kept versions, oldest first. The document names no authors, and does not count the
// assets that it lists in another file.
func (d *Document) Kept() []backend.Version {
	versions := make([]backend.Version, len(d.Versions))
	current := -1
	for i, e := range d.Versions {
		versions[i] = backend.Version{
			Number: e.Version, Created: e.Created.UTC(), Breaking: e.Breaking, Changes: e.Changes,
			AssetCount: len(e.Assets), Rows: e.Rows, SnapshotID: e.SnapshotID, SkippedGates: e.SkippedGates,
			Withdrawn: e.Withdrawn, WithdrawnReason: e.WithdrawnReason, Incremental: e.Incremental, Redacted: e.Redacted,
		}
		if e.Message != nil {
			versions[i].Message = *e.Message
		}
		if e.Version == d.CurrentVersion { // The Python tool reused numbers, and the newer is meant.
			current = i
		}
	}
	if current >= 0 {
		versions[current].Current = true
	}
	return versions
}

// Ledger returns every number that was issued, with its state and time. Those that are gone come first.
func (d *Document) Ledger() (issued ledger.Ledger) {
	for _, r := range d.Removed {
		e := ledger.Entry{Version: r.Version, Snapshot: r.SnapshotID, State: r.State, Reason: r.Reason}
		e.Created = max(0, r.Created.UnixMilli())
		issued = append(issued, e)
	}
	for _, v := range d.Versions {
		e := ledger.Entry{Version: v.Version, Snapshot: v.SnapshotID, State: ledger.Live, Created: v.Created.UnixMilli()}
		if v.Withdrawn {
			e.State, e.Reason = ledger.Withdrawn, v.WithdrawnReason
		}
		issued = append(issued, e)
	}
	return issued
}

// Release returns a kept version with the names, sizes and hashes of the assets that the document lists.
func (d *Document) Release(number string) (r backend.Release, found bool) {
	for i, v := range slices.Backward(d.Kept()) {
		if v.Number != number {
			continue
		}
		r.Version = v
		assets := d.Versions[i].Assets
		for _, name := range slices.Sorted(maps.Keys(assets)) {
			a := assets[name]
			r.Assets = append(r.Assets, backend.Asset{Name: name, SHA256: a.SHA256, Size: a.Size, Incremental: a.Set != nil})
		}
		return r, true
	}
	return r, false
}
