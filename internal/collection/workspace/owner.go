package workspace

import (
	"cmp"
	"context"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/catalog/owner"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/remote/store"
)

// This file ties the folders of tables to the catalog's database. A REST server chooses its
// folders itself, so they are left to it.

func (f *Folder) place() (tables.Place, error) {
	if f.Mount != nil {
		return tables.Place{Kind: "sql", Warehouse: f.Mount.Warehouse()}, nil
	}
	return tables.Locate(f.Config.Root, f.Config.Iceberg())
}

// atHome reports whether both the database and a table's folder are where they are by default.
func (f *Folder) atHome(place tables.Place, files store.Store) bool {
	_, inside := location.Within(files.Location(""), tables.OwnWarehouse(f.Config.Root))
	return inside && place.Warehouse == "" && place.SQLite == f.Path(layout.Database)
}

// claimant returns the name in which a table claims its folder. t may be nil.
func (f *Folder) claimant(ctx context.Context, place tables.Place, t *tables.Table, create bool,
) (owner.Database, error) {
	if place.Kind == "glue" && t == nil {
		return owner.Database{}, nil
	}
	if place.Kind == "glue" {
		// Glue's tables get their UUIDs when they are made, even for a clone, so no other database has this one.
		return owner.Database{ID: t.UUID.String(), Address: "of a Glue catalog"}, nil
	}
	known := f.identity.Load()
	if known != nil {
		return *known, nil
	}
	database, err := f.identify(ctx, place, create)
	if err == nil && database.ID != "" {
		f.identity.Store(&database)
	}
	return database, err
}

func (f *Folder) identify(ctx context.Context, place tables.Place, create bool) (owner.Database, error) {
	if f.Identify != nil {
		return f.Identify(ctx, create)
	}
	server, hosted := f.Main.Tables.(tables.Server)
	if !hosted {
		return owner.Identify(ctx, place, create)
	}
	id, err := server.Identity(ctx, create)
	_, uri := f.Main.Tables.Describe()
	return owner.Database{ID: id, Address: uri}, err
}

// Claim marks a table's folder as that of the catalog's database. before is the collection as it
// is before the commit. The folder of a new one is refused if another database uses it.
func (w *Workspace) Claim(ctx context.Context, before *state.Head, t *tables.Table) error {
	place, err := w.place()
	if err != nil || place.Kind == "rest" || w.Rehearsing() {
		return err
	}
	_, drafting := w.Tables.(*tables.Memory) // Its import makes the claim.
	if drafting || w.atHome(place, t.Files) {
		return nil
	}
	database, err := w.claimant(ctx, place, t, true)
	if err != nil {
		return err
	}
	if len(before.Ledger) == 0 && (before.Shared == nil || len(before.Shared.Issued) == 0) {
		return database.Take(ctx, t.Files)
	}
	return database.Join(ctx, t.Files)
}

// CheckSole refuses to delete from a table's folder if another database has claimed it. Only
// with Glue must the table have its metadata.
func (f *Folder) CheckSole(ctx context.Context, t *tables.Table) error {
	place, err := f.place()
	if err != nil || place.Kind == "rest" {
		return err
	}
	database, err := f.claimant(ctx, place, t, false)
	if err != nil {
		return err
	}
	return database.CheckSole(ctx, t.Files)
}

// checkFree refuses the folder of a new table if another database uses it.
func (f *Folder) checkFree(ctx context.Context, place tables.Place, folder string) error {
	files, err := f.OpenStore(ctx, folder)
	if err != nil {
		return err
	}
	database, err := f.claimant(ctx, place, nil, false)
	if err != nil {
		return err
	}
	if f.atHome(place, files) {
		return database.CheckSole(ctx, files)
	}
	return database.CheckFree(ctx, files)
}

// checkNewFolder is checkFree for a collection, before any of its files is stored.
func (w *Workspace) checkNewFolder(ctx context.Context, id backend.CollectionID) error {
	place, err := w.place()
	if err != nil || place.Kind == "rest" {
		return err
	}
	if w.Ref != nil {
		_, shared, err := w.Ref.Look(ctx, id)
		if err != nil || len(shared.Issued) > 0 {
			return err
		}
	}
	warehouse := cmp.Or(place.Warehouse, tables.OwnWarehouse(w.Config.Root))
	refusal := w.checkFree(ctx, place, tables.Folder(warehouse, id))
	if refusal == nil {
		return nil
	}
	// A colleague may have made the table just now.
	t, err := w.Tables.Load(ctx, id)
	if err == nil && t != nil {
		return tables.ErrRace
	}
	return refusal
}
