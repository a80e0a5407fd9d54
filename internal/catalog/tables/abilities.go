package tables

import (
	"context"
	"time"

	"portolan/backend"
	"portolan/internal/graph"
)

// This file has what only some catalogs can do. refs.go has what those with branches can.

// Directory is a catalog that also holds other people's tables, views and namespaces.
// Contents have no IDs, and their locations are absolute.
type Directory interface {
	// Warehouse returns the location below which new tables go.
	Warehouse() string

	// Entries returns, sorted, all that is in a namespace at any depth, and itself.
	Entries(ctx context.Context, namespace graph.Key) ([]graph.Entry, error)

	// Content returns what a key holds, or nil. A table whose folder has moved is relocated first.
	Content(ctx context.Context, key graph.Key) (*graph.Content, error)

	// Apply makes all the changes, or returns ErrRace and makes none.
	Apply(ctx context.Context, changes []graph.Change) error
}

// Mindful is a Directory that remembers what was dropped through it.
type Mindful interface {
	Directory

	// Dropped returns what has been dropped, and not forgotten.
	Dropped(ctx context.Context) ([]Dropped, error)

	// Forget takes one of those off the list.
	Forget(ctx context.Context, d Dropped) error
}

// Dropped is the last state of a table or a view that was dropped.
type Dropped struct {
	Name string
	File string // This is the location of its metadata.
	Time time.Time
	id   string
}

// Hosting is a catalog in which engines keep tables of their own beside the collections.
type Hosting interface {
	// Warehouse returns the location below which its tables are.
	Warehouse() string

	// EnginesTables returns the keys of the tables that any ref has now, by the location of their metadata.
	EnginesTables(ctx context.Context) (map[string]graph.Key, error)
}

// IsEngines reports whether a key holds a table that is no collection.
func IsEngines(key graph.Key, content *graph.Content) bool {
	_, ours := CollectionAt(key)
	return !ours && content.Is(graph.Table)
}

// Server is a catalog whose Pointers another program keeps, as Hive and Nessie do.
type Server interface {
	// Identity returns a random name that the server keeps, so that it is the same for all members of
	// a team however they spell its address. If there is none yet, it makes one if create is set, and
	// else returns "".
	Identity(ctx context.Context, create bool) (string, error)
}

// Branching is a catalog that is one ref of a server whose other refs Portolan does not manage.
// They may use a table's files all the same.
type Branching interface {
	// Elsewhere returns the states other than t in which any ref has a table in t's folder, under
	// whatever name. The keys name the refs that have each.
	Elsewhere(ctx context.Context, t *Table) (map[string]*Table, error)
}

// Renaming is a catalog that cannot give every table its Identifier.
type Renaming interface {
	// TableName returns the name by which engines find a collection's table.
	TableName(id backend.CollectionID) string
}
