package versionsfile

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/limits"
	"portolan/internal/base/textfile"
	"portolan/internal/base/words"
	"portolan/internal/remote/store"
	"portolan/internal/site/stacdoc"
)

// Fetch reads a collection's document from a remote.
func Fetch(ctx context.Context, remote store.Store, id backend.CollectionID) (*Document, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	key := id.Href(layout.Versions)
	data, err := store.Read(ctx, remote, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoCollection(ctx, remote, id)
	}
	if err != nil {
		return nil, err
	}
	return Parse(data, remote.Location(key))
}

// errNoCollection suggests the nearest names, if the remote lists its collections.
func errNoCollection(ctx context.Context, remote store.Store, id backend.CollectionID) error {
	known, err := Collections(ctx, remote, true)
	if err != nil || len(known) == 0 || slices.Contains(known, id) {
		return fault.Errorf(backend.ErrNotFound,
			"collection %q was not found: there is no %s; check the address and the name",
			id, remote.Location(id.Href(layout.Versions)))
	}
	return fault.Errorf(backend.ErrNotFound, "at %s, %s", remote.Location(""), words.UnknownCollection(id, known))
}

// FetchAssets returns an entry's assets, reading them from their own file if need be.
func FetchAssets(ctx context.Context, remote store.Store, entry Entry) (Assets, error) {
	if entry.AssetsHref == "" {
		return entry.Assets, nil
	}
	data, err := store.Read(ctx, remote, entry.AssetsHref)
	if err != nil {
		return nil, err
	}
	var assets Assets
	if err := json.Unmarshal(data, &assets); err != nil {
		return nil, fault.Errorf(backend.ErrDamaged,
			"%s is not a list of assets (%w); ask its publisher to run 'portolan sync'",
			remote.Location(entry.AssetsHref), err)
	}
	return assets, nil
}

// Collections returns a remote's collections, sorted, by following its STAC catalogs.
// archived adds those whose versions are all withdrawn. A remote with no
// catalog.json gives fs.ErrNotExist.
func Collections(ctx context.Context, remote store.Store, archived bool) ([]backend.CollectionID, error) {
	var ids []backend.CollectionID
	seen := map[string]bool{layout.Catalog: true}
	for queue := []string{layout.Catalog}; len(queue) > 0; queue = queue[1:] {
		children, err := childrenOf(ctx, remote, queue[0], archived)
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			key := path.Join(path.Dir(queue[0]), child.Path)
			// A valid name also bounds the depth, and keeps the walk inside the remote.
			id := backend.CollectionID(path.Dir(key))
			if seen[key] || id.Validate() != nil {
				continue
			}
			seen[key] = true
			if len(seen) > limits.Collections {
				return nil, fault.Errorf(backend.ErrInvalid,
					"%s lists more than the limit of %d collections; name the ones that you need",
					remote.Location(layout.Catalog), limits.Collections)
			}
			if path.Base(key) == layout.Catalog {
				queue = append(queue, key)
			} else {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

func childrenOf(ctx context.Context, remote store.Store, key string, archived bool) ([]stacdoc.Child, error) {
	data, err := store.Read(ctx, remote, key)
	if err != nil {
		return nil, err
	}
	outline, err := outlineOf(data)
	if err != nil {
		return nil, fault.Errorf(backend.ErrDamaged, "%s: %w; check the address", remote.Location(key), err)
	}
	if archived {
		return outline.AllChildren(), nil
	}
	return outline.Children, nil
}

func outlineOf(file []byte) (stacdoc.Outline, error) {
	text, err := textfile.Decode(file)
	if err != nil {
		return stacdoc.Outline{}, err
	}
	return stacdoc.ReadOutline(text)
}
