// Package fence keeps a collection's files out of the reach of engines' clean-ups.
//
// Trino and Glue delete whatever lies under a table's location and is not named by the
// metadata that they loaded. Presto does the same under the table's two write paths. None of
// them knows of version records, of originals, or of other branches. So in a fenced table all
// three settings name sub-folders, in which no version has a file:
//
//	FOLDER/data/              stored files
//	FOLDER/metadata/          metadata, manifests and version records
//	FOLDER/data/engine/       write.data.path
//	FOLDER/metadata/engine/   write.metadata.path
//	FOLDER/engine.d/          location
//
// Iceberg names every file by its whole address, so readers do not notice.
package fence

import (
	"path/filepath"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/base/durable"
	"portolan/internal/base/location"
)

// LocationDir is the sub-folder that a fenced table gives as its location. It cannot be taken
// for a collection's own folder, because those have no dot in their names.
const LocationDir = "engine.d"

const (
	dataDir     = "data/engine"
	metadataDir = "metadata/engine"

	// FormatProperty holds the number of the format in which Portolan stores a table.
	FormatProperty = "portolake.format"
	// fencedFormat is the first format whose readers can tell a table's folder from its location.
	fencedFormat = "3"
)

// Folder returns the folder that has all of a table's files, whether or not it is fenced.
func Folder(m table.Metadata) string { return FolderOf(m.Location()) }

// FolderOf is Folder, given the table's location.
func FolderOf(tableLocation string) string { return strings.TrimSuffix(tableLocation, "/"+LocationDir) }

// Location returns the location of a fenced table in a folder.
func Location(folder string) string { return folder + "/" + LocationDir }

// Paths returns the properties that tell engines where to write in a fenced table.
func Paths(folder string) iceberg.Properties {
	folder = strings.TrimSuffix(folder, "/")
	return iceberg.Properties{
		table.WriteDataPathKey:     folder + "/" + dataDir,
		table.WriteMetadataPathKey: folder + "/" + metadataDir,
	}
}

// IsPath reports whether a property is one of those in Paths.
func IsPath(key string) bool {
	return key == table.WriteDataPathKey || key == table.WriteMetadataPathKey
}

// Holds reports whether a table is fenced.
func Holds(m table.Metadata) bool {
	folder := Folder(m)
	for key, path := range Paths(folder) {
		if m.Properties()[key] != path {
			return false
		}
	}
	return m.Location() != folder
}

// Predates reports whether a format is that of a release which knew no fence.
func Predates(format string) bool { return format == "1" || format == "2" }

// Updates returns the updates that fence a table, or none if it is fenced. They move no file.
func Updates(m table.Metadata) []table.Update {
	if Holds(m) {
		return nil
	}
	folder := strings.TrimSuffix(Folder(m), "/")
	properties := Paths(folder)
	if Predates(m.Properties()[FormatProperty]) {
		properties[FormatProperty] = fencedFormat
	}
	updates := []table.Update{table.NewSetPropertiesUpdate(properties)}
	if m.Location() == Location(folder) { // It was made there, by a catalog that lets no location change.
		return updates
	}
	return append([]table.Update{table.NewSetLocationUpdate(Location(folder))}, updates...)
}

// Apply returns a table's metadata as it is once it is fenced.
func Apply(m table.Metadata) (table.Metadata, error) {
	if Holds(m) {
		return m, nil
	}
	return table.UpdateTableMetadata(m, Updates(m), "")
}

// MakeFolders makes the folders that engines write to, if the table is on a local disk.
// DuckDB makes none itself.
func MakeFolders(m table.Metadata) error {
	folder, local := location.Path(Folder(m))
	if !local {
		return nil
	}
	for _, dir := range []string{dataDir, metadataDir, LocationDir + "/data", LocationDir + "/metadata"} {
		if err := durable.MkdirAll(filepath.Join(folder, filepath.FromSlash(dir))); err != nil {
			return err
		}
	}
	return nil
}
