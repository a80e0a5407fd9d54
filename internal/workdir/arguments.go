package workdir

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/config"
	"portolan/internal/format/ingest"
	"portolan/internal/format/sides"
)

// Assets turns the arguments of publish, each FILE, NAME=FILE or DIR, into the
// paths of assets by name.
func (c Chooser) Assets(args []string) (map[string]string, error) {
	assets := map[string]string{}
	partitioned := spansPartitions(args)
	for _, arg := range args {
		found, err := c.expand(arg)
		if err != nil {
			return nil, err
		}
		if base := filepath.Base(arg); partitioned && found[base] == arg {
			found = map[string]string{path.Join(partitionOf(filepath.Dir(arg)), base): arg}
		}
		for _, name := range slices.Sorted(maps.Keys(found)) {
			other, taken := assets[name]
			if taken && filepath.Clean(other) != filepath.Clean(found[name]) {
				return nil, fault.Errorf(backend.ErrInvalid,
					"%s and %s would both be the asset %q; name one of them with NAME=FILE", other, found[name], name)
			}
			assets[name] = found[name]
		}
	}
	return assets, nil
}

// splitName takes NAME=FILE apart. The name is empty if the argument is only a path.
func splitName(arg string) (name, file string, err error) {
	name, file, named := strings.Cut(arg, "=")
	// A path that exists may itself hold '='.
	if !named || isPresent(arg) {
		return "", arg, nil
	}
	return name, file, backend.ValidateAssetName(name)
}

func isPresent(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// expand returns the assets that one argument stands for.
func (c Chooser) expand(arg string) (map[string]string, error) {
	name, file, err := splitName(arg)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(file)
	if err != nil || !info.IsDir() {
		return map[string]string{cmp.Or(name, filepath.Base(file)): file}, nil
	}
	if resolvesTo(file, c.Root) && config.Exists(c.Root) {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s is the whole catalog, not one collection's files; name a folder in it, or run 'portolan add .'", file)
	}
	files, err := c.Files(file)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fault.Errorf(backend.ErrNotFound,
			"%s holds no files to publish, other than hidden, generated, private or ignored ones; check the path", file)
	}
	return nameFiles(name, file, files), nil
}

// nameFiles puts a folder's files below a name, which may be empty. A folder that is one dataset
// keeps its own name too, so that it comes back as a folder that opens.
func nameFiles(name, dir string, files map[string]string) map[string]string {
	own := filepath.Base(dir)
	if ingest.NamedParquet(name) && files[sides.Catalogue] != "" { // That names one layer of a geodatabase.
		return map[string]string{name: files[sides.Catalogue]}
	}
	if sides.IsFolder(own) && !sides.IsFolder(name) {
		name = path.Join(name, own)
	}
	if name == "" {
		name = partitionOf(dir)
	}
	named := make(map[string]string, len(files))
	for below, source := range files {
		named[path.Join(name, below)] = source
	}
	return named
}

// partitionOf returns the folders such as district=north in which a path ends, or "". Their values are
// in no file, so they must stay in the names of the assets.
func partitionOf(dir string) string {
	folders := strings.Split(filepath.ToSlash(filepath.Clean(dir)), "/")
	first := len(folders)
	for first > 0 && strings.Index(folders[first-1], "=") > 0 {
		first--
	}
	return path.Join(folders[first:]...)
}

// spansPartitions reports whether some of the arguments are files in different partitions.
func spansPartitions(args []string) bool {
	partitions := map[string]bool{}
	for _, arg := range args {
		if isPresent(arg) && partitionOf(filepath.Dir(arg)) != "" {
			partitions[partitionOf(filepath.Dir(arg))] = true
		}
	}
	return len(partitions) > 1
}

func resolvesTo(dir, root string) bool {
	resolved, err := config.Resolve(dir)
	return err == nil && resolved == root
}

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

// Owner returns the collection whose folder is or holds a place in the catalog, and
// the rest of the path.
func Owner(place string, collections []backend.CollectionID) (id backend.CollectionID, rest string, found bool) {
	for _, id := range collections {
		rest, found := strings.CutPrefix(place+"/", string(id)+"/")
		if found {
			return id, strings.TrimSuffix(rest, "/"), true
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
	known = slices.Clone(known)
	groups := Groups{}
	for _, place := range places {
		id, name, found := Owner(place, known)
		if !found {
			id = backend.CollectionID(path.Dir(cmp.Or(sides.Folder(place), place)))
			name = strings.TrimPrefix(place, string(id)+"/")
			known = append(known, id)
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
