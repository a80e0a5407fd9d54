package workdir

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/format/gdal"
	"portolan/internal/format/shapefile"
	"portolan/internal/format/sides"
	"portolan/internal/remote/store"
)

// removeLeftovers removes from the restored datasets the files of other versions, such as a Shapefile's .prj or
// a Zarr chunk, which would be read as part of them. A file stays if it is ignored, or if no kept
// version can bring it back.
func (r Restore) removeLeftovers(ctx context.Context, assets []backend.Asset) error {
	folder := store.Folder(store.Folder(r.Output).Join(string(r.Collection)))
	leftovers, err := r.leftoversIn(ctx, folder, assets)
	if err != nil || len(leftovers) == 0 {
		return err
	}
	versions, err := r.Archive.ListVersions(ctx, r.Collection)
	if err != nil {
		return err
	}
	for _, v := range slices.Backward(versions) {
		release, err := r.Archive.Release(ctx, r.Collection, v.Number)
		if err != nil {
			return err
		}
		for _, a := range release.Assets {
			sum, isLeft := leftovers[a.Name]
			if !isLeft || sum != a.SHA256 || a.Stored.Path == "" {
				continue
			}
			if err := durable.Remove(folder.Join(a.Name)); err != nil {
				return err
			}
			durable.RemoveEmptyDirs(filepath.Dir(folder.Join(a.Name)), string(folder))
			delete(leftovers, a.Name)
		}
		if len(leftovers) == 0 {
			break
		}
	}
	return nil
}

// leftoversIn returns, by name, the hashes of the files that belong with some assets and are not among them.
func (r Restore) leftoversIn(ctx context.Context, folder store.Folder, assets []backend.Asset,
) (map[string]string, error) {
	restored, datasets := map[string]bool{}, map[string]bool{}
	for _, a := range assets {
		restored[layout.Fold(a.Name)] = true
		datasets[cmp.Or(sides.Folder(a.Name), a.Name)] = true
	}
	leftovers := map[string]string{}
	var finder sides.Finder
	for dataset := range datasets {
		names, err := partsOf(ctx, folder, dataset, &finder)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if restored[layout.Fold(name)] {
				continue
			}
			ignored, err := Ignored(r.Output, folder.Join(name))
			if err != nil {
				return nil, err
			}
			sum, err := digest.File(ctx, folder.Join(name))
			if err == nil && !ignored { // One that cannot be read is not known to be kept.
				leftovers[name] = sum
			}
		}
	}
	return leftovers, nil
}

// partsOf returns the names of the files in a folder that is one dataset, or else those of a file's side files.
func partsOf(ctx context.Context, folder store.Folder, dataset string, finder *sides.Finder) ([]string, error) {
	if sides.IsFolder(dataset) {
		sizes, err := folder.List(ctx, dataset)
		return slices.Collect(maps.Keys(sizes)), err
	}
	find := finder.Beside
	switch strings.ToLower(path.Ext(dataset)) {
	case ".shp":
		find = shapefile.SideFiles
	case ".tab", ".mif":
		find = gdal.SideFiles
	}
	found, err := find(folder.Join(dataset))
	for i, side := range found {
		found[i] = path.Join(path.Dir(dataset), filepath.Base(side))
	}
	return found, err
}
