// Package clone makes a catalog out of a remote, with its whole history.
package clone

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/catchup"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/remote/reconcile"
	"portolan/internal/remote/store"
	"portolan/internal/remote/target"
	"portolan/internal/site/catalogs"
	"portolan/internal/site/versionsfile"
)

// From copies every collection of a remote into a catalog that has none, as backend.Cloner describes.
// A team's catalog may have them already, and then takes in only what it lacks.
func From(ctx context.Context, ws *workspace.Workspace, from string) ([]backend.CollectionID, error) {
	known, err := ws.Issued(ctx)
	if err != nil {
		return nil, err
	}
	if len(known) > 0 && !ws.InTeamCatalog() {
		return nil, fault.Errorf(backend.ErrConflict,
			"the catalog in %s already has collections; clone into a new folder", ws.Config.Root)
	}
	address, err := store.ParseAddress(from, "")
	if err != nil {
		return nil, err
	}
	remote, err := ws.Sources.Open(ctx, address)
	if err != nil {
		return nil, err
	}
	ids, err := versionsfile.Collections(ctx, remote, true)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noCatalog(ctx, address, remote, err)
	}
	if err != nil {
		return nil, err
	}
	if err := checkSameCatalog(ctx, ws, remote, known, ids); err != nil {
		return nil, err
	}
	if err := takeAll(ctx, ws, remote, ids); err != nil {
		return nil, err
	}
	if err := setRemote(ctx, ws, address, ids); err != nil {
		return nil, err
	}
	return ids, nil
}

// noCatalog returns the error for an address that has no list of collections.
func noCatalog(ctx context.Context, address store.Address, remote store.Store, cause error) error {
	_, err := remote.Stat(ctx, workspace.TeamClaim)
	if err == nil {
		return fault.Errorf(backend.ErrNotFound, "%s is a team's address, and not a remote; "+
			"join the team with 'portolan init DIR --team %[1]s'", address)
	}
	return fault.Errorf(backend.ErrNotFound, "there is no catalog at %s (%w); check the address", address, cause)
}

func takeAll(ctx context.Context, ws *workspace.Workspace, remote store.Store, ids []backend.CollectionID) error {
	if err := ws.EnsureConfig(); err != nil {
		return err
	}
	if ws.Lazy() { // The setting may have come from a flag.
		if err := ws.Config.Set(config.FetchFrom, ws.Config.Get(config.FetchFrom)); err != nil {
			return err
		}
	}
	take := func(ctx context.Context, id backend.CollectionID) error {
		_, err := catchup.Adopt(ctx, ws, remote, id, catchup.Options{})
		if err != nil {
			return err
		}
		return reconcile.ImportGates(ctx, remote, ws.Config, id)
	}
	refresh := func(ctx context.Context, id backend.CollectionID) error { return derive.Refresh(ctx, ws, id) }
	return catalogs.Each(ctx, ids, take, refresh)
}

// setRemote makes the address that was cloned the catalog's remote, if it can be written.
func setRemote(ctx context.Context, ws *workspace.Workspace, address store.Address, ids []backend.CollectionID) error {
	if address.IsWeb() || (address.Folder() != "" && config.Exists(address.Folder())) {
		ws.Warnf("%s can only be read, so the clone has no remote; to upload, run 'portolan config set remote URL'", address)
		return nil
	}
	if err := ws.Config.Set(config.Remote, address.String()); err != nil {
		return err
	}
	agreeOn := func(ctx context.Context, id backend.CollectionID) error { return agree(ctx, ws, id) }
	return catalogs.Each(ctx, ids, agreeOn, agreeOn)
}

// checkSameCatalog refuses to join a team to a remote that shares no version with it. The next sync
// would upload all the team's collections there.
func checkSameCatalog(ctx context.Context, ws *workspace.Workspace, remote store.Store,
	known, offered []backend.CollectionID,
) error {
	if len(known) == 0 {
		return nil
	}
	for _, id := range offered {
		if !slices.Contains(known, id) {
			continue
		}
		ours, err := ws.Load(ctx, id)
		if err != nil {
			return err
		}
		theirs, err := upstream.Read(ctx, remote, id)
		if err != nil {
			return err
		}
		shared := theirs.Ledger.BySnapshot()
		if slices.ContainsFunc(ours.Ledger, func(e ledger.Entry) bool { return shared[e.Snapshot].Version != "" }) {
			return nil
		}
	}
	return fault.Errorf(backend.ErrConflict, "the team catalog already has collections, and none is from %s; "+
		"clone the team's own remote, or clone this one without the iceberg.* settings", remote.Location(""))
}

// agree gives a new clone all its remote's edits, such as the setting public_url.
func agree(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	remote, err := target.Open(ctx, ws.Config, ws.Sources, backend.Options{Warn: func(string) {}})
	if err != nil {
		return err
	}
	edits, err := reconcile.With(remote).IncomingEdits(ctx, id, backend.Drop)
	if err != nil {
		return err
	}
	if err := edits.Take(); err != nil {
		return err
	}
	return reconcile.With(remote).NoteEdits(ctx, id)
}
