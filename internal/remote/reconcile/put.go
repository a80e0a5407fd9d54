package reconcile

import (
	"context"
	"errors"
	"maps"

	"portolan/backend"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
)

// PutOptions says how to upload settings.
type PutOptions struct {
	Through store.Store // This is the remote's root. In a dry run it only notes what is written.
	Force   bool        // The root's settings are written even if it is another catalog's.
	DryRun  bool

	Packed bool // The table's metadata is compressed there.
}

// Put uploads a collection's settings, and its share of the root's.
func (r Sides) Put(ctx context.Context, id backend.CollectionID, opts PutOptions) error {
	ours, err := r.ourSettings(id)
	if err != nil {
		return err
	}
	theirs, err := r.theirSettings(ctx, id)
	if err != nil && !errors.Is(err, backend.ErrDamaged) {
		return err
	}
	if opts.Packed {
		ours.Format = settingsFormat
	}
	if theirs == nil {
		theirs = new(settings)
	}
	var sent []backend.CollectionID
	for _, scope := range []backend.CollectionID{"", id} {
		g, err := r.gateSides(scope, *theirs.gatesOf(scope))
		if err != nil {
			return err
		}
		changes, clashes := g.incoming(backend.Normal)
		if len(changes)+len(clashes) > 0 && !opts.DryRun { // A colleague made them during this upload, so they stay.
			*ours.gatesOf(scope) = *theirs.gatesOf(scope)
			continue
		}
		*ours.gatesOf(scope) = g.outgoing()
		sent = append(sent, scope)
	}

	if err := writeSettings(ctx, opts.Through, id.Href(settingsKey), ours); err != nil {
		return err
	}
	if err := r.putRoot(ctx, id, ours, theirs.root, opts); err != nil || opts.DryRun {
		return err
	}
	for _, scope := range sent {
		if err := r.rememberGates(scope, *ours.gatesOf(scope)); err != nil {
			return err
		}
	}
	return nil
}

// putRoot adds a collection's share to the root's settings, which may be nil.
func (r Sides) putRoot(ctx context.Context, id backend.CollectionID, ours, old *settings, opts PutOptions) error {
	guest, err := r.IsGuest(ctx)
	if err != nil || (guest && !opts.Force) {
		return err
	}
	root := &settings{Format: plainFormat, CatalogGates: ours.CatalogGates, Metadata: map[string]string{}}
	if old != nil {
		maps.Copy(root.Metadata, old.Metadata)
	}
	decided := !root.CatalogGates.Changed.IsZero()
	for _, dir := range foldersAbove(id) {
		root.Metadata[dir] = ours.Metadata[dir]
		decided = decided || ours.Metadata[dir] != ""
	}
	if old == nil && (!decided || opts.DryRun) { // A remote is whole without the file, so its absence is no drift.
		return nil
	}
	return writeSettings(ctx, opts.Through, rootKey, root)
}

func writeSettings(ctx context.Context, to store.Store, key string, s *settings) error {
	data, err := versionsfile.Encode(s)
	if err != nil {
		return err
	}
	return store.WriteIfChanged(ctx, to, key, data)
}
