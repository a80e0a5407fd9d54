package workdir

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/layout"
	"portolan/internal/format/sides"
	"portolan/internal/remote/store"
)

// Status says how a collection's folder differs from a version. Each list holds
// asset names, sorted.
type Status struct {
	New     []string `json:"new"`
	Changed []string `json:"changed"`
	Missing []string `json:"missing"`
}

// Clean reports whether the folder holds exactly the version.
func (s Status) Clean() bool { return len(s.New)+len(s.Changed)+len(s.Missing) == 0 }

// Compare compares a collection's folder with assets, by content.
func Compare(ctx context.Context, root string, id backend.CollectionID, assets []backend.Asset) (Status, error) {
	s := Status{New: []string{}, Changed: []string{}, Missing: []string{}}
	files, err := Chooser{Root: root}.FilesIfAny(filepath.Join(root, filepath.FromSlash(string(id))))
	if err != nil {
		return s, err
	}
	present := maps.Clone(files)
	for _, a := range assets {
		delete(files, a.Name)
		if layout.Generated(a.Name) { // the Python tool lists its README.md
			continue
		}
		if source, there := present[a.Source]; there && (a.Source != a.Name || a.Incremental) { // it was read from that file
			delete(files, a.Source)
			if folder := sides.Folder(a.Source); folder != "" {
				maps.DeleteFunc(files, func(name, _ string) bool { return sides.Folder(name) == folder })
			}
			if sum, err := digest.File(ctx, source); err != nil {
				return s, err
			} else if sum != a.SourceSHA256 {
				s.Changed = append(s.Changed, a.Name)
			}
			continue
		}
		path, err := store.Folder(root).Path(id.Href(a.Name))
		if err != nil {
			return s, err
		}
		if _, err := os.Stat(path); err != nil {
			s.Missing = append(s.Missing, a.Name)
		} else if same, err := digest.Matches(ctx, path, a.SHA256, a.Size); err != nil {
			return s, err
		} else if !same {
			s.Changed = append(s.Changed, a.Name)
		}
	}
	s.New = append(s.New, slices.Sorted(maps.Keys(files))...)
	return s, nil
}
