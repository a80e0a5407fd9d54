package catchup

import (
	"context"
	"errors"
	"io/fs"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/purge"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/reconcile"
	"portolan/internal/remote/store"
	"portolan/internal/site"
)

// adoptDocuments brings the files beside a table in step with the history that was just taken in.
func adoptDocuments(ctx context.Context, ws *workspace.Workspace, remote store.Store, id backend.CollectionID) error {
	if err := ws.EnsureConfig(); err != nil {
		return err
	}
	if err := site.Local(ws.Config.Root, ws.Warn).Import(ctx, remote, id); err != nil {
		return err
	}
	if err := reconcile.ImportDescriptions(ctx, remote, ws.Config, id); err != nil {
		return err
	}
	h, err := ws.LoadIssued(ctx, id)
	if err != nil {
		return err
	}
	if err := fetchPythonFiles(ctx, ws, remote, h); err != nil {
		return err
	}
	if err := purge.Follow(ctx, ws, h); err != nil {
		return err
	}
	return derive.Refresh(ctx, ws, h.ID)
}

// fetchPythonFiles downloads the working files that a current version of the Python
// tool depends on, where the remote has them and the folder does not.
func fetchPythonFiles(ctx context.Context, ws *workspace.Workspace, remote store.Store, h *state.Head) error {
	assets, err := h.Assets(ctx, h.Latest())
	if err != nil {
		return err
	}
	local := store.Folder(ws.Config.Root)
	for _, a := range assets {
		href := h.ID.Href(a.Name)
		if !a.Unstored() || layout.Reserved(a.Name) {
			continue
		}
		_, err := local.Stat(ctx, href)
		if !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		file := store.File{Key: href, Size: a.Size, SHA256: a.SHA256}
		err = store.Copy(ctx, remote, file, local, href, store.PutOptions{}, func(int64) {})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
