package stacdoc

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Edits returns what a publisher has decided in a document, in a form that is the
// same wherever the document is and whichever version it describes. It is empty if
// they have decided nothing, or the document cannot be read.
func Edits(document []byte) string {
	doc, err := Decode(document)
	if err != nil {
		return ""
	}
	edits := maps.Clone(doc)
	maps.DeleteFunc(edits, func(key string, value any) bool { return isGeneratedField(Text(doc, "id"), key, value) })
	relations := append([]string{"root", "parent", "child", "describedby", "agents"}, VersionRelations...)
	DropLinks(edits, func(link any) bool { return isGeneratedLink(link, relations) || isArchived(link) })
	DropLinks(edits, IsDownloadLink)
	edits["columns"] = slices.DeleteFunc(editedColumns(doc), hasOnlyNameAndType)
	assets, _ := doc["assets"].(object)
	maps.DeleteFunc(assets, func(key string, asset any) bool {
		return WasGenerated(key, asset, map[string]bool{key: true})
	})
	maps.DeleteFunc(edits, func(_ string, value any) bool { return isEmptyContainer(value) })
	if len(edits) == 0 {
		return ""
	}
	// What was decoded from JSON can always be encoded.
	data, _ := json.Marshal(edits)
	return string(data)
}

// isGeneratedField reports whether a member of the document with an ID is as Portolan writes it.
func isGeneratedField(id, key string, value any) bool {
	switch key {
	case "type", "id", "stac_version", "stac_extensions", "version", "deprecated", "updated", "extent":
		return true
	case "title":
		return value == TitleOf(id)
	case "description":
		return value == catalogDescription || value == CollectionDescription+id+"."
	case "license":
		return value == "other"
	}
	return strings.HasPrefix(key, "proj:") || slices.Contains(OwnedFields, key)
}

func hasOnlyNameAndType(column any) bool {
	members, _ := column.(object)
	return len(members) <= 2
}

func isEmptyContainer(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case object:
		return len(value) == 0
	}
	return false
}
