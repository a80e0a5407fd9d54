package workspace

import (
	"context"
	"errors"
	"io/fs"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/relocate"
	"portolan/internal/collection/state"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
)

// Lazy reports whether the catalog has only metadata, and leaves its data at the address in
// the setting fetch_from until something needs it.
func (f *Folder) Lazy() bool { return f.Config.Get(config.FetchFrom) != "" }

// Data returns a table's store, which in a lazy catalog also has what it can fetch.
func (f *Folder) Data(h *state.Head) store.Store {
	if !f.Lazy() {
		return h.Table.Files
	}
	return store.Backed(h.Table.Files, func(ctx context.Context) (store.Store, error) { return f.origin(ctx, h.ID) })
}

// DataOf is Data for a collection that must have a kept version. It loads the table only
// once, however many files are then opened.
func (w *Workspace) DataOf(ctx context.Context, id backend.CollectionID) (store.Store, error) {
	if known, ok := w.stores.Load(id); ok {
		return known.(store.Store), nil
	}
	h, err := w.LoadKept(ctx, id)
	if err != nil {
		return nil, err
	}
	files := w.Data(h)
	w.stores.Store(id, files)
	return files, nil
}

// origin returns the folder of a collection's table at the address that data is fetched from.
func (f *Folder) origin(ctx context.Context, id backend.CollectionID) (store.Store, error) {
	if known, ok := f.origins.Load(id); ok {
		return known.(store.Store), nil
	}
	address, err := store.ParseAddress(f.Config.Get(config.FetchFrom), f.Config.Root)
	if err != nil {
		return nil, err
	}
	root, err := f.Sources.Open(ctx, address)
	if err != nil {
		return nil, err
	}
	doc, err := versionsfile.Fetch(ctx, root, id)
	if errors.Is(err, backend.ErrNotFound) {
		return nil, fault.Errorf(fs.ErrNotExist, "%w", err)
	}
	if err != nil {
		return nil, err
	}
	files := TableOn(root, doc)
	f.origins.Store(id, files)
	return files, nil
}

// TableOn returns the folder of the table that a remote's versions.json names.
func TableOn(remote store.Store, doc *versionsfile.Document) store.Store {
	return store.Sub(remote, layout.TableFolder(doc.MetadataHref))
}

// Fetch makes sure that a stored file is in the table's own store.
func (f *Folder) Fetch(ctx context.Context, h *state.Head, file store.File) error {
	_, err := h.Table.Files.Stat(ctx, file.Key)
	if errors.Is(err, fs.ErrNotExist) && f.Lazy() {
		needs := map[string]relocate.Need{file.Key: {File: file}}
		err = relocate.CopyFiles(ctx, f.Data(h), h.Table.Files, needs, map[string]int64{}, f.Progress)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Errorf(backend.ErrDamaged,
			"%s is missing; 'portolan sync' fetches it if the remote has it", h.Table.Files.Location(file.Key))
	}
	return err
}
