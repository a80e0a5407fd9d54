package relocate

import (
	"context"
	"maps"
	"path"
	"slices"

	"portolan/backend"
	"portolan/internal/base/mediatype"
	"portolan/internal/base/parallel"
	"portolan/internal/remote/store"
)

// Need is a file that a snapshot needs.
type Need struct {
	store.File      // Its Size is negative if that is not recorded.
	Manifest   bool // It names locations, so it is rewritten and not copied.
}

// CopyFiles copies the needed files, other than manifests, that are not present,
// and adds their sizes to present.
func CopyFiles(ctx context.Context, from, to store.Store, needs map[string]Need, present map[string]int64,
	progress func(backend.Progress),
) error {
	var files []store.File
	for _, key := range slices.Sorted(maps.Keys(needs)) {
		file := needs[key].File
		size, there := present[key]
		if needs[key].Manifest || (there && (file.Size < 0 || size == file.Size)) {
			continue
		}
		if file.Size < 0 {
			info, err := from.Stat(ctx, key)
			if err != nil {
				return err
			}
			file.Size = info.Size
		}
		files = append(files, file)
		present[key] = file.Size
	}
	atOnce := parallel.ForFiles(files, func(file store.File) int64 { return file.Size })
	return parallel.Each(ctx, atOnce, files, func(ctx context.Context, file store.File) error {
		opts := store.PutOptions{ContentType: mediatype.Of(file.Key), Immutable: true}
		report := func(done int64) { progress(backend.Progress{Name: path.Base(file.Key), Done: done, Total: file.Size}) }
		return store.Copy(ctx, from, file, to, file.Key, opts, report)
	})
}
