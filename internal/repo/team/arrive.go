package team

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/derive"
	"portolan/internal/remote/reconcile"
	"portolan/internal/site"
)

// Arrive gives a new member the pages of the team's collections, and bases its first changes on their current
// versions. After a move, reading each table also writes its metadata for the new place.
func (m *Member) Arrive(ctx context.Context) error {
	ids, err := m.Main.Everywhere(ctx)
	if err != nil {
		return err
	}
	var public []backend.CollectionID
	for _, id := range ids {
		h, err := m.Main.Load(ctx, id)
		if err == nil {
			_, err = m.Main.Others(ctx, h)
		}
		if err == nil && len(h.Ledger) > 0 {
			public = append(public, id)
			err = errors.Join(h.Frozen(), basis.Pin(ctx, m.Main, h))
		}
		if err != nil {
			m.Main.Warnf("%s: %v", id, err)
		}
	}
	if err := m.importPages(ctx, public); err != nil {
		m.Main.Warnf("the remote's pages could not be read, and the first upload takes in their edits: %v", err)
	}
	derive.RefreshMoved(ctx, m.Main, public)
	return ctx.Err()
}

// importPages takes the documents and pages that this folder lacks from the remote, as a clone does.
func (m *Member) importPages(ctx context.Context, ids []backend.CollectionID) error {
	remote, err := m.Main.Remote(ctx)
	if remote == nil {
		return err
	}
	for _, id := range ids {
		if exists(m.Main.Config.Root, id.Href(layout.Collection)) {
			continue
		}
		if err := site.Local(m.Main.Config.Root, m.Main.Warn).Import(ctx, remote.Store, id); err != nil {
			return err
		}
		if err := reconcile.With(remote).NoteEdits(ctx, id); err != nil {
			return err
		}
	}
	return nil
}
