package derive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
	"portolan/internal/site"
	"portolan/internal/site/catalogs"
)

// This file writes the static tree of a database that several folders share. A folder's own derived
// files show only what was done there, and link to places on its disk. This tree depends on nothing but
// the tables and the publisher's descriptions, so every server makes the same one.

// ServedTree returns the folder of that tree.
func ServedTree(ws *workspace.Workspace) store.Folder { return store.Folder(ws.Path(layout.Served)) }

// servedSite gives no warnings, because they would name copies of the publisher's files.
func servedSite(ws *workspace.Workspace) *site.Site {
	return site.Local(string(ServedTree(ws)), func(string) {})
}

// WriteServed writes a collection's part of the tree, from its head as it is now. For the empty ID it
// writes the root catalog.
func WriteServed(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	if id == "" {
		if err := copyInputs(ctx, ws, ""); err != nil {
			return err
		}
		return servedSite(ws).WriteRoot(ctx)
	}
	return ws.Hooks.Exclusively(ctx, id, func() error {
		return ws.Attempts(ctx, id, ws.Load, func(h *state.Head) error { return writeServed(ctx, ws, h) })
	})
}

// keepServed updates a collection that the tree already has. Otherwise a purged row would stay there
// for as long as the server is stopped.
func keepServed(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	if _, err := os.Stat(ServedTree(ws).Join(string(h.ID))); err != nil {
		return nil
	}
	return writeServed(catalogs.Alone(ctx), ws, h)
}

// RefreshOwn brings up to date the derived files that the catalog's folder has of a collection, if it has any.
// A change through a server does not write those, and purged rows must not wait there for the next command.
func RefreshOwn(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	if _, err := os.Stat(ws.Path(id.Href(layout.Versions))); err != nil {
		return nil
	}
	return ws.Hooks.Exclusively(ctx, id, func() error {
		return ws.Attempts(ctx, id, ws.Load, func(h *state.Head) error {
			if h.OnlyPython() || len(h.Ledger) == 0 {
				return nil
			}
			// Its versions.json is the only sign that the database was restored from an old backup.
			if err := ws.CheckNotOlder(ctx, h); err != nil {
				return err
			}
			return writeOwn(ctx, ws, h)
		})
	})
}

func writeServed(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	if len(h.Ledger) == 0 {
		return nil
	}
	if err := copyInputs(ctx, ws, h.ID); err != nil {
		return err
	}
	view, err := View(ctx, ws, h)
	if err != nil {
		return err
	}
	at := placementOf(h, view, "/"+string(h.ID))
	at.TableDir = h.ID.Href(layout.IcebergDir)
	at.TableMetadata, err = metadataFile(ctx, h)
	if err != nil {
		return err
	}
	if err := servedSite(ws).WriteLocal(ctx, view, at); err != nil {
		return err
	}
	return sweepWhole(ctx, ws, h.ID, view.Current.Assets)
}

// inputsOf returns the publisher's files that shape a collection or the root catalog. Each has a test
// of whether its content is generated, and so is not the publisher's. A nil test is for a document
// that mixes both.
func inputsOf(id backend.CollectionID) map[string]func([]byte) bool {
	inputs := map[string]func([]byte) bool{}
	for _, dir := range layout.Folders(string(id)) {
		inputs[path.Join(dir, layout.Metadata)] = func(data []byte) bool { return data == nil }
	}
	for _, name := range site.EditablePages {
		if id != "" || name != layout.Thumbnail {
			inputs[path.Join(string(id), name)] = func(data []byte) bool { return site.IsGenerated(name, data) }
		}
	}
	if id != "" {
		inputs[id.Href(layout.Collection)] = nil
		inputs[site.RememberedTerms(id)] = nil
	}
	return inputs
}

// InputsStamp changes when one of the publisher's files does that WriteServed reads.
func InputsStamp(ws *workspace.Workspace, id backend.CollectionID) string {
	stamps := map[string]string{}
	for key := range inputsOf(id) {
		info, err := os.Stat(ws.Path(key))
		if err == nil {
			stamps[key] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprint(stamps) // That sorts the keys.
}

func copyInputs(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	tree := ServedTree(ws)
	for key, isGenerated := range inputsOf(id) {
		own, err := readInput(ctx, ws, key)
		if err != nil {
			return err
		}
		if own != nil && (isGenerated == nil || !isGenerated(own)) {
			err = store.WriteIfChanged(ctx, tree, key, own)
		} else if isGenerated != nil {
			err = dropCopy(ctx, tree, key, isGenerated)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readInput returns nil for a file that is missing, or that the server would not show from the folder either.
func readInput(ctx context.Context, ws *workspace.Workspace, key string) ([]byte, error) {
	root := store.Folder(ws.Config.Root)
	if path.Base(key) != path.Base(layout.Metadata) { // That one is only read, so it may be a link to anywhere.
		_, err := whole(ctx, root, key)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
	}
	return store.ReadOptional(ctx, root, key)
}

// dropCopy deletes the copy of a file that the publisher no longer has.
func dropCopy(ctx context.Context, tree store.Folder, key string, isGenerated func([]byte) bool) error {
	copied, err := store.ReadOptional(ctx, tree, key)
	if err != nil || copied == nil || isGenerated(copied) {
		return err
	}
	return tree.Delete(ctx, key)
}
