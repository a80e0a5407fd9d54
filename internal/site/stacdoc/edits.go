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
	case "type", "id", "stac_version", "stac_extensions", "version", "deprecated", "updated", "extent",
		WithdrawnField, RetiredField:
		return true
	case "title":
		return value == TitleOf(id)
	case "description":
		return value == CatalogDescription || value == CollectionDescription+id+"."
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

// MirrorCatalog returns the document to pass to Document for a mirror: the local
// one, but with the children that the mirror has. Those are the ones that have been
// uploaded, by this publisher or by another. mirrored may be nil.
func MirrorCatalog(local, mirrored []byte) ([]byte, error) {
	doc, err := Decode(local)
	if err != nil {
		return nil, err
	}
	theirs, err := Decode(mirrored)
	if err != nil {
		// A document that cannot be read is replaced.
		theirs = object{}
	}
	isOwnChild := func(link any) bool {
		_, relative := relativePath(Text(link, "href"))
		return relative && (Text(link, "rel") == "child" || isArchived(link))
	}
	DropLinks(doc, isOwnChild)
	// A document has one address, so a new self link replaces the old one.
	isSelf := func(link any) bool { return Text(link, "rel") == "self" }
	if slices.ContainsFunc(List(doc, "links"), isSelf) {
		DropLinks(theirs, isSelf)
	}
	doc["links"] = MergeLinks(doc, theirs)
	updated := Text(theirs, "updated")
	if updated != "" {
		doc["updated"] = max(updated, Text(doc, "updated"))
	}
	KeepExtras(doc, theirs)
	return Encode(doc)
}
