package workdir

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/config"
	"portolan/internal/format/sides"
)

// This file finds where paths are in a catalog, and to which collections they belong.

// Locate returns a path's place in the catalog, with forward slashes; "." is the
// root. A relative path that leads outside, to nothing, is tried from the root instead.
func Locate(root, arg string) (string, error) {
	candidates := []string{arg}
	if !isPresent(arg) && !filepath.IsAbs(arg) {
		candidates = append(candidates, filepath.Join(root, arg))
	}
	for _, candidate := range candidates {
		abs, err := filepath.Abs(candidate)
		if err != nil {
			return "", err
		}
		place, inside := placeIn(root, abs)
		if inside {
			return place, nil
		}
	}
	return "", fault.Errorf(backend.ErrInvalid,
		"%s is outside the catalog %s; move it into a collection's folder, or use 'portolan publish COLLECTION FILE'",
		arg, root)
}

// placeIn follows links only as far as the catalog, because one inside it is a working file.
func placeIn(root, abs string) (place string, inside bool) {
	place = "."
	for !resolvesTo(abs, root) {
		if abs == filepath.Dir(abs) {
			return "", false
		}
		place = path.Join(filepath.Base(abs), place)
		abs = filepath.Dir(abs)
	}
	return place, true
}

func resolvesTo(dir, root string) bool {
	resolved, err := config.Resolve(dir)
	return err == nil && resolved == root
}

// Owner returns the collection whose folder is or holds a place in the catalog, and
// the rest of the path.
func Owner(place string, collections []backend.CollectionID) (id backend.CollectionID, rest string, found bool) {
	return owner(place, func(id backend.CollectionID) bool { return slices.Contains(collections, id) })
}

func owner(place string, exists func(backend.CollectionID) bool) (id backend.CollectionID, rest string, found bool) {
	for _, folder := range slices.Backward(layout.Folders(place)) {
		if id := backend.CollectionID(folder); exists(id) {
			return id, strings.TrimPrefix(place[len(folder):], "/"), true
		}
	}
	return "", "", false
}

// Groups holds the paths of files, by collection and then by asset name.
type Groups = map[backend.CollectionID]map[string]string

// Group sorts the files at paths in the catalog by collection. A file in no known
// collection starts a new one, named by the shallowest folder that has a file.
func (c Chooser) Group(args []string, known []backend.CollectionID) (Groups, error) {
	var places []string
	for _, arg := range args {
		found, err := c.placesOf(arg)
		if err != nil {
			return nil, err
		}
		places = append(places, found...)
	}
	slices.SortFunc(places, shallowestFirst)
	exists := map[backend.CollectionID]bool{}
	for _, id := range known {
		exists[id] = true
	}
	groups := Groups{}
	for _, place := range places {
		id, name, found := owner(place, func(id backend.CollectionID) bool { return exists[id] })
		if !found {
			id = backend.CollectionID(path.Dir(cmp.Or(sides.Folder(place), place)))
			name = strings.TrimPrefix(place, string(id)+"/")
			exists[id] = true
		}
		if groups[id] == nil {
			groups[id] = map[string]string{}
		}
		groups[id][name] = filepath.Join(c.Root, filepath.FromSlash(place))
	}
	return groups, nil
}

func shallowestFirst(a, b string) int {
	depth := func(place string) int { return strings.Count(cmp.Or(sides.Folder(place), place), "/") }
	return cmp.Or(depth(a)-depth(b), cmp.Compare(a, b))
}

// placesOf returns the places in the catalog of the files that one argument stands for.
func (c Chooser) placesOf(arg string) ([]string, error) {
	place, err := Locate(c.Root, arg)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(c.Root, filepath.FromSlash(place))
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return nil, fault.Errorf(backend.ErrNotFound, "%s: there is no such file or folder; check the path", arg)
	case !info.IsDir() && path.Dir(place) == ".":
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s is in the catalog's own folder; move it into a folder, whose name becomes the collection's", arg)
	case !info.IsDir():
		return []string{place}, nil
	}
	files, err := c.filesWhere(file, func(name string) bool {
		below := path.Join(place, name)
		return path.Dir(below) != "." && !layout.Generated(path.Base(below))
	})
	if err != nil {
		return nil, err
	}
	places := make([]string, 0, len(files))
	for name := range files {
		places = append(places, path.Join(place, name))
	}
	return places, nil
}
