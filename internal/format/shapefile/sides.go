package shapefile

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"portolan/internal/format/rows"
	"portolan/internal/format/sides"
)

const mainExtension = ".shp"

var sideExtensions = []string{
	".shx", ".dbf", ".prj", ".cpg", ".qpj", ".cst", ".dbt", ".fpt", ".shp.xml", ".qmd",
	".sbn", ".sbx", ".qix", ".fbn", ".fbx", ".ain", ".aih", ".ixs", ".mxs", ".idm", ".ind",
}

// MainOf reports whether a file could, by its name, be a side file of a shapefile,
// and returns the name without that extension.
func MainOf(name string) (stem string, ok bool) {
	for _, extension := range sideExtensions {
		if stem, ok := cutExtension(name, extension); ok {
			return stem, true
		}
	}
	return "", false
}

func cutExtension(name, extension string) (stem string, ok bool) {
	at := len(name) - len(extension)
	if at <= 0 || name[at-1] == '/' || !strings.EqualFold(name[at:], extension) {
		return "", false
	}
	return name[:at], true
}

// SideFiles returns, sorted, the paths of the files that travel with a .shp.
func SideFiles(shpPath string) ([]string, error) {
	paths, err := sidePaths(shpPath)
	return slices.Sorted(maps.Values(paths)), err
}

// sidePaths returns the paths of the side files by their lower-case extension.
func sidePaths(shpPath string) (map[string]string, error) {
	dir, name := filepath.Split(shpPath)
	files, err := sides.List(dir)
	if err != nil {
		return nil, err
	}
	paths, err := sidesIn(files, sides.Stem(name))
	for extension, side := range paths {
		paths[extension] = dir + side
	}
	return paths, err
}

// sidesIn returns the names of a shapefile's side files by their lower-case extension.
func sidesIn(l sides.Listing, stem string) (map[string]string, error) {
	found, key := map[string]string{}, strings.ToLower(stem)
	owners := map[string]bool{}
	for _, name := range l[key+mainExtension] {
		owner, _ := cutExtension(name, mainExtension)
		owners[owner] = true
	}
	for _, extension := range sideExtensions {
		var exact, loose []string
		for _, name := range l[key+extension] {
			own, _ := cutExtension(name, extension)
			if own == stem {
				exact = append(exact, name)
			} else if !owners[own] {
				loose = append(loose, name)
			}
		}
		if len(exact) == 0 {
			exact = loose
		}
		if len(exact) > 1 {
			return nil, rows.Invalidf("both %q and %q could be its %s file; remove one", exact[0], exact[1], extension)
		}
		if len(exact) == 1 {
			found[extension] = exact[0]
		}
	}
	return found, nil
}

// IsDescription reports whether a side file is metadata, which has no bearing on the rows.
func IsDescription(name string) bool {
	return slices.Contains([]string{".xml", ".qmd"}, strings.ToLower(filepath.Ext(name)))
}
