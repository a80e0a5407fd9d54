// Package sides knows, by their names, the files that make one dataset together: those beside a raster
// or a CSV file, and those in a folder such as a File Geodatabase. Packages shapefile and gdal
// know their own, and find them in a [Listing].
package sides

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// These are the extensions of the folders that are one dataset.
const (
	geodatabase = ".gdb"
	zarr        = ".zarr"
)

// Catalogue is the table that every File Geodatabase has. It stands for the folder, and the other
// files are its side files.
const Catalogue = "a00000001.gdbtable"

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// IsFolder reports whether a folder is, by its name, one dataset.
func IsFolder(name string) bool { return extension(name) == geodatabase || extension(name) == zarr }

// Folder returns the outermost folder of an asset's name that is one dataset, or "".
func Folder(asset string) string {
	for i, r := range asset {
		if r == '/' && IsFolder(asset[:i]) {
			return asset[:i]
		}
	}
	return ""
}

// InGeodatabase reports whether a name or a path is that of a file in a File Geodatabase.
func InGeodatabase(file string) bool { return extension(filepath.Dir(file)) == geodatabase }

// Dataset returns the folder for which a file stands, or else the file.
func Dataset(file string) string {
	if InGeodatabase(file) && filepath.Base(file) == Catalogue {
		return file[:len(file)-len("/"+Catalogue)]
	}
	return file
}

var (
	images = []string{".tif", ".tiff", ".geotiff", ".cog", ".png", ".jpg", ".jpeg", ".gif", ".bmp", ".jp2", ".ecw", ".sid"}
	grids  = []string{".asc", ".img", ".bil", ".bip", ".bsq", ".flt"}
)

// endings returns what takes the place of a file's extension in the names of its side files, in lower case.
func endings(file string) []string {
	own := extension(file)
	ofRaster := []string{".prj", own + ".aux.xml", own + ".ovr", own + ".msk", own + ".vat.dbf", ".ovr", ".aux"}
	switch {
	case slices.Contains(images, own):
		return append(ofRaster, worldEndings(own)...)
	case slices.Contains(grids, own):
		return append(ofRaster, ".hdr")
	case own == ".csv" || own == ".tsv" || own == ".psv":
		return []string{".prj", ".csvt"}
	case own == ".gml":
		return []string{".xsd", ".gfs"}
	}
	return nil
}

func worldEndings(own string) []string {
	return []string{own[:2] + own[len(own)-1:] + "w", own + "w", ".wld"}
}

// IsWorldFile reports whether a side file of an image says where its pixels are.
func IsWorldFile(side string) bool {
	return extension(side) == ".wld" || strings.HasSuffix(extension(side), "w")
}

// Stem returns a name or a path without its extension.
func Stem(file string) string { return strings.TrimSuffix(file, filepath.Ext(file)) }

// Belongs reports whether a file is, by its name, a side file of another.
func Belongs(side, main string) bool {
	ending, alike := strings.CutPrefix(strings.ToLower(side), strings.ToLower(Stem(main)))
	return alike && slices.Contains(endings(main), ending)
}

// Rename returns the name of a side file, when its main file is given another name or path.
func Rename(side, main, renamed string) string {
	if Dataset(main) != main {
		return renamed[:len(renamed)-len(filepath.Base(renamed))] + filepath.Base(side)
	}
	if len(side) > len(main) && strings.EqualFold(side[:len(main)+1], main+".") {
		return renamed + side[len(main):]
	}
	return Stem(renamed) + side[min(len(Stem(main)), len(side)):]
}

// Finder finds side files, and lists each folder only once. The zero value is ready for use.
type Finder struct {
	folders map[string]Listing
}

// Beside returns the paths of the side files of a raster or a CSV file.
func (f *Finder) Beside(file string) (found []string, _ error) {
	wanted := endings(file)
	if wanted == nil {
		return nil, nil
	}
	dir, name := filepath.Split(file)
	listed, err := f.list(dir)
	if err != nil {
		return nil, err
	}
	stem := Stem(name)
	for _, ending := range wanted {
		if ending == ".prj" && listed[strings.ToLower(stem)+".shp"] != nil { // It is the Shapefile's.
			continue
		}
		alike := listed[strings.ToLower(stem)+ending]
		at := slices.IndexFunc(alike, func(side string) bool { return strings.HasPrefix(side, stem) })
		if at >= 0 || len(alike) > 0 && len(listed[strings.ToLower(name)]) == 1 {
			found = append(found, dir+alike[max(at, 0)])
		}
	}
	slices.Sort(found)
	return found, nil
}

func (f *Finder) list(dir string) (_ Listing, err error) {
	if f.folders == nil {
		f.folders = map[string]Listing{}
	}
	if f.folders[dir] == nil {
		f.folders[dir], err = List(dir)
	}
	return f.folders[dir], err
}
