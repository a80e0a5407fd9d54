package sweep

import (
	"context"
	"os"
	"path"
	"strings"
	"time"

	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
)

// unfinished returns the temporary files that a killed process left among the derived
// ones. Their writers are not announced, so only age tells that one is abandoned.
func unfinished(ctx context.Context, home store.Folder) (keys []string, err error) {
	const abandonedAfter = time.Hour
	derived, err := home.List(ctx, layout.Derived)
	if err != nil {
		return nil, err
	}
	folders := map[string]bool{layout.Home: true}
	for key := range derived {
		dir := path.Dir(key)
		folders[dir] = true
		if collection, ok := strings.CutPrefix(dir, layout.Derived+"/"); ok {
			for _, public := range layout.Folders(collection + "/" + layout.VersionMetadataDir) {
				folders[public] = true
			}
			folders[path.Join(collection, layout.MapsDir)] = true
			folders[path.Join(collection, layout.DownloadsDir)] = true
		}
	}
	for dir := range folders {
		entries, _ := os.ReadDir(home.Join(dir)) // not all of them exist
		for _, entry := range entries {
			if !durable.IsTemporary(entry.Name()) {
				continue
			}
			info, err := entry.Info()
			if err == nil && time.Since(info.ModTime()) > abandonedAfter {
				keys = append(keys, path.Join(dir, entry.Name()))
			}
		}
	}
	return keys, nil
}
