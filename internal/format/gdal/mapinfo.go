package gdal

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
	"portolan/internal/format/sides"
)

// sideExtensions has those of the side files that GDAL reads, by that of the main file.
var sideExtensions = map[string][]string{".tab": {".dat", ".dbf", ".map", ".id", ".ind"}, ".mif": {".mid"}}

// SideFiles returns, sorted, the paths of the files that belong with a MapInfo .tab or .mif.
func SideFiles(main string) (found []string, err error) {
	folder, name := filepath.Split(main)
	listed, err := sides.List(folder)
	stem := sides.Stem(name)
	for _, extension := range sideExtensions[extensionOf(name)] {
		for _, side := range listed[strings.ToLower(stem)+extension] {
			if sides.Stem(side) == stem {
				found = append(found, folder+side)
			}
		}
	}
	slices.Sort(found)
	return found, err
}

func extensionOf(name string) string { return strings.ToLower(filepath.Ext(name)) }

var (
	tableStart = regexp.MustCompile(`(?i)^\W*!table\b`)
	noColumns  = regexp.MustCompile(`(?im)^\s*columns\s+0\b`)
	raster     = regexp.MustCompile(`(?im)^\s*type\s+"?(raster|grid|wms|tileserver)`)

	// pointer matches a table that only names others, which GDAL would open wherever they are.
	pointer = regexp.MustCompile(`(?im)^\s*(open\s+table|create\s+view)|\\IsSeamless"\s*=\s*"TRUE`)
)

// IsTable reports whether a .tab file is MapInfo's, and not text with tabs.
func IsTable(file io.ReaderAt) bool {
	start := make([]byte, 32)
	n, _ := file.ReadAt(start, 0) // A short file matches or not as it is.
	return tableStart.Match(start[:n])
}

func stageMapInfo(ctx context.Context, source, folder string) (input, error) {
	in := input{folder: folder}
	if sideExtensions[extensionOf(source)] == nil {
		return in, rows.Invalidf("a MapInfo file's name must end in .tab or .mif; rename it")
	}
	beside, err := SideFiles(source)
	if err != nil {
		return in, err
	}
	for _, path := range append([]string{source}, beside...) {
		if err := in.addFile(ctx, stagedName(source, extensionOf(path)), path); err != nil {
			return in, err
		}
	}
	return in, checkTable(filepath.Join(folder, in.name), beside)
}

// checkTable refuses what GDAL would read in part without a word.
func checkTable(path string, beside []string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limits.SettingsBytes+1))
	has := func(extension string) bool {
		return slices.ContainsFunc(beside, func(side string) bool { return extensionOf(side) == extension })
	}
	isText := filepath.Ext(path) == ".mif"
	switch {
	case err != nil:
		return err
	case isText && !has(".mid") && !noColumns.Match(text):
		return rows.Invalidf("its .mid file, which has its attributes, is missing; put it beside it")
	case isText:
		return nil
	case len(text) > limits.SettingsBytes:
		return rows.Invalidf("it is larger than the limit of %d MiB for a .tab file; check it", limits.SettingsBytes>>20)
	case pointer.Match(text):
		return rows.Unreadf("it is a view or a seamless table, which only names other tables; publish those")
	case raster.Match(text):
		return rows.NotDataf("it places a raster")
	case has(".map") != has(".id"):
		return rows.Invalidf("it has only one of its .map and .id files; put the other beside it")
	}
	return nil
}
