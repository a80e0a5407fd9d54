package stacdoc

import (
	"path"
	"regexp"
	"strings"
	"unicode"

	"portolan/internal/base/layout"
)

// Documents get these descriptions until their publisher writes one.
const (
	catalogDescription    = "A catalog of versioned datasets."
	CollectionDescription = "Versioned releases of the dataset "
)

// These are the keys of the assets that are not data.
const (
	ThumbnailKey = "thumbnail"
	IcebergKey   = "iceberg"
)

// These fields say why a document is deprecated.
const (
	WithdrawnField = "portolan:withdrawn_reason"
	RetiredField   = "portolan:retired_reason"
)

// FetchedField lists where and when a version's assets were fetched.
const FetchedField = "portolan:fetched"

// OwnedFields are removed from an existing document before the generated ones are
// put in, so that none outlives the data that it described.
var OwnedFields = []string{
	"table:columns", "table:row_count", "table:primary_geometry", columnNotesField, FetchedField, WithdrawnField,
	RetiredField,
	"iceberg:catalog_type", "iceberg:catalog_uri", "iceberg:table_id", "iceberg:format_version",
	"iceberg:current_snapshot_id", "iceberg:partition_spec", "iceberg:metadata_location",
	"geoparquet:geometry_type", "geoparquet:feature_count", // The Python tool wrote these two.
}

// VersionRelations are the relations of the links between versions.
var VersionRelations = []string{"latest-version", "predecessor-version", "successor-version", "version-history"}

// WasGenerated recognises an asset of an earlier version, whether this package or
// the Python tool wrote it.
func WasGenerated(key string, asset any, published map[string]bool) bool {
	href := Text(asset, "href")
	name, relative := relativePath(href)
	switch {
	case key == IcebergKey, name == layout.Thumbnail, Text(asset, "type") == "application/x-iceberg":
		return true
	case relative && layout.IsDownload(name):
		return true
	case key == ThumbnailKey:
		return false
	case relative && published[name]:
		return true
	}
	return storedFile.MatchString(href)
}

// storedFile matches the href of a stored file, whose name ends in a random token.
var storedFile = regexp.MustCompile(`/(portolake/.+|iceberg)/data/([\w-]+-)?[a-z2-7]{16}(\.[\w-]+)?$`)

// TitleOf turns a name such as "street_trees" into "Street Trees".
func TitleOf(name string) string {
	words := strings.FieldsFunc(path.Base(name), func(r rune) bool { return strings.ContainsRune("-_ ", r) })
	for i, word := range words {
		runes := []rune(word)
		runes[0] = unicode.ToUpper(runes[0])
		words[i] = string(runes)
	}
	if len(words) == 0 {
		return name
	}
	return strings.Join(words, " ")
}
