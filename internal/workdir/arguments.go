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
	"portolan/internal/base/naming"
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
		base := filepath.Base(arg)
		if partitioned && found[base] == arg {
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
	return name, file, naming.CheckAsset(name)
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
		partition := partitionOf(filepath.Dir(arg))
		if partition != "" && isPresent(arg) {
			partitions[partition] = true
		}
	}
	return len(partitions) > 1
}
