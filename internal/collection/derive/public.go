package derive

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
	"portolan/internal/site"
	"portolan/internal/site/tree"
)

// Public is a file of the static catalog, and the store that has it.
type Public struct {
	Store store.Store
	store.File
}

// PublicFile finds a file of the static catalog by its path from the root, or returns
// fs.ErrNotExist. Settings, the database and working files are never among them. The
// derived files are in root, which is the catalog's folder or ServedTree.
func PublicFile(ctx context.Context, ws *workspace.Workspace, root store.Folder, name string) (Public, error) {
	if !store.ValidKey(name) {
		return Public{}, fs.ErrNotExist
	}
	exists := func(relative string) bool {
		_, err := os.Stat(root.Join(relative))
		return err == nil
	}
	// The documents in the catalog's folder link to stored files where those are.
	rest, stored := strings.CutPrefix(name, layout.Warehouse+"/"+tables.Name+"/")
	for _, dir := range layout.Folders(path.Dir(rest))[1:] {
		id := backend.CollectionID(dir)
		if id.Validate() != nil || !exists(id.Href(layout.Collection)) {
			continue
		}
		inside := strings.TrimPrefix(rest, dir+"/")
		if stored {
			inside = layout.IcebergDir + "/" + inside
		}
		return collectionFile(ctx, ws, root, id, inside)
	}

	dir := path.Dir(name)
	isCatalog := (dir == "." || backend.CollectionID(dir).Validate() == nil) && exists(path.Join(dir, layout.Catalog))
	if !isCatalog || !layout.Generated(path.Base(name)) {
		return Public{}, fs.ErrNotExist
	}
	return whole(ctx, root, name)
}

// whole describes all of a file in a store. In a folder it must be a regular file.
func whole(ctx context.Context, files store.Store, key string) (Public, error) {
	folder, local := files.(store.Folder)
	if !local {
		info, err := files.Stat(ctx, key)
		return Public{files, store.File{Key: key, Size: info.Size}}, err
	}
	root, err := os.OpenRoot(string(folder)) // A root follows no link that leads out of it.
	if err != nil {
		return Public{}, err
	}
	defer root.Close()
	info, err := root.Stat(key)
	if err != nil || !info.Mode().IsRegular() {
		return Public{}, fs.ErrNotExist
	}
	return Public{files, store.File{Key: key, Size: info.Size()}}, nil
}

func collectionFile(
	ctx context.Context, ws *workspace.Workspace, root store.Folder, id backend.CollectionID, name string,
) (Public, error) {
	key, inTable := strings.CutPrefix(name, layout.IcebergDir+"/")
	if inTable && (state.IsData(key) || strings.HasPrefix(key, "metadata/")) {
		files, err := ws.DataOf(ctx, id)
		if errors.Is(err, backend.ErrNotFound) {
			return Public{}, fs.ErrNotExist
		}
		if err != nil {
			return Public{}, err
		}
		return whole(ctx, files, key)
	}
	isIndex := name == layout.Versions || strings.HasPrefix(name, layout.VersionsDir+"/assets/")
	isPinned := path.Dir(name) == layout.VersionMetadataDir
	isVersion := (isPinned || path.Dir(name) == layout.VersionsDir) && path.Ext(name) == ".json"
	isShown := path.Dir(name) == layout.MapsDir || (path.Dir(name) == layout.VersionsDir && layout.IsVersionPage(name))
	if !isIndex && (isVersion || isShown || layout.Generated(name) || layout.IsDownload(name)) {
		return whole(ctx, root, id.Href(name))
	}

	h, err := ws.Load(ctx, id)
	switch {
	case err != nil:
		return Public{}, err
	case h.Latest() == nil:
		return Public{}, fs.ErrNotExist
	case isIndex:
		return indexFile(ctx, ws, root, h, name)
	}
	return currentFile(ctx, ws, h, name)
}

func currentFile(ctx context.Context, ws *workspace.Workspace, h *state.Head, name string) (Public, error) {
	assets, err := h.Assets(ctx, h.Current)
	if err != nil {
		return Public{}, err
	}
	a, found := assets.Find(name)
	if !found {
		return Public{}, fs.ErrNotExist
	}
	if a.Set != nil {
		return wholeFile(ctx, ws, h.ID, a)
	}
	if a.Stored != "" {
		return Public{h.Table.Files, store.File{Key: a.Stored, Size: a.Size}}, nil
	}
	// The Python tool stored no copy, so the working file serves if it has not been edited.
	same, _ := digest.Matches(ctx, ws.Path(h.ID.Href(name)), a.SHA256, a.Size)
	if !same {
		return Public{}, fs.ErrNotExist
	}
	return whole(ctx, store.Folder(ws.Config.Root), h.ID.Href(name))
}

// indexFile makes versions.json and its lists afresh, with the layout of a remote.
// The folder's own cannot link to a warehouse that is elsewhere.
func indexFile(ctx context.Context, ws *workspace.Workspace, root store.Folder, h *state.Head, name string,
) (Public, error) {
	view, err := View(ctx, ws, h)
	if err != nil {
		return Public{}, err
	}
	made := &store.Overlay{Store: store.Folder(ws.Path(layout.Scratch))}
	s := &site.Site{Tree: &tree.Tree{Catalog: root, Target: made, Address: "/", Warn: ws.Warn}}
	tracker, err := s.Track(ctx, string(h.ID), map[string]int64{})
	if err != nil {
		return Public{}, err
	}
	at := site.Placement{TableDir: h.ID.Href(layout.IcebergDir), Iceberg: view.Current.Table.Iceberg}
	index, err := s.VersionsFile(ctx, view, at, tracker)
	if err != nil {
		return Public{}, err
	}
	if err := store.Write(ctx, made, h.ID.Href(layout.Versions), index, store.PutOptions{}); err != nil {
		return Public{}, err
	}
	data, err := store.Read(ctx, made, h.ID.Href(name))
	return Public{made, store.File{Key: h.ID.Href(name), Size: int64(len(data))}}, err
}
