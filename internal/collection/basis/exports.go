package basis

import (
	"context"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// This file keeps each export of an incremental asset based on the right rows, through publishes and rebases.

// Export is a whole export of an incremental asset, as its publisher gave it.
type Export struct {
	Asset state.Asset // The export would have made this by itself.
	*contents.Features
}

// rememberExport makes an export the base of the next, where the version has other rows than it.
func (b *Base) rememberExport(ctx context.Context, next *bases, o Outcome, export Export) (err error) {
	name := export.Asset.Name
	var l *lag
	a, _ := o.After.Find(name)
	if a.Identity() != export.Asset.Identity() {
		l, err = next.newLag(ctx, b.ws, o.Head, name, export.Features)
	}
	if err != nil {
		return err
	}
	next.Seen[o.Head.Branch()].setLag(name, l)
	for _, key := range unitsOf(export.Asset) {
		if b.units[key] == nil || !b.units[key].isAmong(o.Given) {
			continue
		}
		w := next.Working[key]
		w.setLag(name, l)
		if l != nil { // The file is not as the version has it, and has nothing that came since its old base.
			old, _ := b.baseOf(export.Asset, true)
			w.Snapshot, w.Rollbacks = old.Snapshot, old.Rollbacks
			w.Assets[name] = fingerprintOf(export.Asset)
			maps.Copy(w.Files, hashesIn(key, []state.Asset{export.Asset}))
		}
	}
	return nil
}

// rememberTakenIn leaves the next export of each incremental asset based on what the catalog had seen, where
// a change that is no such export has taken in other people's features.
func (b *Base) rememberTakenIn(ctx context.Context, next *bases, o Outcome) error {
	key, err := b.ws.Config.Key(b.id)
	if err != nil || key == nil || b.seen == nil {
		return err
	}
	for _, a := range o.After {
		was := b.seen.Assets[a.Name]
		if a.Set == nil || was == "" || was == fingerprintOf(a) || b.seen.Lags[a.Name] != nil {
			continue
		}
		culprit, err := b.culprit(ctx, o.Head, a, b.seen, false)
		if err != nil {
			return err
		}
		if culprit != "" {
			next.Seen[o.Head.Branch()].setLag(a.Name, &lag{From: was})
		}
	}
	return nil
}

// Rebased keeps the rows that exports are based on, where a rebase is about to replace ours with next, and
// leave no version that has them.
func Rebased(ctx context.Context, ws *workspace.Workspace, ours, next *state.Head) error {
	key, err := ws.Config.Key(ours.ID)
	if err != nil || key == nil || next.Current == nil {
		return err
	}
	r, err := ws.Record(ctx, next, next.Current)
	if err != nil || !r.Assets.Incremental() {
		return err
	}
	return update(ctx, ws.Folder, ours.ID, func(b *bases) error {
		for _, p := range b.points() {
			for _, a := range r.Assets {
				if a.Set == nil || p.Assets[a.Name] == "" {
					continue
				}
				if err := b.rebase(ctx, ws, ours, next, p, a.Name); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (b *bases) rebase(ctx context.Context, ws *workspace.Workspace, ours, next *state.Head, p *point, name string,
) error {
	was := p.stateOf(name)
	still, err := firstWith(ctx, ws, next, next.Ledger, name, was.From)
	if still != nil || err != nil {
		still.Close()
		return err
	}
	shared := next.Ledger.BySnapshot()
	own := slices.DeleteFunc(ours.Ledger.Line(ours.CurrentID()), func(e ledger.Entry) bool {
		return shared[e.Snapshot].Version != ""
	})
	v, err := firstWith(ctx, ws, ours, own, name, was.From)
	if v == nil || err != nil {
		return err
	}
	defer v.Close()
	export, err := b.featuresOf(ctx, was, v, name)
	if export == nil || err != nil {
		return err
	}
	l, err := b.newLag(ctx, ws, next, name, export)
	p.setLag(name, l)
	return err
}

// MergedFiles returns the hashes of the working files that were published, but merged with other
// people's features. No version has their rows, and yet replacing them loses nothing.
func MergedFiles(f *workspace.Folder, id backend.CollectionID) (hashes []string, _ error) {
	b, err := read(f, id)
	if err != nil {
		return nil, err
	}
	for _, w := range b.Working {
		if len(w.Lags) > 0 {
			hashes = slices.AppendSeq(hashes, maps.Values(w.Files))
		}
	}
	return hashes, nil
}

// AssetsOfFiles returns the short hash of the asset that each working file is based on, by the file's hash.
func AssetsOfFiles(f *workspace.Folder, id backend.CollectionID) (map[string]string, error) {
	b, err := read(f, id)
	if err != nil {
		return nil, err
	}
	assets := map[string]string{}
	for _, w := range b.Working {
		for name, sum := range w.Files {
			assets[sum] = state.ShortHash(w.Assets[name])
		}
	}
	return assets, nil
}
