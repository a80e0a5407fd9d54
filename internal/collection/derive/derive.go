// Package derive shows a collection's head to package site, which makes STAC, pages and
// thumbnails of it.
package derive

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
	"portolan/internal/review/rowset"
	"portolan/internal/site"
	"portolan/internal/site/catalogs"
	"portolan/internal/site/notes"
)

// Refresh writes a collection's derived files in the catalog's folder, from its head as it is
// now. The caller holds the collection's lock.
func Refresh(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	err := ws.Attempts(ctx, id, ws.LoadIssued, func(h *state.Head) error { return Write(ctx, ws, h) })
	if err != nil {
		return fmt.Errorf("its STAC files could not be written: %w; the next publish writes them, "+
			"even if nothing has changed", err)
	}
	return nil
}

// RefreshMoved rewrites the links to relocated metadata. A collection that only
// the Python tool has written keeps its documents until it is changed.
func RefreshMoved(ctx context.Context, ws *workspace.Workspace, moved []backend.CollectionID) {
	refresh := func(ctx context.Context, id backend.CollectionID) error {
		err := ws.Hooks.Exclusively(ctx, id, func() error {
			h, err := ws.Load(ctx, id)
			if err != nil || h.Latest() == nil || h.OnlyPython() {
				return err
			}
			return Write(ctx, ws, h)
		})
		if err != nil {
			ws.Warnf("the STAC files of %s still describe the catalog's old folder: %v", id, err)
		}
		return nil
	}
	_ = catalogs.Each(ctx, moved, refresh, refresh) // The caller will notice an interruption.
}

// Write writes a head's derived files in the catalog's folder.
func Write(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	if err := writeOwn(ctx, ws, h); err != nil {
		return err
	}
	return keepServed(ctx, ws, h)
}

func writeOwn(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	view, err := View(ctx, ws, h)
	if err != nil {
		return err
	}
	at := placementOf(h, view, store.Folder(ws.Config.Root).Location(string(h.ID)))
	if folder, ok := h.Table.Files.(store.Folder); ok {
		relative, _ := filepath.Rel(ws.Config.Root, string(folder)) // It is empty for a folder on another drive.
		at.TableDir = filepath.ToSlash(relative)
		at.TableMetadata, err = metadataFile(ctx, h)
		if err != nil {
			return err
		}
	}
	for _, a := range view.Current.Assets {
		path, err := ws.WorkingFile(h.ID, a.Name)
		if err == nil && !a.Incremental && (a.Stored.Path == "" || at.TableDir == "") {
			at.InFolder[a.Name], _ = digest.Matches(ctx, path, a.SHA256, a.Size) // One that is unreadable has no link.
		}
	}
	if err := site.Local(ws.Config.Root, ws.Warn).WriteLocal(ctx, view, at); err != nil {
		return err
	}
	if err := sweepWhole(ctx, ws, h.ID, view.Current.Assets); err != nil {
		return err
	}
	return sweepPrivateMetadata(ctx, ws, h)
}

// placementOf describes a head's own table, for the readers of the collection's folder at a location.
func placementOf(h *state.Head, view *site.View, folder string) site.Placement {
	at := site.Placement{
		Iceberg: view.Current.Table.Iceberg, InFolder: map[string]bool{}, Folder: folder,
		TableLocation: h.Table.Metadata.Location(), ManifestLists: map[int64]string{},
	}
	for id, s := range h.Snapshots {
		at.ManifestLists[id] = s.ManifestList
	}
	return at
}

// keepOnly deletes the files in one of the catalog's private folders, other than some.
func keepOnly(ctx context.Context, ws *workspace.Workspace, dir string, keys []string) error {
	root := store.Folder(ws.Config.Root)
	unwanted, err := root.List(ctx, dir)
	if err != nil {
		return err
	}
	for _, key := range keys {
		delete(unwanted, key)
	}
	for key := range unwanted {
		if err := root.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// metadataFile returns the head's metadata as it is stored.
func metadataFile(ctx context.Context, h *state.Head) ([]byte, error) {
	key, inside := h.Key(h.Table.MetadataLocation)
	if !inside {
		return json.Marshal(h.Table.Metadata)
	}
	return store.Read(ctx, h.Table.Files, key)
}

// shown returns the release that STAC describes: the current one, or else the newest. If
// all are purged, it is the last number, with nothing in it.
func shown(ctx context.Context, ws *workspace.Workspace, h *state.Head) (backend.Release, error) {
	latest := h.Latest()
	if latest != nil {
		return ws.Release(ctx, h, h.EntryOf(latest))
	}
	last := h.Ledger[len(h.Ledger)-1]
	v := backend.Version{
		Number: last.Version, Created: time.UnixMilli(last.Created).UTC(), Withdrawn: true, WithdrawnReason: last.Reason,
	}
	return backend.Release{Version: v, Table: &backend.Table{Iceberg: ws.Describe(h)}}, nil
}

// View returns a head as package site reads it. The head must have had a version.
func View(ctx context.Context, ws *workspace.Workspace, h *state.Head) (v *site.View, err error) {
	v = &site.View{ID: h.ID, Ledger: h.Ledger, Rollbacks: h.Rollbacks, Marks: h.Marks, RecordedTerms: h.RecordedTerms()}
	v.Versions, err = h.Versions(ctx)
	if err != nil {
		return nil, err
	}
	v.Current, err = shown(ctx, ws, h)
	if err != nil {
		return nil, err
	}
	entries := h.Ledger.BySnapshot()
	v.Release = func(ctx context.Context, version backend.Version) (backend.Release, error) {
		if version.SnapshotID == v.Current.SnapshotID {
			return v.Current, nil
		}
		return ws.Release(ctx, h, entries[version.SnapshotID])
	}
	v.Assets = func(ctx context.Context, version backend.Version) ([]backend.Asset, error) {
		if version.SnapshotID == v.Current.SnapshotID {
			return v.Current.Assets, nil
		}
		assets, err := h.Assets(ctx, h.Snapshots[version.SnapshotID])
		return assets.Public(), err
	}
	v.Sets = func(ctx context.Context, version backend.Version) (map[string]*rowset.Described, error) {
		if !version.Incremental {
			return nil, nil
		}
		r, err := h.Record(ctx, h.Snapshots[version.SnapshotID])
		if err != nil {
			return nil, err
		}
		return r.Sets(), nil
	}
	v.Notes = func(ctx context.Context, version backend.Version) (notes.Notes, error) {
		return h.Notes(ctx, entries[version.SnapshotID])
	}
	v.Draw = func(ctx context.Context) ([]byte, error) { return draw(ctx, ws, h) }
	v.Sights, err = sightsOf(ctx, ws, h, entries)
	if err != nil {
		return nil, err
	}
	v.Pinned = func(version backend.Version, location, manifestList string) ([]byte, error) {
		return h.PinnedMetadata(h.Snapshots[version.SnapshotID], location, manifestList)
	}
	v.PinnedBasis = h.PinnedBasis()
	v.Downloads = downloadsOf(ws, h, v.Current)
	return v, nil
}
