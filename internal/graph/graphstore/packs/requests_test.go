package packs_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/test/testenv"
)

// Each commit and each read is that of a new process with a warm cache.
func TestRequestsAndTheRootDoNotGrow(t *testing.T) {
	s, ctx := newShelf(), t.Context()
	m, made := s.join(t), 0
	var requests atomic.Int64
	m.around = func(_ string, send func() error) error { requests.Add(1); return send() }
	commit := func(tx *graph.Tx, n int) error {
		key := graph.KeyOf(fmt.Sprint("table-", n%100))
		head, err := tx.Ref(ctx, "main")
		must(t, err)
		old, err := tx.Get(ctx, head.Hash, key)
		must(t, err)
		table := &graph.Content{Type: graph.Table, ID: key.String(), Metadata: fmt.Sprintf("%x.metadata.json", noise(16))}
		c, err := tx.Append(ctx, "main", graph.Draft{Changes: []graph.Change{{Key: key, From: old, To: table}}})
		must(t, err)
		must(t, tx.Create(ctx, graph.Ref{Type: backend.Tag, Name: fmt.Sprint("tag-", n), Hash: c.Hash}))
		return tx.SetNote(fmt.Sprint("note-", n), noise(50))
	}
	open := func() *graph.Graph {
		m.restart()
		requests.Store(0)
		g, err := graph.Open(ctx, m.Store)
		must(t, err)
		return g
	}
	sizes := []int{100, 10_000}
	if testing.Short() {
		sizes = sizes[:1]
	}
	for _, size := range sizes {
		for g := open(); made < size; made += 100 {
			must(t, g.Update(ctx, func(tx *graph.Tx) error {
				for n := range 100 {
					must(t, commit(tx, made+n))
				}
				return nil
			}))
		}
		must(t, m.Tidy(ctx))
		var mostToRead, mostToCommit int64
		largestRoot := 0
		for range 40 {
			g := open()
			head, err := g.Resolve(ctx, "main")
			must(t, err)
			_, err = g.Get(ctx, head.Hash, graph.KeyOf("table-7"))
			must(t, err)
			mostToRead = max(mostToRead, requests.Load())
			must(t, g.Update(ctx, func(tx *graph.Tx) error { return commit(tx, made) }))
			made++
			mostToCommit = max(mostToCommit, requests.Load())
			largestRoot = max(largestRoot, len(s.objects["root.json"]))
		}
		testenv.Equal(t, fmt.Sprint("requests to open and read a ref at ", size), mostToRead, 2)
		testenv.Equal(t, fmt.Sprint("requests to do that and commit at ", size), mostToCommit, 4)
		testenv.Equal(t, fmt.Sprintf("a root of %d bytes is small", largestRoot), largestRoot < 32<<10, true)
	}
}
