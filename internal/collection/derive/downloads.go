package derive

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/review/dataset"
	"portolan/internal/site/downloads"
)

func downloadsOf(ws *workspace.Workspace, h *state.Head, current backend.Release) downloads.Source {
	return downloads.Source{
		ID: h.ID, Current: current,
		Formats: func() ([]string, error) { return ws.Config.Downloads(h.ID) },
		Rows: func(ctx context.Context) (dataset.Set, func(), error) {
			v, err := contents.Of(ctx, ws, h, h.EntryOf(h.Current))
			return v.Rows(), v.Close, err
		},
		Local: ws.Config.Get(config.Remote) == "" && !ws.Lazy(),
	}
}

// wholeKey names the file in the catalog's folder that keeps an incremental asset put together.
func wholeKey(id backend.CollectionID, a backend.Asset) string {
	return path.Join(layout.Derived, string(id), layout.DownloadsDir, a.SHA256+a.Reading+".parquet")
}

// wholeFile returns a current incremental asset as one file. That is made for the first request, and
// kept, so that requests for its parts get parts of the same bytes.
func wholeFile(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, a state.Asset) (Public, error) {
	root := store.Folder(ws.Config.Root)
	key := wholeKey(id, a.Public())
	public, err := whole(ctx, root, key)
	if !errors.Is(err, fs.ErrNotExist) {
		return public, err
	}
	// Under the lock, a purge cannot sweep before the file is there.
	err = ws.Hooks.Exclusively(ctx, id, func() (err error) {
		key, err = keepWhole(ctx, ws, id, a.Name)
		return err
	})
	if err != nil {
		return Public{}, err
	}
	return whole(ctx, root, key)
}

// keepWhole writes the file of an asset as it is now, and returns that file's key.
func keepWhole(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, name string) (string, error) {
	v, err := contents.Read(ctx, ws, id, "")
	if err != nil {
		return "", err
	}
	defer v.Close()
	a, _ := v.Record.Assets.Find(name)
	if a.Set == nil {
		return "", fs.ErrNotExist
	}
	root, key := store.Folder(ws.Config.Root), wholeKey(id, a.Public())
	_, err = root.Stat(ctx, key)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	file, size, err := v.OpenWhole(ctx, a)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return key, root.Put(ctx, key, file, store.PutOptions{Size: size})
}

// sweepWhole deletes the files that wholeFile has kept, other than those of some assets.
func sweepWhole(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, kept []backend.Asset) error {
	var keys []string
	for _, a := range kept {
		if a.Incremental {
			keys = append(keys, wholeKey(id, a))
		}
	}
	return keepOnly(ctx, ws, path.Dir(wholeKey(id, backend.Asset{})), keys)
}
