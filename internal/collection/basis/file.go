// Package basis remembers what a catalog's next change is based on, so that it undoes nobody's
// work. A working file is based on the version that it was last published from or restored
// to. Any other file is based on the last version that the catalog has seen.
package basis

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

const format = 1

// bases is what a catalog remembers of one collection. It is a file in the catalog's folder.
type bases struct {
	Format  int                 `json:"format"`
	Seen    map[string]*point   `json:"seen"`    // by branch; "" is the default one
	Working map[string]*working `json:"working"` // by unit
	// Traced says that every file in the collection's folder has been looked for in its history.
	Traced bool `json:"traced,omitempty"`

	folder *workspace.Folder
	id     backend.CollectionID
	origin string // It stands for the folder in the ledger.
}

// point is a moment in a collection's history.
type point struct {
	Snapshot  int64             `json:"snapshot,string"`
	Rollbacks int               `json:"rollbacks,omitempty"` // how many others had made
	Assets    map[string]string `json:"assets"`              // fingerprints by name
	// Lags has, by name, the incremental assets whose last export had other rows than was published.
	Lags map[string]*lag `json:"lags,omitempty"`
}

// working is the base of a unit: a working file, with its side files. Its point has only
// the assets that were made of it.
type working struct {
	point
	Files   map[string]string `json:"files"`             // their hashes then, by name
	Removed bool              `json:"removed,omitempty"` // its assets were taken out from this catalog
	// Assumed says that the file was only seen to be there, and so may be of an earlier version.
	// Files then may have just the starts of hashes.
	Assumed bool `json:"assumed,omitempty"`
}

// pointOf returns the moment at which a head's current version has some assets.
func (b *bases) pointOf(h *state.Head, assets []state.Asset) point {
	return point{Snapshot: h.CurrentID(), Rollbacks: len(b.othersRollbacks(h)), Assets: fingerprints(assets)}
}

func (b *bases) currentPoint(ctx context.Context, h *state.Head) (*point, error) {
	assets, err := h.Assets(ctx, h.Current)
	return new(b.pointOf(h, assets)), err
}

// othersRollbacks returns the rollbacks that other catalogs made. That list only grows, whereas
// a rebase may drop or repeat this catalog's own.
func (b *bases) othersRollbacks(h *state.Head) []ledger.Rollback {
	return slices.DeleteFunc(slices.Clone(h.Rollbacks), func(r ledger.Rollback) bool {
		return r.Origin == "" || r.Origin == b.origin
	})
}

// lastSeen returns nil if the catalog remembers no version of a branch, or of the default one.
func (b *bases) lastSeen(branch string) *point { return cmp.Or(b.Seen[branch], b.Seen[""]) }

func (b *bases) isInFolder(name string) bool {
	_, err := os.Lstat(b.folder.Path(b.id.Href(name)))
	return err == nil
}

func fingerprints(assets []state.Asset) map[string]string {
	all := map[string]string{}
	for _, a := range assets {
		all[a.Name] = fingerprintOf(a)
	}
	return all
}

// fingerprintOf starts with the short hash of the asset's bytes.
func fingerprintOf(a state.Asset) string { return state.ShortHash(a.SHA256) + a.Reading }

// workingOf returns the base of a unit that gave some assets of a head's current version.
func (b *bases) workingOf(unit string, h *state.Head, assets []state.Asset) *working {
	return &working{point: b.pointOf(h, assets), Files: hashesIn(unit, assets)}
}

func fileOf(f *workspace.Folder, id backend.CollectionID) string {
	return f.Path(layout.Bases + "/" + state.ShortHash(digest.Bytes([]byte(id))) + ".json")
}

func read(f *workspace.Folder, id backend.CollectionID) (*bases, error) {
	origin, err := f.Origin()
	if err != nil {
		return nil, err
	}
	b := &bases{
		Format: format, Seen: map[string]*point{}, Working: map[string]*working{}, folder: f, id: id, origin: origin,
	}
	file := fileOf(f, id)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return b, nil
	}
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, b)
	if b.Format > format {
		return nil, fault.Errorf(backend.ErrNewerFormat,
			"%s is in format %d, and this release reads up to %d; upgrade portolan", file, b.Format, format)
	}
	if err != nil || b.Seen == nil || b.Working == nil || slices.Contains(slices.Collect(maps.Values(b.Working)), nil) {
		return nil, fault.Errorf(backend.ErrDamaged, "%s says what the files of %s are based on, and cannot be read; "+
			"delete it, and check the folder with 'portolan status' before you publish", file, id)
	}
	return b, nil
}

// update changes a collection's bases, while no other process does.
func update(ctx context.Context, f *workspace.Folder, id backend.CollectionID, change func(*bases) error) error {
	unlock, err := durable.Lock(ctx, f.Path(layout.Locks+"/bases.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	b, err := read(f, id)
	if err != nil {
		return err
	}
	before, _ := json.Marshal(b) // it has only strings and numbers
	if err := change(b); err != nil {
		return err
	}
	after, _ := json.Marshal(b)
	if bytes.Equal(before, after) {
		return nil
	}
	if err := durable.WriteFile(fileOf(f, id), after); err != nil {
		return err
	}
	b.dropUnusedLags()
	return nil
}
