package tables

import (
	"context"

	"portolan/backend"
)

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
