package tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/location"
	"portolan/internal/catalog/fence"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
)

// Pointers keeps the location of each table's current metadata file.
type Pointers interface {
	// Get returns "" for an unknown table.
	Get(ctx context.Context, key graph.Key) (string, error)

	// Swap moves a pointer entirely or not at all, and returns ErrRace if it is not where the move
	// starts. It returns context.Canceled only if it has sent nothing. After any other error but
	// ErrNotCommitted the outcome is unknown.
	Swap(ctx context.Context, move Move) error
}

// Move is a change of a table's pointer.
type Move struct {
	Key      graph.Key
	From, To string // From is empty for a new table.
	Metadata table.Metadata
	Note     string // It is for a catalog that keeps a log.
}

// Pointed is most of a Catalog, made of Pointers and a warehouse.
//
// iceberg-go has such catalogs too, but they move the pointer before the metadata file is on
// disk, break on paths with '#', '?' or '%', and cannot open a moved folder.
// Building and checking the metadata is still left to iceberg-go.
type Pointed struct {
	pointers  Pointers
	warehouse string
	openStore OpenStore
	// rebase returns where a location that a pointer has is now.
	rebase func(string) string
	// stuck says why a table of a moved folder could not be relocated.
	stuck map[backend.CollectionID]error
}

// NewPointed returns the tables of pointers. New ones go to a warehouse.
func NewPointed(pointers Pointers, warehouse string, openStore OpenStore) *Pointed {
	unmoved := func(at string) string { return at }
	return &Pointed{pointers, warehouse, openStore, unmoved, map[backend.CollectionID]error{}}
}

// Files implements Catalog.
func (c *Pointed) Files(ctx context.Context, id backend.CollectionID) (store.Store, error) {
	return c.openStore(ctx, Folder(c.warehouse, id))
}

// Load implements Catalog.
func (c *Pointed) Load(ctx context.Context, id backend.CollectionID) (*Table, error) {
	for tried := ""; ; {
		at, err := c.pointers.Get(ctx, KeyOf(id))
		if at == "" {
			return nil, err
		}
		t, err := c.read(ctx, id, c.rebase(at))
		switch {
		case !errors.Is(err, fs.ErrNotExist):
			return t, err
		case at == tried:
			// The pointer has not moved, so no other process has replaced the file and tidied it away.
			return nil, fault.Errorf(backend.ErrDamaged, "the metadata of %s is missing (%v); restore that file from a backup",
				id, err)
		}
		tried = at
	}
}

func (c *Pointed) read(ctx context.Context, id backend.CollectionID, at string) (*Table, error) {
	metadata, err := c.openStore.Metadata(ctx, at)
	if err != nil {
		return nil, err
	}
	folder := fence.Folder(metadata)
	files, err := c.openStore(ctx, c.rebase(folder))
	t := &Table{ID: id, Metadata: metadata, MetadataLocation: at, Files: files}
	if c.rebase(folder) != folder {
		t.Frozen = fmt.Errorf("%s cannot be changed while it names its old folder: %w", id,
			cmp.Or(c.stuck[id], errors.New("open the catalog again to relocate it")))
	}
	return t, err
}

// Draft implements Catalog.
func (c *Pointed) Draft(ctx context.Context, id backend.CollectionID, schema *iceberg.Schema) (*Table, error) {
	folder := Folder(c.warehouse, id)
	metadata, err := table.NewMetadata(schema, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, folder, nil)
	if err != nil {
		return nil, err
	}
	files, err := c.Files(ctx, id)
	return &Table{ID: id, Metadata: metadata, Files: files}, err
}

// Commit implements Catalog.
func (c *Pointed) Commit(ctx context.Context, base *Table, note string, updates []table.Update) (*Table, error) {
	if base.Frozen != nil {
		return nil, base.Frozen
	}
	metadata, err := table.UpdateTableMetadata(base.Metadata, updates, base.MetadataLocation)
	if err != nil {
		return nil, fmt.Errorf("update the metadata of %s: %w", base.ID, err)
	}
	data, err := Encode(metadata)
	if err != nil {
		return nil, err
	}
	move := Move{Key: KeyOf(base.ID), From: base.MetadataLocation, Metadata: metadata, Note: note}
	at, err := c.point(ctx, move, base.Files, data)
	if err != nil {
		return nil, err
	}
	if _, branching := c.pointers.(Branching); !branching { // Another ref may be at an old file.
		dropForgotten(ctx, base, metadata)
	}
	return &Table{ID: base.ID, Metadata: metadata, MetadataLocation: at, Files: base.Files}, nil
}

// Import implements Catalog.
func (c *Pointed) Import(ctx context.Context, base *Table, files store.Store, data []byte) error {
	metadata, err := parsed.Get(data)
	if err != nil {
		return err
	}
	note := "Took in the remote's history of " + string(base.ID)
	move := Move{Key: KeyOf(base.ID), From: base.MetadataLocation, Metadata: metadata, Note: note}
	_, err = c.point(ctx, move, files, data)
	return err
}

// point stores the document of a move's metadata, and makes the move to it.
func (c *Pointed) point(ctx context.Context, move Move, files store.Store, data []byte) (string, error) {
	// The file goes first: a crash here leaves only a file that nothing refers to.
	key, err := WriteMetadata(ctx, files, move.From, data)
	if err != nil {
		return "", err
	}
	move.To = fence.Folder(move.Metadata) + "/" + key
	err = c.pointers.Swap(ctx, move)
	if _, remote := c.pointers.(Server); remote && err != nil {
		err = c.settle(ctx, move, err)
	}
	if errors.Is(err, ErrRace) || errors.Is(err, ErrNotCommitted) || errors.Is(err, context.Canceled) {
		store.DeleteAll(ctx, files, []string{key})
	}
	return move.To, err
}

// settle reads a table back after a server has failed a move. The reply may only have been lost, or
// a proxy may have sent the request twice, so that the move was refused for having been made.
func (c *Pointed) settle(ctx context.Context, move Move, failure error) error {
	if errors.Is(failure, ErrNotCommitted) || errors.Is(failure, context.Canceled) {
		return failure
	}
	ctx, done := store.Linger(ctx)
	defer done()
	id, _ := CollectionAt(move.Key)
	now, err := c.Load(ctx, id)
	if err == nil && now != nil && now.follows(move.To) {
		return nil
	}
	if err == nil && errors.Is(failure, ErrRace) {
		return failure
	}
	// The cause is not wrapped, because it must not pass for a commit that is known to have failed.
	return fmt.Errorf("%s; the change may still be made, so look at 'portolan list %s' before you try again",
		cmp.Or(err, failure).Error(), id)
}

// follows reports whether a metadata file is the table's, or was before.
func (t *Table) follows(at string) bool {
	for entry := range t.Metadata.PreviousFiles() {
		if entry.MetadataFile == at {
			return true
		}
	}
	return t.MetadataLocation == at
}

// dropForgotten deletes the metadata files that have left the table's log of them.
// Each repeats the whole history, so keeping all would grow as versions squared.
func dropForgotten(ctx context.Context, base *Table, next table.Metadata) {
	logged := map[string]bool{}
	for entry := range next.PreviousFiles() {
		logged[entry.MetadataFile] = true
	}
	for entry := range base.Metadata.PreviousFiles() {
		key, inside := location.Within(entry.MetadataFile, fence.Folder(base.Metadata))
		if inside && !logged[entry.MetadataFile] {
			_ = base.Files.Delete(ctx, key) // A leftover costs only space.
		}
	}
}
