package stac

import (
	"maps"
	"slices"
	"strings"

	"portolan/internal/site/stacdoc"
)

// Documents declare these extensions.
const (
	icebergExtension    = "https://schemas.portolan-sdi.org/incubating/iceberg/v1.1.0/schema.json"
	tableExtension      = "https://stac-extensions.github.io/table/v1.2.0/schema.json"
	versionExtension    = "https://stac-extensions.github.io/version/v1.2.0/schema.json"
	fileExtension       = "https://stac-extensions.github.io/file/v2.1.0/schema.json"
	projectionExtension = "https://stac-extensions.github.io/projection/v2.0.0/schema.json"
	scientificExtension = "https://stac-extensions.github.io/scientific/v1.0.0/schema.json"
	webMapExtension     = "https://stac-extensions.github.io/web-map-links/v1.3.0/schema.json"

	pythonIcebergExtension = "https://portolan-sdi.github.io/stac-iceberg-extension/v1.0.0/schema.json"
)

type object = map[string]any

// extend adds an extension's fields to a document and declares it, unless there are none.
func extend(doc object, uri string, fields object) {
	if len(fields) > 0 {
		maps.Copy(doc, fields)
		doc["stac_extensions"] = append(stacdoc.List(doc, "stac_extensions"), uri)
	}
}

// dropIfUnused takes an extension off a document's list if none of its fields is left.
func dropIfUnused(doc object, extension, prefix string) {
	if !hasField(doc, prefix) {
		isIt := func(uri any) bool { return uri == extension }
		doc["stac_extensions"] = slices.DeleteFunc(stacdoc.List(doc, "stac_extensions"), isIt)
	}
}

// hasField reports whether a name at any depth of a JSON value starts with prefix.
func hasField(value any, prefix string) bool {
	if items, isList := value.([]any); isList {
		return slices.ContainsFunc(items, func(item any) bool { return hasField(item, prefix) })
	}
	members, _ := value.(object)
	for name, member := range members {
		if strings.HasPrefix(name, prefix) || hasField(member, prefix) {
			return true
		}
	}
	return false
}
