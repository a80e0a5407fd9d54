package about

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/base/yamlfile"
)

// Keys returns the values that Portolan reads in a folder's metadata.yaml, each as YAML that is the same
// however the file spells it. It is nil if there is no file, and refuses one that a release would refuse.
func Keys(dir string) (map[string]string, error) {
	path := filepath.Join(dir, layout.Metadata)
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	file, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	if err := checkKeys(file); err != nil {
		return nil, err
	}
	if _, err := Catalog(dir); err != nil {
		return nil, err
	}
	var d document
	if err := file.Decode(&d); err != nil {
		return nil, err
	}
	var plain yaml.Node
	if err := plain.Encode(d); err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, entry := range yamlfile.Entries(&plain) {
		text, err := yaml.Marshal(entry.Value)
		if err != nil {
			return nil, err
		}
		values[entry.Key.Value] = string(text)
	}
	return values, nil
}

// SetKeys writes values as Keys returns them, and keeps the file's comments. An empty one removes its key.
func SetKeys(dir string, changes map[string]string) error {
	file, err := yamlfile.Read(filepath.Join(dir, layout.Metadata))
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		var value yaml.Node
		if err := yaml.Unmarshal([]byte(changes[key]), &value); err != nil {
			return err
		}
		if len(value.Content) == 0 {
			file.Delete(yamlfile.Escape(key))
		} else if err := file.Set(yamlfile.Escape(key), value.Content[0]); err != nil {
			return err
		}
	}
	if err := checkKeys(file); err != nil {
		return err
	}
	return file.Save()
}

// Fields returns the fields of a STAC document that the description decides.
func (a About) Fields() (fields []string) {
	for field, decided := range map[string]bool{
		"title": a.Title != "", "description": a.Description != "", "license": a.License != "",
		"providers": len(a.Providers) > 0, "keywords": len(a.Keywords) > 0,
		"sci:citation": a.Citation != "", "sci:doi": a.DOI != "", "links": a.LicenseURL+a.SourceURL != "",
	} {
		if decided {
			fields = append(fields, field)
		}
	}
	return fields
}

// Export returns the metadata files that describe a collection, by folder. They are
// written afresh, without comments or unknown keys, since those may be private.
func Export(root string, id backend.CollectionID) (map[string]string, error) {
	files := map[string]string{}
	for _, dir := range layout.Folders(string(id)) {
		d, err := readDocument(filepath.Join(root, filepath.FromSlash(dir)))
		if err != nil {
			return nil, err
		}
		text, err := yaml.Marshal(d)
		if err != nil {
			return nil, err
		}
		if string(text) != "{}\n" {
			files[dir] = string(text)
		}
	}
	return files, nil
}
