package app_test

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"portolan/backend"
	"portolan/cmd/portolan/app"
)

// A program registers a backend of its own, and gets the whole command line for it.
func Example_customBackend() {
	kept := newMemory()
	backend.Register("memory", func(context.Context, backend.Options) (backend.VersioningBackend, error) { return kept, nil })

	dir, _ := os.MkdirTemp("", "catalog")
	defer os.RemoveAll(dir)
	portolan := func(out *strings.Builder, line string) {
		app.Run(context.Background(), append([]string{"portolan", "--catalog", dir}, strings.Fields(line)...), nil, out, out)
	}
	var setup, out strings.Builder
	portolan(&setup, "init --backend memory")
	portolan(&setup, "publish parks parks.parquet=../../../testdata/parks.parquet")
	portolan(&out, "publish parks parks.parquet=../../../testdata/parks-update.parquet --breaking")
	portolan(&out, "push")
	fmt.Print(out.String())
	// Output:
	// Published parks 2.0.0
	//   follows   1.0.0
	//   rows      0 -> 0
	//   changed   parks.parquet
	//   breaking  declared with --breaking
	// error: Memory has no remote.
}

// memory remembers the hashes of files, and nothing else. The rules for names and
// numbers come from package backend.
type memory struct {
	mu          sync.Mutex
	collections map[backend.CollectionID]*history
}

type history struct {
	releases []backend.Release
	issued   []string
	parents  map[string]string
	current  string
}

func newMemory() *memory { return &memory{collections: map[backend.CollectionID]*history{}} }

// lock returns a collection's history, and the function that releases it.
func (m *memory) lock(id backend.CollectionID) (*history, func()) {
	m.mu.Lock()
	if m.collections[id] == nil {
		m.collections[id] = &history{parents: map[string]string{}}
	}
	return m.collections[id], m.mu.Unlock
}

func (h *history) find(number string) (backend.Release, error) {
	at := slices.IndexFunc(h.releases, func(r backend.Release) bool { return r.Number == number })
	if at < 0 {
		return backend.Release{}, fmt.Errorf("version %q: %w", number, backend.ErrNotFound)
	}
	r := h.releases[at]
	r.Current, r.Withdrawn = number == h.current, true
	for ancestor := h.current; ancestor != ""; ancestor = h.parents[ancestor] {
		r.Withdrawn = r.Withdrawn && ancestor != number
	}
	return r, nil
}

func (h *history) versions() (versions []backend.Version) {
	for _, r := range h.releases {
		r, _ = h.find(r.Number)
		versions = append(versions, r.Version)
	}
	return versions
}

func (m *memory) CurrentVersion(_ context.Context, id backend.CollectionID) (backend.Release, error) {
	h, unlock := m.lock(id)
	defer unlock()
	return h.find(h.current)
}

func (m *memory) ListVersions(_ context.Context, id backend.CollectionID) ([]backend.Version, error) {
	h, unlock := m.lock(id)
	defer unlock()
	return h.versions(), nil
}

func (m *memory) Publish(_ context.Context, id backend.CollectionID, opts backend.PublishOptions) (result backend.PublishResult, err error) {
	if err := cmp.Or(id.Validate(), opts.Validate()); err != nil {
		return result, err
	}
	h, unlock := m.lock(id)
	defer unlock()
	previous, none := h.find(h.current)
	if result.Release = previous; none == nil {
		result.Previous = &previous.Version
	}
	next, removed, err := apply(previous.Assets, opts)
	if err != nil || (len(next.Changes)+len(removed) == 0 && opts.Version == "") {
		return result, err
	}
	if next.Number, err = backend.NextNumber(h.current, h.issued, nil, opts); err != nil {
		return result, err
	}
	if result.Release, result.Removed, result.Published = next, removed, true; !opts.DryRun {
		h.releases, h.issued = append(h.releases, next), append(h.issued, next.Number)
		h.parents[next.Number], h.current = h.current, next.Number
	}
	return result, nil
}

// apply returns the release that opts makes of assets, and the names that go.
func apply(assets []backend.Asset, opts backend.PublishOptions) (r backend.Release, removed []string, err error) {
	byName := map[string]backend.Asset{}
	for _, a := range assets {
		if slices.Contains(opts.Removed, a.Name) || (opts.Replace && opts.Assets[a.Name] == "") {
			removed = append(removed, a.Name)
		} else {
			byName[a.Name] = a
		}
	}
	if len(removed) < len(opts.Removed) {
		return r, nil, fmt.Errorf("an asset to remove: %w", backend.ErrNotFound)
	}
	r.Version = backend.Version{Created: time.Now(), Breaking: opts.Breaking, Message: opts.Message, Current: true}
	for _, name := range slices.Sorted(maps.Keys(opts.Assets)) {
		data, err := os.ReadFile(opts.Assets[name])
		if err != nil {
			return r, nil, err
		}
		if a := (backend.Asset{Name: name, SHA256: fmt.Sprintf("%x", sha256.Sum256(data)), Size: int64(len(data))}); a != byName[name] {
			byName[name], r.Changes = a, append(r.Changes, name)
		}
	}
	names := slices.Sorted(maps.Keys(byName))
	for _, name := range names {
		r.Assets = append(r.Assets, byName[name])
	}
	r.AssetCount, r.Schema = len(names), opts.Schema
	return r, removed, backend.ValidateAssetSet(names)
}

func (m *memory) Rollback(_ context.Context, id backend.CollectionID, number string, _ backend.RollbackOptions) (backend.Release, error) {
	h, unlock := m.lock(id)
	defer unlock()
	if _, err := h.find(number); err == nil {
		h.current = number
	}
	return h.find(number)
}

func (m *memory) Prune(_ context.Context, id backend.CollectionID, opts backend.PruneOptions) (result backend.PruneResult, err error) {
	h, unlock := m.lock(id)
	defer unlock()
	if _, err := h.find(h.current); err != nil {
		return result, err
	}
	result.Pruned, err = opts.Select(h.versions(), time.Now())
	result.Kept = len(h.releases) - len(result.Pruned)
	for _, v := range result.Pruned {
		h.releases = slices.DeleteFunc(h.releases, func(r backend.Release) bool { return r.Number == v.Number && !opts.DryRun })
	}
	return result, err
}

func (*memory) Pull(context.Context, string, string, backend.CollectionID, backend.PullOptions) (backend.PullResult, error) {
	return backend.PullResult{}, backend.ErrUnsupported
}

func (*memory) CheckDrift(context.Context, backend.CollectionID) (backend.Drift, error) {
	return backend.Drift{State: backend.DriftNoRemote}, nil
}

func (*memory) OnPostAdd(context.Context, backend.Batch) error { return nil }
func (*memory) SupportsPush() bool                             { return false }
func (*memory) PushBlockedMessage() string                     { return "Memory has no remote." }
