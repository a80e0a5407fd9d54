package iceberg

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
)

// filesOf returns the keys of all the files that the chosen snapshots need. If
// lenient, it passes over a damaged file and what only that file names.
func (h *head) filesOf(ctx context.Context, chosen func(snapshot int64) bool, lenient bool) (map[string]bool, error) {
	r := reach{head: h, keys: map[string]bool{}}
	for id, s := range h.snapshots {
		if !chosen(id) {
			continue
		}
		for _, add := range []func(context.Context, *table.Snapshot) error{r.addAssets, r.addManifests} {
			if err := add(ctx, s); err != nil && (!lenient || !errors.Is(err, backend.ErrDamaged)) {
				return nil, err
			}
		}
	}
	return r.keys, nil
}

type reach struct {
	*head
	keys map[string]bool
}

// add reports whether the location is new. Files outside the table's folder are
// not Portolan's, and are left out.
func (r reach) add(at string) bool {
	key, inside := r.key(at)
	if !inside || r.keys[key] {
		return false
	}
	r.keys[key] = true
	return true
}

func (r reach) addAssets(ctx context.Context, s *table.Snapshot) error {
	key := summaryOf(s)[recordKey]
	if key == "" {
		return nil
	}
	r.keys[key] = true
	assets, err := r.assets(ctx, s)
	for _, a := range assets {
		r.keys[a.Stored.Path] = true
	}
	return err
}

func (r reach) addManifests(ctx context.Context, s *table.Snapshot) error {
	r.add(s.ManifestList)
	manifests, err := r.manifests(ctx, s)
	if err != nil {
		return err
	}
	for _, manifest := range manifests {
		if !r.add(manifest.FilePath()) {
			continue
		}
		entries, err := r.entries(ctx, s, manifest)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			r.add(entry.DataFile().FilePath())
		}
	}
	return nil
}
