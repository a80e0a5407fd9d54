package facade

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
	"portolan/internal/site/catalogs"
)

// followTime is how often the static tree is brought up to date when nobody asks for it.
const followTime = time.Minute

// follower keeps the static tree in step with a database that others write too.
type follower struct {
	// pointer returns the metadata of a collection's table on the default branch, or "".
	pointer func(context.Context, backend.CollectionID) (string, error)
	// pointers returns that of every collection.
	pointers func(context.Context) (map[backend.CollectionID]string, error)

	served, own sync.Map   // By collection, these have the state that each tree's files were last written from.
	all         sync.Mutex // It is held while all collections are looked at.
}

func (c *Catalog) isShared() bool {
	_, address := c.Main.Tables.Describe()
	return address != ""
}

// File finds a file of the static tree, or returns fs.ErrNotExist. It shows every change that was
// made before it was called, on whichever machine.
func (c *Catalog) File(ctx context.Context, name string) (derive.Public, error) {
	if !c.isShared() || !store.ValidKey(name) {
		return derive.PublicFile(ctx, c.Main, store.Folder(c.Main.Config.Root), name)
	}
	if err := c.catchUpFor(ctx, name); err != nil {
		return derive.Public{}, err
	}
	return derive.PublicFile(ctx, c.Main, derive.ServedTree(c.Main), name)
}

// catchUpFor brings up to date the collection that has a file, or all of them for a catalog's file.
func (c *Catalog) catchUpFor(ctx context.Context, name string) error {
	for _, dir := range layout.Folders(path.Dir(name))[1:] {
		id := backend.CollectionID(dir)
		if id.Validate() != nil {
			break
		}
		pointer, err := c.pointer(ctx, id)
		if err != nil {
			return err
		}
		if pointer != "" {
			return c.catchUp(ctx, id, pointer)
		}
	}
	if !layout.Generated(path.Base(name)) {
		return nil
	}
	return c.catchUpAll(ctx)
}

// source is what a collection's part of the tree is written from.
type source struct{ pointer, inputs string }

// isBehind reports whether a collection's files, or for the empty ID the root's, are not from a source.
func (c *Catalog) isBehind(id backend.CollectionID, now source) bool {
	last, _ := c.served.Load(id)
	_, deleted := os.Stat(derive.ServedTree(c.Main).Join(path.Join(string(id), layout.Readme)))
	return last != now || deleted != nil
}

// catchUp writes what is at least as new as pointer, since that was read earlier.
func (c *Catalog) catchUp(ctx context.Context, id backend.CollectionID, pointer string) error {
	now := source{pointer, derive.InputsStamp(c.Main, id)}
	if !c.isBehind(id, now) {
		return nil
	}
	c.served.Delete(id)
	if err := derive.WriteServed(ctx, c.Main, id); err != nil {
		return err
	}
	c.served.Store(id, now)
	return nil
}

func (c *Catalog) catchUpAll(ctx context.Context) error {
	c.all.Lock()
	defer c.all.Unlock()
	pointers, err := c.pointers(ctx)
	if err != nil {
		return err
	}
	if err := c.catchUp(ctx, "", ""); err != nil {
		return err
	}
	behind := map[backend.CollectionID]source{}
	for id, pointer := range pointers {
		now := source{pointer, derive.InputsStamp(c.Main, id)}
		if c.isBehind(id, now) {
			behind[id] = now
		}
	}
	return c.writeEach(ctx, behind, derive.WriteServed, &c.served)
}

// writeEach writes the files of collections, and notes in done what each was written from.
func (c *Catalog) writeEach(ctx context.Context, behind map[backend.CollectionID]source,
	write func(context.Context, *workspace.Workspace, backend.CollectionID) error, done *sync.Map,
) error {
	visit := func(ctx context.Context, id backend.CollectionID) error {
		// One damaged collection must not take the others with it.
		err := write(ctx, c.Main, id)
		if err != nil && ctx.Err() == nil {
			c.Main.Warnf("the static files of %s could not be brought up to date: %v", id, err)
			delete(behind, id)
		}
		return ctx.Err()
	}
	again := func(ctx context.Context, id backend.CollectionID) error { return write(ctx, c.Main, id) }
	if err := catalogs.Each(ctx, slices.Sorted(maps.Keys(behind)), visit, again); err != nil {
		return err
	}
	for id, now := range behind {
		done.Store(id, now)
	}
	return nil
}

// Follow calls Refresh now and then until ctx ends, if the database is shared.
func (c *Catalog) Follow(ctx context.Context) {
	for c.isShared() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(followTime):
		}
		err := c.Refresh(ctx)
		if err != nil && ctx.Err() == nil {
			c.Main.Warnf("the static files could not be brought up to date: %v", err)
		}
	}
}

// Refresh brings up to date the static tree, and the derived files that the catalog's folder has.
// That spares readers the wait, and takes purged rows off this machine's disk.
func (c *Catalog) Refresh(ctx context.Context) error {
	pointers, err := c.pointers(ctx)
	if err != nil {
		return err
	}
	behind := map[backend.CollectionID]source{}
	for id, pointer := range pointers {
		now := source{pointer: pointer}
		if last, _ := c.own.Load(id); last != now {
			behind[id] = now
		}
	}
	if err := c.writeEach(ctx, behind, derive.RefreshOwn, &c.own); err != nil {
		return err
	}
	return c.catchUpAll(ctx)
}
