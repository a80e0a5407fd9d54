package iceberg

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/mirror"
	"portolan/internal/store"
)

// filesOf returns all the files that the chosen snapshots need, by key. If lenient,
// it passes over a damaged file and what only that file names.
func (h *head) filesOf(ctx context.Context, chosen func(snapshot int64) bool, lenient bool) (map[string]mirror.Need, error) {
	r := reach{head: h, needs: map[string]mirror.Need{}}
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
	return r.needs, nil
}

type reach struct {
	*head
	needs map[string]mirror.Need
}

// add reports whether the location is new. Files outside the table's folder are
// not Portolan's, and are left out.
func (r reach) add(at string, size int64, manifest bool) bool {
	key, inside := r.key(at)
	if _, known := r.needs[key]; known || !inside {
		return false
	}
	r.needs[key] = mirror.Need{File: store.File{Key: key, Size: size}, Manifest: manifest}
	return true
}

func (r reach) addAssets(ctx context.Context, s *table.Snapshot) error {
	key := summaryOf(s)[recordKey]
	if key == "" {
		return nil
	}
	r.needs[key] = mirror.Need{File: store.File{Key: key, Size: -1}}
	assets, err := r.assets(ctx, s)
	for _, a := range assets {
		r.needs[a.Stored.Path] = mirror.Need{File: store.File{Key: a.Stored.Path, Size: a.Stored.Size, SHA256: a.Stored.SHA256}}
	}
	return err
}

func (r reach) addManifests(ctx context.Context, s *table.Snapshot) error {
	r.add(s.ManifestList, -1, true)
	manifests, err := r.manifests(ctx, s)
	if err != nil {
		return err
	}
	for _, manifest := range manifests {
		if !r.add(manifest.FilePath(), manifest.Length(), true) {
			continue
		}
		entries, err := r.entries(ctx, s, manifest)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			r.add(entry.DataFile().FilePath(), entry.DataFile().FileSizeBytes(), false)
		}
	}
	return nil
}
