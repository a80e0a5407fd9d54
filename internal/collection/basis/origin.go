package basis

import (
	"context"
	"fmt"
	"slices"

	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// Origin is what an export of an incremental asset was made from, when the asset has since moved on.
// The caller closes it.
type Origin struct {
	Reason   string             // This says why the export may not simply replace the asset.
	Features *contents.Features // This is nil if those rows are no longer kept.
	// Seen says that the publisher has taken in all that came since, and so may overrule it.
	Seen bool

	version *contents.Version
}

// Close removes what was downloaded to read the rows.
func (o *Origin) Close() { o.version.Close() }

// Origin returns what an export was made from, or nil if it may replace the current version's asset.
func (b *Base) Origin(ctx context.Context, start workspace.Start, export Export) (*Origin, error) {
	a := export.Asset
	reason, err := b.Conflict(ctx, start, a)
	if err != nil {
		return nil, err
	}
	base, _ := b.baseOf(a, true)
	at, lags := base.stateOf(a.Name), base.Lags[a.Name] != nil
	if b.applies { // A file of changes is applied to the current rows, and so lacks nothing of them.
		at, lags = &lag{From: base.Assets[a.Name]}, false
	}
	if reason == "" && !lags {
		return nil, nil
	}
	o := &Origin{Reason: reason, Seen: reason == "" && at.Seen}
	if o.Seen {
		refreshed, err := b.isRefreshed(ctx, at, export)
		if refreshed || err != nil {
			return nil, err
		}
	}
	if reason == "" {
		o.Reason = fmt.Sprintf("%s has features of others that your last export lacked; bring your data up to date "+
			"with 'portolan restore %s'", b.id.Href(a.Name), b.id)
	}
	o.version, err = versionWith(ctx, b.ws, start.Head, a.Name, at.From)
	if err != nil || o.version == nil {
		return o, err
	}
	o.Features, err = b.featuresOf(ctx, at, o.version, a.Name)
	if err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// versionWith returns the newest kept version that has an asset with a fingerprint, and whose changes
// are all in a head's current one. It returns nil if there is none.
func versionWith(ctx context.Context, ws *workspace.Workspace, h *state.Head, name, fingerprint string,
) (*contents.Version, error) {
	line := h.Ledger.Line(h.CurrentID())
	v, err := firstWith(ctx, ws, h, line, name, fingerprint)
	if v != nil || err != nil || h.Shared == nil {
		return v, err
	}

	var merged ledger.Ledger
	for _, entry := range line {
		if entry.From != 0 {
			drafts := slices.DeleteFunc(h.Shared.Issued.Line(entry.From), func(e ledger.Entry) bool { return e.Branch == "" })
			merged = append(merged, drafts...)
		}
	}
	heads, err := ws.EveryHead(ctx, h)
	if err != nil {
		return nil, err
	}
	for _, other := range heads {
		v, err := firstWith(ctx, ws, other, merged, name, fingerprint)
		if v != nil || err != nil {
			return v, err
		}
	}
	return nil, nil
}

// firstWith is versionWith for those of some entries that a head keeps.
func firstWith(ctx context.Context, ws *workspace.Workspace, h *state.Head, entries ledger.Ledger,
	name, fingerprint string,
) (*contents.Version, error) {
	for _, entry := range entries.Kept() {
		assets, err := h.Assets(ctx, h.Snapshots[entry.Snapshot])
		if err != nil {
			return nil, err
		}
		a, had := assets.Find(name)
		if had && fingerprintOf(a) == fingerprint {
			return contents.Of(ctx, ws, h, entry)
		}
	}
	return nil, nil
}
