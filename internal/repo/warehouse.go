package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/tables"
	"portolan/internal/repo/sharednote"
)

// This file reads tables from the warehouse, where commits name them by relative locations.

// Warehouse returns the location below which tables are kept.
func (r *Repo) Warehouse() string { return r.warehouse }

// Relative returns a location as a commit stores it.
func (r *Repo) Relative(at string) string {
	key, inside := location.Within(at, r.warehouse)
	if inside && !IsAbsolute(key) {
		return key
	}
	return at
}

// Absolute is the reverse of Relative.
func (r *Repo) Absolute(stored string) string {
	if IsAbsolute(stored) {
		return stored
	}
	return r.warehouse + "/" + stored
}

// IsAbsolute reports whether a location that a commit stores is outside the warehouse.
func IsAbsolute(stored string) bool {
	return strings.HasPrefix(stored, "/") || strings.Contains(stored, ":/")
}

func (r *Repo) openStore() tables.OpenStore { return r.Main.OpenStore }

// AsStored reads a table as it was written, with its files where they are now.
func (r *Repo) AsStored(ctx context.Context, id backend.CollectionID, stored string) (_ *tables.Table, err error) {
	t := &tables.Table{ID: id, MetadataLocation: r.Absolute(stored)}
	t.Metadata, err = r.openStore().Metadata(ctx, t.MetadataLocation)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Errorf(backend.ErrDamaged,
			"the metadata of %s is missing (%v); restore that file from a backup, or set iceberg.warehouse to where it is",
			id, err)
	}
	if err != nil {
		return nil, err
	}
	if err := r.unabridge(ctx, t); err != nil {
		return nil, err
	}
	folder := fence.Folder(t.Metadata)
	_, there := location.Within(t.MetadataLocation, folder)
	if !there && !IsAbsolute(stored) && strings.HasSuffix(folder, "/"+layout.TableFolder(stored)) {
		folder = r.Absolute(layout.TableFolder(stored))
	}
	t.Files, err = r.Main.OpenStore(ctx, folder)
	return t, err
}

// ReadTable reads a table as it can be used now: at the warehouse's location, and
// without the versions that have been pruned since.
func (r *Repo) ReadTable(
	ctx context.Context, id backend.CollectionID, stored string, note *sharednote.Note,
) (*tables.Table, error) {
	t, err := r.AsStored(ctx, id, stored)
	if err != nil {
		return nil, err
	}
	if err := dropGone(t, note); err != nil {
		return nil, err
	}
	_, inPlace := location.Within(t.Files.Location("x"), fence.Folder(t.Metadata))
	if inPlace || IsAbsolute(stored) {
		return t, nil
	}
	twin := *t
	twin.MetadataLocation = relocate.Key(t.MetadataLocation, t.Files.Location(""))
	twin.Metadata, err = r.openStore().Metadata(ctx, twin.MetadataLocation)
	if errors.Is(err, fs.ErrNotExist) {
		twin.Metadata, err = r.writeTwin(ctx, t, layout.MetadataKey(twin.MetadataLocation))
	}
	if err != nil { // It can still be read, through Files.
		t.Frozen = fmt.Errorf("%s cannot be changed while it names its old folder: %w", id, err)
		return t, ctx.Err()
	}
	return &twin, dropGone(&twin, note)
}

// Folder returns the location of a collection's table, which is the same on every ref.
func (r *Repo) Folder(id backend.CollectionID, note *sharednote.Note) string {
	if note.Folder != "" {
		return r.Absolute(note.Folder)
	}
	return tables.Folder(r.warehouse, id)
}
