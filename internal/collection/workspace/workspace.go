// Package workspace is an open catalog: its folder, its settings, its connections, and its
// tables at one ref. Every part of a collection's life reads and commits through it.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/owner"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/config"
	"portolan/internal/hook"
	"portolan/internal/remote/store"
	"portolan/internal/remote/target"
)

// Workspace is safe for concurrent use, unless it is staged.
type Workspace struct {
	*Folder
	Tables tables.Catalog
	Ref    tables.Ref // It is the same as Tables if the catalog has branches, and else nil.
	Stage  *Stage     // It is nil unless commits are only staged.
}

// Folder is what the workspaces on the refs of one catalog share.
type Folder struct {
	Backend string // This is the backend's name.
	Config  *config.Config
	Hooks   *hook.Runner
	Main    *Workspace // It is on the default branch, from which files are derived.

	// Machines is nil unless others write to the catalog's commit graph.
	Machines Machines
	Team     Team   // It is nil then too.
	Mount    *Mount // It is nil unless the graph is at a team's address.

	Warn     func(string)
	Progress func(backend.Progress)

	Warehouse *store.Opener
	Remotes   *store.Opener
	Sources   *store.Opener // It opens the remotes that are only read.

	// Abandoned has the snapshots that this process has replaced by renumbering them.
	Abandoned sync.Map

	// Exports has a dataset.File for each incremental asset that a running publish has the whole of,
	// by the asset's identity. An upload then needs none of the stored data.
	Exports sync.Map

	// Compared has, by collection, the map of changes that its last publish left for the version's page.
	Compared sync.Map

	// Wrote says that this process has changed the warehouse. Close then calls Upgrade, if it
	// is set, to bring the other tables up to date. By then no collection is locked.
	Wrote   atomic.Bool
	Upgrade func()

	// Identify, if it is set, names a database that is not a SQL one. It gives it an ID if create is set.
	Identify func(ctx context.Context, create bool) (owner.Database, error)
	identity atomic.Pointer[owner.Database] // It is nil until it is known.

	origins sync.Map // It has, by collection, the store that data is fetched from.
	stores  sync.Map // It has each collection's table's store.
}

// NewFolder takes a catalog's settings, and the functions in opts. It opens nothing.
func NewFolder(backendName string, settings *config.Config, opts backend.Options) *Folder {
	f := &Folder{
		Backend: backendName, Config: settings, Warn: opts.Warn, Progress: opts.Progress,
		Warehouse: &store.Opener{Properties: settings.Iceberg()},
		Remotes:   &store.Opener{Properties: settings.S3()},
		Sources:   &store.Opener{Properties: settings.S3(), Anonymous: true},
	}
	if f.Warn == nil {
		f.Warn = func(string) {}
	}
	if f.Progress == nil {
		f.Progress = func(backend.Progress) {}
	}
	f.Hooks = hook.New(settings, f.Warn)
	return f
}

// On returns a workspace on a catalog that has no branches.
func (f *Folder) On(catalog tables.Catalog) *Workspace { return &Workspace{Folder: f, Tables: catalog} }

// OnRef returns a workspace on one ref of a catalog that has branches.
func (f *Folder) OnRef(ref tables.Ref) *Workspace {
	return &Workspace{Folder: f, Tables: ref, Ref: ref}
}

// Close releases the catalog's database and the connections to buckets, for every ref.
func (w *Workspace) Close() error {
	if w.Wrote.Swap(false) && w.Upgrade != nil {
		w.Upgrade()
	}
	if w.Team != nil {
		w.Team.Leave()
	}
	return errors.Join(w.Tables.Close(), w.Warehouse.Close(), w.Remotes.Close(), w.Sources.Close())
}

// Public reports whether STAC and the remote show this workspace's tables.
func (w *Workspace) Public() bool { return w.Ref == nil || w.Ref.IsDefault() }

// Warnf passes a warning or a hint to the user.
func (f *Folder) Warnf(format string, args ...any) { f.Warn(fmt.Sprintf(format, args...)) }

// Path returns the local file of a path relative to the catalog's folder.
func (f *Folder) Path(relative string) string {
	return filepath.Join(f.Config.Root, filepath.FromSlash(relative))
}

// WorkingFile returns where an asset's working file is, if there is one.
func (f *Folder) WorkingFile(id backend.CollectionID, asset string) (string, error) {
	return store.Folder(f.Config.Root).Path(id.Href(asset))
}

// OpenStore opens a location in the warehouse.
func (f *Folder) OpenStore(ctx context.Context, at string) (store.Store, error) {
	files := f.Mount.open(at)
	if files != nil {
		return files, nil
	}
	return f.Warehouse.OpenLocation(ctx, at)
}

// ErrNoRemote is the error of a command that needs a remote.
var ErrNoRemote = fault.Errorf(backend.ErrInvalid,
	"this catalog has no remote; set one with 'portolan config set remote URL'")

// Remote returns the catalog's remote, or nil if it has none. It sends no request.
func (f *Folder) Remote(ctx context.Context) (*target.Remote, error) {
	remote, err := target.Open(ctx, f.Config, f.Remotes, backend.Options{Warn: f.Warn, Progress: f.Progress})
	if remote != nil && f.Mount != nil {
		remote.Warehouse = f.Mount.Warehouse()
	}
	return remote, err
}

// NeedRemote is Remote, but returns ErrNoRemote if there is none.
func (f *Folder) NeedRemote(ctx context.Context) (*target.Remote, error) {
	remote, err := f.Remote(ctx)
	if err == nil && remote == nil {
		return nil, ErrNoRemote
	}
	return remote, err
}

// Describe says where engines find a head's table.
func (w *Workspace) Describe(h *state.Head) *backend.IcebergTable {
	t := &backend.IcebergTable{
		ID: strings.Join(tables.Identifier(h.ID), "."), Location: h.Table.Files.Location(""),
		MetadataLocation: h.Table.MetadataLocation, FormatVersion: h.Table.Metadata.Version(),
	}
	t.CatalogType, t.CatalogURI = w.Tables.Describe()
	if catalog, renames := w.Tables.(tables.Renaming); renames {
		t.ID = catalog.TableName(h.ID)
	}
	if w.Ref != nil { // Engines cannot open the commit graph, but they can the metadata file.
		t.CatalogType, t.CatalogURI = "static", ""
	}
	spec := h.Table.Metadata.PartitionSpec()
	for _, f := range spec.Fields() {
		t.PartitionSpec = append(t.PartitionSpec, backend.PartitionField{
			Name: f.Name, Transform: f.Transform.String(), SourceID: f.SourceID(), FieldID: f.FieldID,
		})
	}
	return t
}
