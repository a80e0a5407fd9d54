package team

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/setup"
	"portolan/internal/config"
	"portolan/internal/remote/reconcile"
	"portolan/internal/repo"
	"portolan/internal/site"
	"portolan/internal/site/catalogs"
)

// Init makes a catalog a member of the team at an address, and brings it up to date with that. It writes nothing
// until the address and a remote that is given have been checked. It also returns the address as it is now stored.
func Init(ctx context.Context, settings *config.Config, address string, given setup.Given, opts backend.Options,
) (_ Entry, at string, _ error) {
	name := settings.Get(config.Backend)
	if name != repo.Name && name != "iceberg" {
		return "", "", fault.Errorf(backend.ErrUnsupported,
			"a catalog with the backend %q cannot move to a team; clone its remote, and move that clone", name)
	}
	candidate, err := Consider(settings, address, opts)
	if err != nil {
		return "", "", err
	}
	if err := given.Probe(ctx, settings); err != nil {
		return "", "", err
	}
	entry, err := candidate.Enter(ctx)
	if err != nil {
		return "", "", err
	}
	settings, err = config.Load(settings.Root, map[string]string{config.Backend: repo.Name})
	if err != nil {
		return "", "", err
	}
	return entry, settings.TeamAddress(), settleIn(ctx, settings, entry, given, opts)
}

// settleIn opens a catalog that has just entered its team, and writes what it was given. A newcomer's values are
// written before the first exchange of settings, and so yield to what the team has. Anybody else's are written after
// it, and so count as edits.
func settleIn(ctx context.Context, settings *config.Config, entry Entry, given setup.Given, opts backend.Options,
) error {
	isNewcomer := entry == Started || entry == Joined
	if isNewcomer {
		if err := given.Write(settings, repo.Name); err != nil {
			return err
		}
	}
	m, err := Open(ctx, settings, opts)
	if err != nil {
		return err
	}
	defer m.Close() // Every change has been committed or has failed by then.
	if !isNewcomer {
		if err := given.Write(settings, repo.Name); err != nil {
			return err
		}
	}
	if err := site.Local(settings.Root, m.Main.Warn).WriteRoot(ctx); err != nil {
		return err
	}
	if err := m.Settle(ctx, backend.Normal); err != nil {
		return err
	}
	return m.arrive(ctx)
}

// arrive gives a new member the pages of the team's collections, and bases its first changes on their current
// versions.
func (m *Member) arrive(ctx context.Context) error {
	ids, err := m.Main.Everywhere(ctx)
	if err != nil {
		return err
	}
	var public []backend.CollectionID
	for _, id := range ids {
		released, err := m.firstLook(ctx, id)
		if released {
			public = append(public, id)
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

// firstLook reads a collection on every ref, which after a move also writes its metadata for the new place. It
// reports whether the default branch has the collection.
func (m *Member) firstLook(ctx context.Context, id backend.CollectionID) (released bool, _ error) {
	h, err := m.Main.Load(ctx, id)
	if err != nil {
		return false, err
	}
	_, err = m.Main.Others(ctx, h)
	if err != nil || len(h.Ledger) == 0 {
		return false, err
	}
	return true, errors.Join(h.Frozen(), basis.Pin(ctx, m.Main, h))
}

// importPages takes the documents and pages that this folder lacks from the remote, as a clone does.
func (m *Member) importPages(ctx context.Context, ids []backend.CollectionID) error {
	remote, err := m.Main.Remote(ctx)
	if remote == nil {
		return err
	}
	take := func(ctx context.Context, id backend.CollectionID) error {
		if exists(m.Main.Config.Root, id.Href(layout.Collection)) {
			return nil
		}
		if err := site.Local(m.Main.Config.Root, m.Main.Warn).Import(ctx, remote.Store, id); err != nil {
			return err
		}
		return reconcile.With(remote).NoteEdits(ctx, id)
	}
	return catalogs.Each(ctx, ids, take, reconcile.With(remote).NoteEdits)
}
