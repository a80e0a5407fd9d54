package workdir

import (
	"context"
	"maps"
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
	published := map[string]bool{}
	wholeFolders := map[string]bool{} // Each is one dataset that an asset comes from, as a geodatabase is.
	for _, a := range assets {
		published[a.Name] = true
		source, isThere := files[a.Source]
		switch {
		case layout.Generated(a.Name): // The Python tool lists its README.md.
		case isThere && (a.Source != a.Name || a.Incremental):
			published[a.Source] = true
			if folder := sides.Folder(a.Source); folder != "" {
				wholeFolders[folder] = true
			}
			err = s.compareSource(ctx, a, source)
		default:
			err = s.compareCopy(ctx, a, store.Folder(root), id.Href(a.Name))
		}
		if err != nil {
			return s, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !published[name] && !wholeFolders[sides.Folder(name)] {
			s.New = append(s.New, name)
		}
	}
	return s, nil
}

// compareSource is for an asset that was made by reading the file at a path.
func (s *Status) compareSource(ctx context.Context, a backend.Asset, path string) error {
	sum, err := digest.File(ctx, path)
	if err == nil && (sum != a.SourceSHA256 || hasPendingLog(path)) {
		s.Changed = append(s.Changed, a.Name)
	}
	return err
}

// compareCopy is for an asset that has the bytes of its working file.
func (s *Status) compareCopy(ctx context.Context, a backend.Asset, root store.Folder, href string) error {
	path, err := root.Path(href)
	if err != nil {
		return err
	}
	if !isPresent(path) {
		s.Missing = append(s.Missing, a.Name)
		return nil
	}
	same, err := digest.Matches(ctx, path, a.SHA256, a.Size)
	if err == nil && (!same || hasPendingLog(path)) {
		s.Changed = append(s.Changed, a.Name)
	}
	return err
}

// hasPendingLog reports whether a database has edits that its bytes do not show yet.
func hasPendingLog(path string) bool { return sides.CheckReplaceable(path) != nil }
