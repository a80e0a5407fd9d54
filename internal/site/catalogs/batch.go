package catalogs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/site/stacdoc"
)

// A catalog's files name all its collections. Work on every collection would take the square of their
// number if each read and wrote those files, so a batch puts that off and does it once for each catalog.

// Visit works on one collection.
type Visit func(context.Context, backend.CollectionID) error

// Each visits collections until one fails, and leaves the catalogs above them alone meanwhile. Then it
// calls again for one collection of each such catalog. That call does what all the visits put off, and
// must read and write the same trees as they did.
func Each(ctx context.Context, ids []backend.CollectionID, visit, again Visit) error {
	const mostHeldBytes = 32 << 20
	b := &batch{waiting: map[string]map[backend.CollectionID]links{}, done: map[string]bool{}}
	visiting := ctx
	if len(ids) > 1 {
		visiting = context.WithValue(ctx, turnKey{}, turn{b, math.MaxInt})
	}
	for _, id := range ids {
		if err := visit(visiting, id); err != nil {
			return errors.Join(err, b.settle(ctx, again))
		}
		if b.held <= mostHeldBytes {
			continue
		}
		if err := b.settle(ctx, again); err != nil {
			return err
		}
	}
	return b.settle(ctx, again)
}

// batch is one call of Each.
type batch struct {
	mu      sync.Mutex
	waiting map[string]map[backend.CollectionID]links // It has what was put off, by the catalog's folder.
	held    int                                       // This is the size of the documents that the links came from.
	done    map[string]bool                           // It has the folders that Once has passed.
	reached stage                                     // The last call of again has come this far with its catalog.
}

// links are those to one collection, by the stage that makes each.
type links map[stage]child

// stage is how far the work on a collection has come with a catalog above it.
type stage int

const (
	compared stage = iota
	linkedLocally
	linkedRemotely
)

func (l links) stage() (furthest stage) {
	for s := range l {
		furthest = max(furthest, s)
	}
	return furthest
}

// turn is a visit's part in a batch. The zero value is that of a visit with no batch.
type turn struct {
	*batch
	depth int // The catalogs that are less deep than this are put off.
}

type turnKey struct{}

// Alone returns a context that is in no batch, for work on another tree than the batch's.
func Alone(ctx context.Context) context.Context { return context.WithValue(ctx, turnKey{}, turn{}) }

func turnOf(ctx context.Context) turn {
	t, _ := ctx.Value(turnKey{}).(turn)
	return t
}

// settle goes from the deepest catalogs up, since each must then be linked into the one above it.
func (b *batch) settle(ctx context.Context, again Visit) error {
	b.held = 0
	for len(b.waiting) > 0 {
		dirs := slices.Sorted(maps.Keys(b.waiting))
		depth := stacdoc.Depth(slices.MaxFunc(dirs, func(x, y string) int { return stacdoc.Depth(x) - stacdoc.Depth(y) }))
		for _, dir := range slices.DeleteFunc(dirs, func(dir string) bool { return stacdoc.Depth(dir) != depth }) {
			if err := b.settleCatalog(ctx, dir, again); err != nil {
				return err
			}
		}
	}
	return nil
}

// settleCatalog chooses a collection that got as far as any did. It tries another if that one does not get
// as far again, as when a colleague has published to it meanwhile.
func (b *batch) settleCatalog(ctx context.Context, dir string, again Visit) error {
	const mostTries = 3
	defer delete(b.waiting, dir)
	ids := slices.Sorted(maps.Keys(b.waiting[dir]))
	progress := func(id backend.CollectionID) stage { return b.waiting[dir][id].stage() }
	slices.SortStableFunc(ids, func(x, y backend.CollectionID) int { return cmp.Compare(progress(y), progress(x)) })
	ctx = context.WithValue(ctx, turnKey{}, turn{b, stacdoc.Depth(dir)})
	for _, id := range ids[:min(len(ids), mostTries)] {
		wanted := progress(id)
		b.reached = compared
		err := again(ctx, id)
		if err != nil || b.reached >= wanted {
			return err
		}
	}
	return nil
}

// PutOff reports whether the catalog in dir is to be left alone for now. If so, Each comes back to it.
func PutOff(ctx context.Context, dir string, id backend.CollectionID) bool {
	t := turnOf(ctx)
	if stacdoc.Depth(dir) >= t.depth {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wait(dir, id)
	return true
}

// wait notes that a collection has put off a catalog, and returns its links from there. The caller holds the lock.
func (b *batch) wait(dir string, id backend.CollectionID) links {
	if b.waiting[dir] == nil {
		b.waiting[dir] = map[backend.CollectionID]links{}
	}
	if b.waiting[dir][id] == nil {
		b.waiting[dir][id] = links{}
	}
	return b.waiting[dir][id]
}

// due returns the links to write in a catalog now: none if that is put off, and else these and all that waited.
func due(ctx context.Context, dir string, at stage, fresh []child) []child {
	t := turnOf(ctx)
	if t.batch == nil {
		return fresh
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if stacdoc.Depth(dir) < t.depth {
		for _, link := range fresh {
			link.waited = true
			t.wait(dir, link.ID)[at] = link
			t.held += link.size
		}
		return nil
	}
	if stacdoc.Depth(dir) == t.depth {
		t.reached = max(t.reached, at)
	}
	waiting := maps.Clone(t.waiting[dir])
	for _, link := range fresh {
		delete(waiting, link.ID)
	}
	var all []child
	for _, id := range slices.Sorted(maps.Keys(waiting)) {
		if link, ok := waiting[id][at]; ok {
			all = append(all, link)
		}
	}
	return append(all, fresh...)
}

// Forget drops what a collection has put off.
func Forget(ctx context.Context, id backend.CollectionID) {
	t := turnOf(ctx)
	if t.batch == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, dir := range layout.Folders(string(id)) {
		delete(t.waiting[dir], id)
	}
}

// Once checks a folder, unless it has passed in this batch.
func Once(ctx context.Context, dir string, check func() error) error {
	t := turnOf(ctx)
	if t.batch == nil {
		return check()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.done[dir] {
		return nil
	}
	err := check()
	t.done[dir] = err == nil
	return err
}
