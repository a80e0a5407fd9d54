package restapi

import (
	"regexp"
	"strings"

	"github.com/google/uuid"

	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
)

// This file chooses the folders of new tables and views.

// locationProperty is where a namespace wants its new tables. Trino makes no table without it.
const locationProperty = "location"

var unsafeInFolder = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func folderName(element string) string {
	name := unsafeInFolder.ReplaceAllString(element, "-")
	return name[:min(len(name), 40)]
}

// plainFolder returns the folder that is named after a key. It is never among the collections.
func (r *request) plainFolder(key graph.Key) string {
	parts := key.Elements()
	for i, part := range parts {
		parts[i] = folderName(part)
	}
	if strings.EqualFold(parts[0], tables.Name) {
		parts[0] += "-other"
	}
	return r.Warehouse + "/" + strings.Join(parts, "/")
}

// newFolder returns the usual location of a new table or view. A collection has one on all
// branches; any other gets its own, so that it can be renamed.
func (r *request) newFolder(key graph.Key, kind graph.Type) string {
	id, ours := tables.CollectionAt(key)
	if ours && kind == graph.Table {
		return tables.Folder(r.Warehouse, id)
	}
	return r.plainFolder(key) + "_" + uuid.NewString()
}

// chooseFolder returns the location of a new table or view, for which the client may have given one.
func (r *request) chooseFolder(t target, kind graph.Type, given string) (string, error) {
	given = strings.TrimSuffix(given, "/")
	_, ours := tables.CollectionAt(t.key)
	// Trino always gives a location, which it makes up from that of the namespace.
	if ours && (given == "" || strings.HasPrefix(given, r.plainFolder(t.key.Parent())+"/")) {
		return r.newFolder(t.key, kind), nil
	}
	if given != "" {
		return given, nil
	}
	line, err := r.At(r.ctx, t.ref)
	if err != nil {
		return "", err
	}
	namespace, err := r.find(line, graph.Namespace, t.key.Parent())
	if err != nil {
		return "", err
	}
	wanted := strings.TrimSuffix(namespace.Properties[locationProperty], "/")
	folder := wanted + "/" + folderName(t.key.Name()) + "_" + uuid.NewString()
	if wanted == "" || r.checkFolder(t.key, kind, folder) != nil {
		return r.newFolder(t.key, kind), nil
	}
	return folder, nil
}
