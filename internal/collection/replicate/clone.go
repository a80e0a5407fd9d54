package replicate

import (
	"context"
	"errors"
	"io/fs"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/store"
	"portolan/internal/site/catalogs"
	"portolan/internal/site/versionsfile"
)

// Clone copies every collection of a remote into a catalog that has none, as backend.Cloner describes.
func Clone(ctx context.Context, ws *workspace.Workspace, from string) ([]backend.CollectionID, error) {
	known, err := ws.Collections(ctx)
	if err != nil {
		return nil, err
	}
	if len(known) > 0 {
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
		return nil, fault.Errorf(backend.ErrNotFound, "there is no catalog at %s (%w); check the address", address, err)
	}
	if err != nil {
		return nil, err
	}

	if err := ws.EnsureConfig(); err != nil {
		return nil, err
	}
	if ws.Lazy() { // the setting may have come from a flag
		if err := ws.Config.Set(config.FetchFrom, ws.Config.Get(config.FetchFrom)); err != nil {
			return nil, err
		}
	}
	take := func(ctx context.Context, id backend.CollectionID) error {
		if _, err := adopt(ctx, ws, remote, id, adoption{}); err != nil {
			return err
		}
		return mirror.ImportGates(ctx, remote, ws.Config, id)
	}
	refresh := func(ctx context.Context, id backend.CollectionID) error { return derive.Refresh(ctx, ws, id) }
	if err := catalogs.Each(ctx, ids, take, refresh); err != nil {
		return nil, err
	}
	if address.IsWeb() || (address.Folder() != "" && config.Exists(address.Folder())) {
		ws.Warnf("%s can only be read, so the clone has no remote; to upload, run 'portolan config set remote URL'", address)
		return ids, nil
	}
	if err := ws.Config.Set(config.Remote, address.String()); err != nil {
		return nil, err
	}
	agreeOn := func(ctx context.Context, id backend.CollectionID) error { return agree(ctx, ws, id) }
	if err := catalogs.Each(ctx, ids, agreeOn, agreeOn); err != nil {
		return nil, err
	}
	return ids, nil
}

// agree gives a new clone all its remote's edits, such as the setting public_url.
func agree(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	remote, err := mirror.Open(ctx, ws.Config, ws.Sources, backend.Options{Warn: func(string) {}})
	if err != nil {
		return err
	}
	edits, err := remote.IncomingEdits(ctx, id, backend.Drop)
	if err != nil {
		return err
	}
	if err := edits.Take(); err != nil {
		return err
	}
	return remote.NoteEdits(ctx, id)
}
