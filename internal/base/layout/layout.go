// Package layout names the files and folders that Portolan itself keeps in a
// catalog and on a remote.
package layout

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Home marks a catalog's folder, and holds all in it that is not public.
const Home = ".portolan"

// These hold a catalog's settings and its versions.
const (
	Config    = Home + "/config.yaml"
	Metadata  = Home + "/metadata.yaml" // A collection's folder may have one too.
	Env       = ".env"
	Ignore    = ".portolanignore" // Any folder that is published may have one too.
	Database  = Home + "/iceberg.db"
	Graph     = Home + "/nessie.db"
	Warehouse = Home + "/warehouse"
)

// These hold what a catalog remembers between commands.
const (
	Derived = Home + "/derived" // It has what was last generated, so that only changes are written.
	Bases   = Home + "/bases"   // It says what the working files and the next change are based on.
	Origin  = Home + "/origin"  // It has a random name, which tells this folder's versions from others'.
	Sources = Home + "/sources" // It has the addresses that this catalog's user has named or accepted.
)

// These are needed only while a command runs.
const (
	Locks      = Home + "/locks"
	Creating   = Locks + "/create.lock" // It is locked while a collection is made.
	Writers    = Locks + "/writers"     // It has a locked file for each process that is storing files.
	Scratch    = Home + "/tmp"
	GraphCache = Home + "/cache/graph" // It has copies of the packs of a commit graph that is kept elsewhere.

	// Served holds the static tree that a server shows of a shared database. Its last name is the
	// root catalog's ID, so that no server's own folder shows in it.
	Served = Home + "/served/catalog"
)

// Record is the key of a version's record in its table's folder, given its snapshot.
const Record = "metadata/version-%d.json"

// TableFolder returns the folder of the table that has a metadata file, or "" if the path is not
// of that form. An engine's metadata file lies one folder deeper than Portolan's own.
func TableFolder(metadataFile string) string {
	return metadataFile[:max(0, strings.LastIndex(metadataFile, "/metadata/"))]
}

// MetadataKey returns the key of a metadata file in its table's folder.
func MetadataKey(metadataFile string) string {
	folder := TableFolder(metadataFile)
	if folder == "" {
		return "metadata/" + path.Base(metadataFile)
	}
	return metadataFile[len(folder)+1:]
}

// DescribesZarr reports whether a file's own name is one of the hidden ones that a Zarr 2 store needs.
func DescribesZarr(base string) bool {
	return slices.Contains([]string{".zgroup", ".zarray", ".zattrs", ".zmetadata"}, base)
}

// Fold gives one spelling to the names that macOS or Windows treat as one file.
func Fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// Folders returns the root, as "", and each folder from there down to dir.
func Folders(dir string) []string {
	folders := []string{""}
	for i, r := range dir {
		if r == '/' {
			folders = append(folders, dir[:i])
		}
	}
	return append(folders, dir)
}
