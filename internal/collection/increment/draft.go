package increment

import (
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// Draft is the next state of one incremental asset.
type Draft struct {
	work    *Work
	request Request
	old     state.Asset // This is the asset that it follows, or zero.
	asset   state.Asset
	shape   []columns.Field

	export *intake.Input // This is nil if the rows are those of a set from another line of history.
	data   []dataset.File
	hashes []rowset.Hashes

	// Store sets these.
	set      rowset.Set
	parts    []*intake.Input
	finishes []func() // Each puts a part's key in the set, once it is stored.
	features backend.Features
}

// Drafts are drafts by their assets' names.
type Drafts map[string]*Draft

// Edited reports whether the asset has other rows or columns than before.
func (d *Draft) Edited() bool {
	return d.old.Name != d.asset.Name || d.old.Identity() != d.asset.Identity()
}

// Finished returns an asset with the files that the draft has so far.
func (d *Draft) Finished(a state.Asset) state.Asset {
	if d.finishes == nil {
		return a
	}
	for _, finish := range d.finishes {
		finish()
	}
	a.Set, a.Size = &d.set, d.set.Size()
	return a
}

func (all Drafts) sorted() (drafts []*Draft) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		drafts = append(drafts, all[name])
	}
	return drafts
}

// Edited reports whether any of the drafts is.
func (all Drafts) Edited() bool { return slices.ContainsFunc(all.sorted(), (*Draft).Edited) }

// Removes reports whether any row goes. The drafts must have been stored.
func (all Drafts) Removes() bool {
	return slices.ContainsFunc(all.sorted(), func(d *Draft) bool { return d.features.Removed+d.features.Changed > 0 })
}

// Exports returns the rows of the drafts that were given whole, by their assets' names.
func (all Drafts) Exports() map[string]dataset.File {
	exports := map[string]dataset.File{}
	for name, d := range all {
		if d.export != nil {
			exports[name] = d.data[0]
		}
	}
	return exports
}

// Advise says what a publisher would want to know of the exports.
func (all Drafts) Advise(notef workspace.Notef) {
	for _, d := range all.sorted() {
		if d.export != nil {
			d.export.AdviseOnRows(notef)
		}
	}
}

// Offer lets uploads read the exports in place of stored data, for as long as the files last.
func (all Drafts) Offer(ws *workspace.Workspace, files *intake.Files) {
	for name, export := range all.Exports() {
		identity := all[name].asset.Identity()
		ws.Exports.Store(identity, export)
		files.OnTidy(func() { ws.Exports.Delete(identity) })
	}
}

// Parts returns the files that the drafts have made, and that the version must store.
func (all Drafts) Parts() (parts []*intake.Input) {
	for _, d := range all.sorted() {
		parts = append(parts, d.parts...)
	}
	return parts
}

// Features adds up what became of the features between two versions, once the drafts are stored. It
// is nil if an ordinary asset changed too, because no hashes tell of its rows.
func (all Drafts) Features(before, after state.Assets) *backend.Features {
	var total backend.Features
	continued := map[string]bool{}
	for _, a := range after {
		old, _ := before.Find(a.Name)
		d := all[a.Name]
		switch {
		case d != nil && (d.old.Set != nil || !d.old.Tabular):
			continued[d.old.Name] = true
			total.Added += d.features.Added
			total.Removed += d.features.Removed
			total.Changed += d.features.Changed
			total.Unchanged += d.features.Unchanged
		case old.Identity() == a.Identity():
			continued[a.Name] = true
			total.Unchanged += a.Rows
		case a.Tabular:
			return nil
		}
	}
	for _, a := range before {
		if !a.Tabular || continued[a.Name] {
			continue
		}
		if a.Set == nil {
			return nil
		}
		total.Removed += a.Rows
	}
	return &total
}
