// Package graph is a commit graph with the rules of Project Nessie: a commit maps
// keys to contents, and branches and tags point at commits.
//
// It knows nothing of files or versions. What must change together with a ref, but
// belongs to none, is kept in notes.
package graph

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"portolan/internal/graph/graphstore"
)

// These are the names in the store.
const (
	aboutName    = "about"
	commitPrefix = "commit/"
	nodePrefix   = "node/"
	refPrefix    = "ref/"
	notePrefix   = "note/"
)

// format is the version of all that is in the store.
const format = 1

// extendedFormat is that of a graph once Extend has been called.
const extendedFormat = 2

// About describes a graph as a whole.
type About struct {
	Format int `json:"format"`
	// Created is zero until the first write.
	Created time.Time `json:"created"`
}

// Graph is safe for concurrent use.
type Graph struct {
	View

	mu      sync.Mutex // It guards queue.
	queue   []*request
	turn    chan struct{} // It holds a token while a group is being written.
	stamped bool          // It is set once the store has its About.
}

// View reads a graph. That of a transaction also shows what it has changed.
type View struct {
	store   graphstore.Store
	cache   *lru.Cache[Hash, any] // It holds nodes and commits, which never change.
	pending []map[string][]byte   // The newest changes come first.
}

// Open opens the graph in a store, which the caller closes.
func Open(ctx context.Context, store graphstore.Store) (*Graph, error) {
	const cached = 16 << 10
	cache, err := lru.New[Hash, any](cached)
	if err != nil {
		return nil, err
	}
	g := &Graph{View: View{store: store, cache: cache}, turn: make(chan struct{}, 1)}
	about, err := g.About(ctx)
	if about.Format > extendedFormat {
		return nil, graphstore.NewerFormat(store, about.Format, extendedFormat)
	}
	g.stamped = about.Format != 0
	return g, err
}

// Tidy has the store drop what has been deleted or replaced, if it does not do so by itself.
func (g *Graph) Tidy(ctx context.Context) error {
	if store, keeps := g.store.(graphstore.Tidier); keeps {
		return store.Tidy(ctx)
	}
	return nil
}

// About returns the graph's format and age.
func (v *View) About(ctx context.Context) (about About, err error) {
	_, err = v.read(ctx, aboutName, &about)
	return about, err
}

func (v *View) get(ctx context.Context, name string) ([]byte, error) {
	for _, layer := range v.pending {
		if value, changed := layer[name]; changed {
			return value, nil
		}
	}
	return v.store.Get(v.reading(ctx), name)
}

// reading spares a transaction its requests. The store sees to it that what a write has read still holds.
func (v *View) reading(ctx context.Context) context.Context {
	if v.pending != nil {
		return graphstore.Building(ctx)
	}
	return ctx
}

// getByHash is get for a value that never changes, so that any state that has it will do.
func (v *View) getByHash(ctx context.Context, name string) ([]byte, error) {
	data, err := v.get(graphstore.Recent(ctx), name)
	if data != nil || err != nil {
		return data, err
	}
	return v.get(ctx, name)
}

// scan returns values by the part of their name that follows kind.
func (v *View) scan(ctx context.Context, kind, prefix string) (map[string][]byte, error) {
	all, err := v.store.Scan(v.reading(ctx), kind+prefix)
	if err != nil {
		return nil, err
	}
	for _, layer := range slices.Backward(v.pending) {
		maps.Copy(all, layer)
	}
	found := map[string][]byte{}
	for name, value := range all {
		if value != nil && strings.HasPrefix(name, kind+prefix) {
			found[name[len(kind):]] = value
		}
	}
	return found, nil
}

func (v *View) read(ctx context.Context, name string, into any) (found bool, err error) {
	data, err := v.get(ctx, name)
	if data == nil {
		return false, err
	}
	return true, v.decode(name, data, into)
}

func (v *View) decode(name string, data []byte, into any) error {
	if json.Unmarshal(data, into) != nil {
		return v.damaged(name)
	}
	return nil
}

func (v *View) damaged(name string) error { return graphstore.Damaged(v.store, name) }

// Extend raises the graph's format to the one that has imported commits and expired tables.
// An earlier release would delete the files of the first, and offer the second.
func (t *Tx) Extend(ctx context.Context) error {
	about, err := t.About(ctx)
	if err != nil || about.Format == extendedFormat {
		return err
	}
	about.Format = extendedFormat
	return t.write(aboutName, about)
}
