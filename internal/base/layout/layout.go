// Package layout names the files and folders that Portolan itself keeps in a
// catalog and on a remote.
package layout

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Names in the catalog's folder.
const (
	Home      = ".portolan" // marks a catalog, and holds all that is not public
	Config    = Home + "/config.yaml"
	Metadata  = Home + "/metadata.yaml" // also in a collection's folder
	Database  = Home + "/iceberg.db"
	Graph     = Home + "/nessie.db"
	Warehouse = Home + "/warehouse"
	Locks     = Home + "/locks"
	Creating  = Locks + "/create.lock" // held while a collection is made
	Writers   = Locks + "/writers"     // a locked file for each process that is storing files
	Scratch   = Home + "/tmp"
	Derived   = Home + "/derived" // what was last generated, so that only changes are written
	Bases     = Home + "/bases"   // what the working files and the next change are based on
	Origin    = Home + "/origin"  // a random name, which tells this folder's versions from others'
	Env       = ".env"
	Ignore    = ".portolanignore" // also in any folder that is published
)

// Generated names, in the folder of a catalog or a collection.
const (
	Catalog     = "catalog.json"
	Collection  = "collection.json"
	Versions    = "versions.json"
	Readme      = "README.md"
	Agents      = "AGENTS.md"
	Changelog   = "CHANGELOG.md"
	Landing     = "index.html"
	Thumbnail   = "thumbnail.png"
	VersionsDir = "versions"
	IcebergDir  = "iceberg"
)

// VersionMetadataDir is the deepest generated folder in a collection's folder.
const VersionMetadataDir = VersionsDir + "/metadata"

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

// A name cannot be added without breaking somebody's collection.
var reserved = []string{
	Catalog, Collection, Versions, Readme, Agents, Changelog, Landing, Thumbnail, VersionsDir, IcebergDir,
}

// Reserved reports whether a path in a collection's folder is Portolan's own.
func Reserved(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return slices.ContainsFunc(reserved, func(r string) bool { return strings.EqualFold(r, first) })
}

// DescribesZarr reports whether a file's own name is one of the hidden ones that a Zarr 2 store needs.
func DescribesZarr(base string) bool {
	return slices.Contains([]string{".zgroup", ".zarray", ".zattrs", ".zmetadata"}, base)
}

// Fold gives one spelling to the names that macOS or Windows treat as one file.
func Fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// Generated reports whether a name is exactly that of a generated file.
func Generated(name string) bool {
	return slices.Contains(reserved, name) && strings.Contains(name, ".")
}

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

// VersionDocument returns the path of a version's STAC document in its collection's folder.
func VersionDocument(number string) string { return VersionsDir + "/" + number + ".json" }

// VersionMetadata returns the path, in its collection's folder, of the Iceberg metadata that has
// only one version.
func VersionMetadata(number string) string {
	return VersionMetadataDir + "/" + number + ".metadata.json"
}
