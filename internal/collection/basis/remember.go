package basis

import (
	"context"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/workdir"
)

// Outcome is where a change has left a collection.
type Outcome struct {
	Head   *state.Head
	Before state.Assets // of the version that the change followed
	After  state.Assets
	// Given has the files that were published, which are those that Sift let through.
	Given map[string]string
	// Reexported names the given files that count as published, though other bytes are stored.
	Reexported []string
	Exports    []Export
}

// Remember makes a change that stands the base of the next.
func (b *Base) Remember(ctx context.Context, o Outcome) error {
	h := o.Head
	before, after := byUnit(o.Before), byUnit(o.After)
	return update(ctx, b.ws.Folder, b.id, func(next *bases) error {
		next.see(h, o.After, b.seen)
		for key, assets := range before {
			if b.units[key] == nil {
				next.rememberBypassed(key, h, assets, after[key])
			}
		}
		for key, u := range b.units {
			next.Traced = next.Traced || u.found
			if u.isAmong(o.Given) {
				next.rememberPublished(key, h, after[key])
			} else {
				next.Working[key] = b.Working[key]
			}
		}
		maps.DeleteFunc(next.Working, func(_ string, w *working) bool { return w.Removed && !b.hasFileOf(w) })
		if err := b.rememberTakenIn(ctx, next, o); err != nil {
			return err
		}
		for _, export := range o.Exports {
			if err := b.rememberExport(ctx, next, o, export); err != nil {
				return err
			}
		}
		return b.rememberReexports(ctx, next, o)
	})
}

// rememberPublished bases a unit on the assets that were made of it. One that gave them before keeps its base.
func (b *bases) rememberPublished(key string, h *state.Head, made []state.Asset) {
	base := b.Working[key]
	if base == nil || base.Assumed || !maps.Equal(base.Assets, fingerprints(made)) {
		base = b.workingOf(key, h, made)
	}
	base.Files, base.Removed = hashesIn(key, made), false
	b.Working[key] = base
}

// rememberBypassed notes a working file whose assets were replaced from elsewhere, or removed.
func (b *bases) rememberBypassed(key string, h *state.Head, before, after []state.Asset) {
	if maps.Equal(fingerprints(before), fingerprints(after)) {
		return
	}
	base := b.Working[key]
	if base == nil {
		base = b.workingOf(key, h.At(h.EntryOf(h.Current).Parent), before)
		base.Assumed = true
	}
	if b.hasFileOf(base) {
		base.Removed = after == nil
		b.Working[key] = base
	}
}

func (b *bases) hasFileOf(w *working) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.Files)), b.isInFolder)
}

// see makes a head's current version, which has those assets, the last that the catalog has seen.
// The working files that have no base stay based on was, which it had seen before and may be nil.
// They have none of what came since, so taking that in must not entitle them to replace it.
func (b *bases) see(h *state.Head, assets []state.Asset, was *point) {
	now := b.pointOf(h, assets)
	b.Seen[h.Branch()] = &now
	if was == nil {
		return
	}
	for name, l := range was.Lags {
		if now.Assets[name] != "" {
			now.setLag(name, l)
		}
	}
	names := map[string][]string{} // These are the assets of each unit, then or now.
	for name := range was.Assets {
		names[unitOf(name)] = append(names[unitOf(name)], name)
	}
	for _, a := range assets {
		for _, key := range unitsOf(a) {
			names[key] = append(names[key], a.Name)
		}
	}
	changed := func(name string) bool { return was.Assets[name] != now.Assets[name] }
	for key, made := range names {
		if b.Working[key] != nil || !slices.ContainsFunc(made, changed) {
			continue
		}
		base := assumedAt(was, key, made)
		if b.isInFolder(key) || b.hasFileOf(base) {
			b.Working[key] = base
		}
	}
}

// assumedAt returns the base of a unit that is taken to have given some assets at a moment.
func assumedAt(at *point, unit string, names []string) *working {
	base := &working{point: *at, Files: map[string]string{}, Assumed: true}
	base.Assets = map[string]string{}
	for _, name := range names {
		fingerprint, existed := at.Assets[name]
		if existed {
			base.Assets[name] = fingerprint
		}
		if existed && unitOf(name) == unit {
			base.Files[name] = state.ShortHash(fingerprint)
		}
	}
	return base
}

// rememberReexports notes the bytes that re-exported working files really have.
func (b *Base) rememberReexports(ctx context.Context, next *bases, o Outcome) (err error) {
	for _, name := range o.Reexported {
		a, _ := o.After.Find(name)
		for _, key := range unitsOf(a) {
			if b.units[key] == nil {
				continue
			}
			for file := range hashesIn(key, []state.Asset{a}) {
				next.Working[key].Files[file], err = digest.File(ctx, b.ws.Path(b.id.Href(file)))
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// See makes a head's current version the last that the catalog has seen.
func See(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	return update(ctx, ws.Folder, h.ID, func(b *bases) error {
		assets, err := h.Assets(ctx, h.Current)
		if err != nil {
			return err
		}
		b.see(h, assets, b.lastSeen(h.Branch()))
		lags := b.Seen[h.Branch()].Lags
		maps.DeleteFunc(lags, func(_ string, l *lag) bool { return !l.differs() })
		for _, l := range lags {
			l.Seen = true
		}
		return nil
	})
}

// Pin notes what a catalog that remembers nothing has seen, before it takes in other versions.
func Pin(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	return update(ctx, ws.Folder, h.ID, func(b *bases) error {
		if b.Seen[""] != nil {
			return nil
		}
		seen, err := b.firstSeen(ctx, ws, h)
		if seen != nil {
			b.Seen[""] = seen
		}
		return err
	})
}

// Restored bases the working files on the version that has just been restored to them.
func Restored(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, number string) error {
	h, err := ws.LoadKept(ctx, id)
	if err != nil {
		return err
	}
	entry, err := h.Find(number)
	if err != nil {
		return err
	}
	assets, err := h.Assets(ctx, h.Snapshots[entry.Snapshot])
	if err != nil {
		return err
	}
	return update(ctx, ws.Folder, id, func(b *bases) error {
		units := byUnit(assets)
		for _, a := range assets {
			key := unitOf(a.Name)
			b.Working[key] = b.workingOf(key, h.At(entry.Snapshot), units[key])
			if a.Set == nil {
				continue
			}
			sum, err := digest.File(ctx, ws.Path(id.Href(a.Name))) // Its bytes are known only now.
			if err != nil {
				return err
			}
			b.Working[key].Files[a.Name] = sum
			if sum == a.SourceSHA256 { // It is the publisher's own export.
				continue
			}
			if err := workdir.NoteRestored(ws.Config.Root, id, sum, entry.Version); err != nil {
				return err
			}
		}
		if entry.Snapshot == h.CurrentID() {
			b.see(h, assets, b.lastSeen(h.Branch()))
			b.Seen[h.Branch()].Lags = nil
		}
		return nil
	})
}
