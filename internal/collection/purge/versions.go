package purge

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// This file reads the kept versions of all refs, with the files that each has.

// version is a kept version and the head that has it.
type version struct {
	ledger.Entry
	head   *state.Head
	assets state.Assets
	data   []string // the keys of its data files
}

func (v version) snapshot() *table.Snapshot { return v.head.Snapshots[v.Snapshot] }

// everyVersion reads the kept versions of all refs. One that is damaged has what can be read.
func everyVersion(ctx context.Context, ws *workspace.Workspace, h *state.Head) (all []version, err error) {
	heads, err := ws.EveryHead(ctx, h)
	if err != nil {
		return nil, err
	}
	listed := listings{}
	for h, entry := range state.KeptOnAny(heads) {
		v := version{Entry: entry, head: h}
		v.assets, err = h.Assets(ctx, v.snapshot())
		if err != nil && !errors.Is(err, backend.ErrDamaged) {
			return nil, err
		}
		keys, err := listed.dataKeys(ctx, h, v.snapshot())
		if err != nil {
			return nil, err
		}
		for _, a := range v.assets {
			for _, f := range a.Files() {
				keys[f.Key] = a.Set == nil // Versions share an incremental asset's files, so a purge takes rows out of those.
			}
		}
		maps.DeleteFunc(keys, func(_ string, whole bool) bool { return !whole })
		v.data = slices.Collect(maps.Keys(keys))
		all = append(all, v)
	}
	return all, nil
}

// listings has the keys of the data files of each manifest that has been read. Snapshots share most of theirs.
type listings map[string][]string

// dataKeys returns the keys of the data files that a snapshot's manifests list. It passes over those that
// are damaged.
func (known listings) dataKeys(ctx context.Context, h *state.Head, s *table.Snapshot) (map[string]bool, error) {
	all, err := h.Manifests(ctx, s)
	if err != nil && !errors.Is(err, backend.ErrDamaged) {
		return nil, err
	}
	keys := map[string]bool{}
	for _, manifest := range all {
		if err := known.read(ctx, h, s, manifest); err != nil {
			return nil, err
		}
		for _, key := range known[manifest.FilePath()] {
			keys[key] = true
		}
	}
	return keys, nil
}

func (known listings) read(ctx context.Context, h *state.Head, s *table.Snapshot, m iceberg.ManifestFile) error {
	if _, done := known[m.FilePath()]; done {
		return nil
	}
	entries, err := h.Entries(ctx, s, m)
	if err != nil && !errors.Is(err, backend.ErrDamaged) {
		return err
	}
	var keys []string
	for _, entry := range entries {
		key, inside := h.Key(entry.DataFile().FilePath())
		if inside && state.IsData(key) {
			keys = append(keys, key)
		}
	}
	known[m.FilePath()] = keys
	return nil
}

// signs returns what a version's files are known by: their keys, and their contents, which may
// have been stored twice. only, if it is not empty, names the assets that count.
func (v version) signs(only []string) (signs []string) {
	if len(only) == 0 || state.RecordKey(v.snapshot()) == "" { // the Python tool's files belong to no asset
		signs = slices.Clone(v.data)
	}
	return append(signs, signsOf(v.assets, only)...)
}

func signsOf(assets []state.Asset, only []string) (signs []string) {
	for _, a := range assets {
		if len(only) > 0 && !slices.Contains(only, a.MainName()) {
			continue
		}
		for _, f := range a.Files() {
			if a.Set == nil {
				signs = append(signs, f.Key)
			}
		}
		if a.PartOf == "" && !layout.Generated(a.Name) {
			signs = append(signs, a.Hashes()...)
		}
	}
	return signs
}
