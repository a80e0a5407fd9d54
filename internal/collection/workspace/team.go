package workspace

import (
	"context"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store"
)

// Mount is a team's folder or bucket. Iceberg names every file by its whole address, and members may reach
// a drive by different paths. So all of them name files as the member who started the team does.
type Mount struct {
	Location string      // All members call its root this.
	Store    store.Store // This is where this machine finds it.
}

// These are at a team's address.
const (
	TeamWarehouse = "warehouse"          // This folder has the tables.
	TeamClaim     = "portolan-team.json" // This file decides, among those who start at once, whose team it is.
)

// Warehouse returns the location below which the team's tables are.
func (m *Mount) Warehouse() string { return m.Location + "/" + TeamWarehouse }

// open returns nil for a location outside the mount.
func (m *Mount) open(at string) store.Store {
	if m == nil {
		return nil
	}
	key, inside := location.Within(strings.TrimSuffix(at, "/"), m.Location)
	if !inside {
		return nil
	}
	files := store.Sub(m.Store, key)
	if folder, local := m.Store.(store.Folder); local {
		files = store.Folder(folder.Join(key))
	}
	if m.Store.Location("") == m.Location {
		return files
	}
	return renamed{files, m.Location + "/" + key}
}

// renamed is a store that is known by another location than its own.
type renamed struct {
	store.Store
	location string
}

func (r renamed) Location(key string) string { return strings.TrimSuffix(r.location+"/"+key, "/") }

// Team keeps a member's folder in step with its colleagues'.
type Team interface {
	// Agree exchanges the shared settings. It fails while one has been changed both here and by a colleague.
	Agree(ctx context.Context) error

	// Leave shares what the member has changed, before the catalog is closed.
	Leave()
}

// Agree makes sure that the next change is made under the settings of the catalog's team, if it has one.
func (f *Folder) Agree(ctx context.Context) error {
	if f.Team == nil {
		return nil
	}
	return f.Team.Agree(ctx)
}

// InTeamCatalog reports whether the tables are listed outside the catalog's folder, where others see them.
func (f *Folder) InTeamCatalog() bool {
	place, err := tables.Locate(f.Config.Root, f.Config.Iceberg())
	return err == nil && place.SQLite != f.Path(layout.Database)
}
