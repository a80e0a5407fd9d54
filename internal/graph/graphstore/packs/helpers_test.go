package packs_test

import (
	"context"
	"crypto/rand"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"portolan/internal/graph/graphstore"
	"portolan/internal/graph/graphstore/packs"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

type values = map[string][]byte

var must = testenv.Must

// shelf is a medium in memory, with small objects as in DynamoDB.
type shelf struct {
	mu      sync.Mutex
	objects values
}

func newShelf() *shelf { return &shelf{objects: values{}} }

// member is one machine's way to a shelf.
type member struct {
	*packs.Store
	t     *testing.T
	shelf *shelf
	cache string
	// around, if set, stands between the store and each request, such as "write root.json".
	around func(request string, send func() error) error
}

func (s *shelf) join(t *testing.T) *member {
	m := &member{t: t, shelf: s, cache: t.TempDir()}
	m.restart()
	return m
}

// restart forgets all but the cache, as a new process does.
func (m *member) restart() { m.Store = packs.Open(line{m}, m.cache) }

type line struct{ *member }

func (l line) request(what string, do func(values) error) error {
	send := func() error {
		l.shelf.mu.Lock()
		defer l.shelf.mu.Unlock()
		return do(l.shelf.objects)
	}
	if l.around == nil {
		return send()
	}
	return l.around(what, send)
}

func revisionOf(data []byte) string { return string(data[:min(len(data), 100)]) }

func (l line) Read(_ context.Context, name string) (data []byte, revision string, err error) {
	err = l.request("read "+name, func(all values) error { data = all[name]; return nil })
	return data, revisionOf(data), err
}

func (l line) Write(_ context.Context, name string, data []byte, expect *string) error {
	var expected string
	if expect != nil {
		expected = *expect
	}
	return l.request("write "+name, func(all values) error {
		if expect != nil && expected != revisionOf(all[name]) {
			return store.ErrChanged
		}
		all[name] = data
		return nil
	})
}

func (l line) Delete(_ context.Context, name string) error {
	return l.request("delete "+name, func(all values) error { delete(all, name); return nil })
}

func (l line) List(_ context.Context, folder string) (names []string, err error) {
	err = l.request("list "+folder, func(values) error { names = l.shelf.names(folder); return nil })
	return names, err
}

func (s *shelf) names(folder string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.objects)), func(name string) bool { return !strings.HasPrefix(name, folder) })
}

func (line) Prepare(context.Context) error { return nil }
func (line) Largest() int                  { return 350 << 10 }
func (line) String() string                { return "the shelf" }
func (line) Close() error                  { return nil }

func (m *member) try(changes values) error {
	return m.Write(m.t.Context(), func() (values, error) { return changes, nil })
}

func (m *member) put(changes values) {
	m.t.Helper()
	must(m.t, m.try(changes))
}

func (m *member) get(name string) string {
	m.t.Helper()
	value, err := m.Get(m.t.Context(), name)
	must(m.t, err)
	return string(value)
}

// count adds one to the value "count".
func (m *member) count() error {
	ctx := m.t.Context()
	return m.Write(ctx, func() (values, error) {
		value, err := m.Get(graphstore.Recent(ctx), "count")
		n, _ := strconv.Atoi(string(value))
		return values{"count": []byte(strconv.Itoa(n + 1))}, err
	})
}

// noise returns bytes that cannot be compressed.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

// packed is large enough to get a pack of its own.
const packed = 100 << 10

func (m *member) cached() (paths []string) {
	files, err := os.ReadDir(m.cache)
	must(m.t, err)
	for _, f := range files {
		paths = append(paths, filepath.Join(m.cache, f.Name()))
	}
	return paths
}

// expanded returns the content of every pack.
func (s *shelf) expanded(t *testing.T) string {
	var stored []byte
	for _, name := range s.names("packs/") {
		stored = append(stored, s.objects[name]...)
	}
	d, err := zstd.NewReader(nil)
	must(t, err)
	defer d.Close()
	all, err := d.DecodeAll(stored, nil)
	must(t, err)
	return string(all)
}
