package basis

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// Base is what one change is based on.
type Base struct {
	ws *workspace.Workspace
	*bases

	seen    *point           // nil until a head has been seen
	units   map[string]*unit // the working files that the change has
	past    *past            // nil until a conflict has been looked for
	applies bool             // the change is a file of changes, and not an export
}

// Open returns the base of a change. h is the catalog's own head, before it catches up.
func Open(ctx context.Context, ws *workspace.Workspace, h *state.Head, opts backend.PublishOptions) (*Base, error) {
	known, err := read(ws.Folder, h.ID)
	if err != nil {
		return nil, err
	}
	if len(h.Issued()) == 0 { // They are of a table that is gone.
		clear(known.Working)
	}
	b := &Base{ws: ws, bases: known, units: workingUnits(ws.Folder, h.ID, opts), applies: opts.Changes != ""}
	b.seen = known.lastSeen(h.Branch())
	if b.seen == nil {
		b.seen, err = known.firstSeen(ctx, ws, h)
	}
	return b, err
}

// firstSeen returns what a catalog that remembers nothing has seen. It is nil for one that
// was made just now to continue the remote's history, as a nightly job's is.
func (b *bases) firstSeen(ctx context.Context, ws *workspace.Workspace, h *state.Head) (*point, error) {
	if len(h.Ledger) == 0 {
		others, err := ws.Tables.List(ctx)
		if err != nil || len(others) == 0 || ws.Lazy() {
			return nil, err
		}
	}
	return b.currentPoint(ctx, h)
}

// WithoutErased returns the options without the working files that were only found, and have gone
// since. Catching up deletes those that are copies of what a colleague has purged.
func (b *Base) WithoutErased(opts backend.PublishOptions) backend.PublishOptions {
	opts.Assets = maps.Clone(opts.Assets)
	for key, u := range b.units {
		for name := range u.paths {
			if u.found && !b.isInFolder(name) {
				delete(opts.Assets, name)
				delete(u.paths, name)
			}
		}
		if len(u.paths) == 0 {
			delete(b.units, key)
		}
	}
	return opts
}

// Sift returns the options without the working files that were only found, and that were not
// edited since a base which the collection has left. Publishing one would undo what came since.
func (b *Base) Sift(ctx context.Context, start workspace.Start, opts backend.PublishOptions,
	notef workspace.Notef,
) (_ backend.PublishOptions, err error) {
	h := start.Head
	if b.seen == nil {
		b.seen = new(b.pointOf(h, start.Base.Assets))
	}
	current := byUnit(start.Base.Assets)
	if err := b.trace(ctx, h, current); err != nil {
		return opts, err
	}

	var mayReturn map[int64]ledger.Entry // A file of a withdrawn version is let through if that is allowed.
	if opts.Allows(backend.GuardWithdrawn) {
		mayReturn = h.Ledger.BySnapshot()
	}
	opts.Assets = maps.Clone(opts.Assets)
	var outdated, leftOut []string
	for key, u := range b.units {
		base := b.Working[key]
		if !u.found || base == nil || mayReturn[base.Snapshot].State == ledger.Withdrawn {
			continue
		}
		stale, err := u.isStale(ctx, base, current[key])
		if err != nil {
			return opts, err
		}
		if !stale {
			continue
		}
		for name := range u.paths {
			delete(opts.Assets, name)
			if current[key] == nil {
				leftOut = append(leftOut, name)
			} else {
				outdated = append(outdated, name)
			}
		}
	}

	if len(outdated) > 0 {
		notef("not published, because not edited since %s had other content there: %s; "+
			"'portolan restore %[1]s' brings the folder up to date", b.id, words.Few(slices.Sorted(slices.Values(outdated))))
	}
	if len(leftOut) > 0 {
		notef("not published, because removed from %s or published on another branch: %s; name a file to publish it",
			b.id, words.Few(slices.Sorted(slices.Values(leftOut))))
	}
	if opts.Replace && len(outdated)+len(leftOut) > 0 {
		opts.Replace, opts.Removed = false, b.notGiven(start.Base.Assets, opts)
	}
	return opts, nil
}

// notGiven returns the assets that have no file in the change, not even one that is passed over.
func (b *Base) notGiven(assets []state.Asset, opts backend.PublishOptions) (names []string) {
	given := map[string]bool{}
	for name := range opts.Assets {
		given[unitOf(name)] = true
	}
	for _, a := range assets {
		if !slices.ContainsFunc(unitsOf(a), func(key string) bool { return given[key] || b.units[key] != nil }) {
			names = append(names, a.Name)
		}
	}
	return names
}

// trace finds a base for the files that were found and have none, as after an upgrade or when
// they were copied into the folder. It is the newest version, on any ref, that has their bytes.
func (b *Base) trace(ctx context.Context, h *state.Head, current map[string][]state.Asset) error {
	open := map[string]*unit{}
	for key, u := range b.units {
		base := b.Working[key]
		untraced := base == nil && (current[key] != nil || !b.Traced)
		if u.found && (untraced || (base != nil && base.Assumed)) {
			open[key] = u
		}
	}
	err := b.traceIn(ctx, h, h.Current, open)
	if err != nil || len(open) == 0 {
		return err
	}
	heads, err := b.ws.EveryHead(ctx, h)
	if err != nil {
		return err
	}
	for _, h := range heads {
		for _, entry := range slices.Backward(h.Ledger.Kept()) {
			if err := b.traceIn(ctx, h, h.Snapshots[entry.Snapshot], open); err != nil {
				return err
			}
		}
	}
	return nil
}

// traceIn bases on a version those of the open units that it has, and takes them out of open.
func (b *Base) traceIn(ctx context.Context, h *state.Head, s *table.Snapshot, open map[string]*unit) error {
	if len(open) == 0 {
		return nil
	}
	assets, err := h.Assets(ctx, s)
	if err != nil {
		return err
	}
	for key, made := range byUnit(assets) {
		if open[key] == nil {
			continue
		}
		same, err := open[key].has(ctx, hashesIn(key, made))
		if err != nil {
			return err
		}
		if same {
			removed := b.Working[key] != nil && b.Working[key].Removed
			b.Working[key] = b.workingOf(key, h.At(s.SnapshotID), made)
			b.Working[key].Rollbacks, b.Working[key].Removed = 0, removed // Any rollback may have come since.
			delete(open, key)
		}
	}
	return nil
}
