// Package tables finds and commits Iceberg tables, in whichever catalog holds them.
package tables

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/retry"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
)

// Name is the name of the catalog and of its top namespace, as the Python tool chose it.
const Name = "portolake"

// ErrRace means that another writer changed a table first. Nothing was committed.
var ErrRace = errors.New("another writer changed the table first")

// ErrNotCommitted marks any other failure of a commit that is known to have changed nothing.
var ErrNotCommitted = errors.New("not committed")

// ErrGated marks a commit that a Portolan server has refused for failing its gates.
// It is an ErrNotCommitted.
var ErrGated = fmt.Errorf("%w, because of the server's gates", ErrNotCommitted)

// CommitProperty is on every table that is loaded from a server with branches.
const CommitProperty = "nessie.commit.id"

// Catalog maps collections to tables.
type Catalog interface {
	// Load returns a collection's table, or nil if there is none.
	Load(ctx context.Context, id backend.CollectionID) (*Table, error)

	// Draft returns an empty table for a first Commit, perhaps with other field
	// IDs than schema has. It returns ErrRace if the table exists.
	Draft(ctx context.Context, id backend.CollectionID, schema *iceberg.Schema) (*Table, error)

	// Commit applies updates to base, entirely or not at all. It returns ErrRace
	// if the table is no longer base. After any other error the outcome is unknown.
	// A catalog that keeps a log writes note there.
	Commit(ctx context.Context, base *Table, note string, updates []table.Update) (*Table, error)

	// Import is Commit for a whole metadata document whose files are in place. A new table's
	// base has no metadata, unless Files gives nil: it then comes from Draft.
	Import(ctx context.Context, base *Table, files store.Store, metadata []byte) error

	// List returns the collections that have a table, in any order.
	List(ctx context.Context) ([]backend.CollectionID, error)

	// Files returns where a new table's files will be, or nil if only Draft can tell.
	Files(ctx context.Context, id backend.CollectionID) (store.Store, error)

	// Describe returns the catalog's type, and its address if others can reach it.
	Describe() (kind, uri string)

	Close() error
}

// Table is one state of a table.
type Table struct {
	ID               backend.CollectionID
	Metadata         table.Metadata
	MetadataLocation string      // It is empty in a draft that is not stored.
	Files            store.Store // This is the table's folder, where it is now.
	UUID             uuid.UUID   // A REST or Glue catalog knows it by this. Metadata may have a remote's.
	Frozen           error       // This says why Commit will fail, if that is known.
	Shared           *Shared     // It is nil unless the catalog is a Ref.
}

// Identifier returns the table of a collection: "a/b" is b in namespace portolake.a.
func Identifier(id backend.CollectionID) table.Identifier {
	return append(table.Identifier{Name}, strings.Split(string(id), "/")...)
}

// KeyOf returns a collection's identifier as a key.
func KeyOf(id backend.CollectionID) graph.Key { return graph.KeyOf(Identifier(id)...) }

// CollectionAt is the reverse of KeyOf. It is false for other people's keys.
func CollectionAt(key graph.Key) (backend.CollectionID, bool) {
	id, ours := CollectionOf(key.Elements())
	return id, ours && KeyOf(id) == key
}

// CollectionOf is the reverse of Identifier. It is false for other people's tables.
func CollectionOf(ident table.Identifier) (backend.CollectionID, bool) {
	if len(ident) < 2 || ident[0] != Name {
		return "", false
	}
	id := backend.CollectionID(strings.Join(ident[1:], "/"))
	return id, id.Validate() == nil
}

var racePolicy = retry.Policy{
	Tries: 500, FirstPause: 5 * time.Millisecond, LongestPause: 250 * time.Millisecond,
	Retryable: func(err error) bool { return errors.Is(err, ErrRace) },
}

// Retry calls attempt until its error is not ErrRace. what names the thing that writers race for.
func Retry(ctx context.Context, what string, attempt func() error) error {
	err := retry.Do(ctx, racePolicy, attempt)
	if errors.Is(err, ErrRace) {
		return fault.Errorf(backend.ErrConflict,
			"other writers changed %s first, %d times over; nothing was changed, so try again later", what, racePolicy.Tries)
	}
	return err
}
