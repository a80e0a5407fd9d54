package stac

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

const (
	catalogDescription    = "A catalog of versioned datasets."
	collectionDescription = "Versioned releases of the dataset "
)

// Edits returns what a publisher has decided in a document, in a form that is the
// same wherever the document is and whichever version it describes. It is empty if
// they have decided nothing, or the document cannot be read.
func Edits(document []byte) string {
	doc, err := decode(document)
	if err != nil {
		return ""
	}
	edits := maps.Clone(doc)
	maps.DeleteFunc(edits, func(key string, value any) bool {
		switch key {
		case "type", "id", "stac_version", "stac_extensions", "version", "deprecated", "updated", "extent":
			return true
		case "title":
			return value == titleOf(text(doc, "id"))
		case "description":
			return value == catalogDescription || value == collectionDescription+text(doc, "id")+"."
		}
		return (key == "license" && value == "other") || strings.HasPrefix(key, "proj:") || slices.Contains(ownedFields, key)
	})
	generated := append([]string{"root", "parent", "child", "describedby", "agents"}, versionRelations...)
	edits["links"] = slices.DeleteFunc(list(doc, "links"), func(link any) bool { return slices.Contains(generated, text(link, "rel")) })
	edits["columns"] = slices.DeleteFunc(list(doc, "table:columns"), func(column any) bool { members, _ := column.(object); return len(members) <= 2 })
	assets, _ := doc["assets"].(object)
	maps.DeleteFunc(assets, func(key string, asset any) bool { return wasGenerated(key, asset, map[string]bool{key: true}) })
	maps.DeleteFunc(edits, func(_ string, value any) bool {
		items, isList := value.([]any)
		members, isObject := value.(object)
		return (isList || isObject) && len(items)+len(members) == 0
	})
	if len(edits) == 0 {
		return ""
	}
	data, _ := json.Marshal(edits) // it came from JSON
	return string(data)
}
