package served

import (
	"context"
	"os"
	"path"
	"sync"
	"time"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/base/parallel"
	"portolan/internal/collection/derive"
	"portolan/internal/remote/store"
)

// followTime is how often the static tree is brought up to date when nobody asks for it.
const followTime = time.Minute

// follower keeps the static tree in step with a database that others write too.
type follower struct {
	// pointer returns the metadata of a collection's table on the default branch, or "".
	pointer func(context.Context, backend.CollectionID) (string, error)
	// pointers returns that of every collection.
	pointers func(context.Context) (map[backend.CollectionID]string, error)

	written sync.Map // By collection, this has what its files were last written from.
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

func (c *Catalog) catchUpAll(ctx context.Context) error {
	pointers, err := c.pointers(ctx)
	if err != nil {
		return err
	}
	if err := c.catchUp(ctx, "", ""); err != nil {
		return err
	}
	var ids []backend.CollectionID
	for id := range pointers {
		ids = append(ids, id)
	}
	const atOnce = 4
	return parallel.Each(ctx, atOnce, ids, func(ctx context.Context, id backend.CollectionID) error {
		// One damaged collection must not take the others with it. Its own files answer with the error.
		if err := c.catchUp(ctx, id, pointers[id]); err != nil && ctx.Err() == nil {
			c.Main.Warnf("the static files of %s could not be brought up to date: %v", id, err)
		}
		return ctx.Err()
	})
}

// written is one state of a collection's part of the tree.
type written struct {
	pointer, inputs string
	exists          bool // Somebody may delete the tree.
}

// catchUp writes a collection's files, or for the empty ID the root's, unless they are up to date.
// pointer was read earlier, so what is written is at least as new.
func (c *Catalog) catchUp(ctx context.Context, id backend.CollectionID, pointer string) error {
	exists := func() bool {
		_, err := os.Stat(derive.ServedTree(c.Main).Join(path.Join(string(id), layout.Readme)))
		return err == nil
	}
	now := written{pointer, derive.InputsStamp(c.Main, id), exists()}
	if last, _ := c.written.Load(id); last == now {
		return nil
	}
	if err := derive.WriteServed(ctx, c.Main, id); err != nil {
		c.written.Delete(id)
		return err
	}
	now.exists = exists()
	c.written.Store(id, now)
	return nil
}

// Follow keeps the static tree up to date until ctx ends. That spares readers the wait, and
// takes purged rows off this machine's disk.
func (c *Catalog) Follow(ctx context.Context) {
	for c.isShared() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(followTime):
		}
		// Until somebody has asked for the tree, there is none to keep.
		if _, err := os.Stat(string(derive.ServedTree(c.Main))); err != nil {
			continue
		}
		if err := c.catchUpAll(ctx); err != nil && ctx.Err() == nil {
			c.Main.Warnf("the static files could not be brought up to date: %v", err)
		}
	}
}
