package reconcile

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/site"
	"portolan/internal/site/about"
)

const (
	settingsKey = layout.IcebergDir + "/settings.json" // This is in a collection's folder.
	rootKey     = ".portolan-settings.json"            // This has the newest of what all collections share.
)

// These are the formats of those files. The second has the same fields, and marks a collection whose table earlier
// releases cannot read, so that they say so before they change anything.
const (
	plainFormat    = 1
	settingsFormat = 2
)

// settings are what a clone needs beyond the table. They are listed one by one, so
// that no hook and no secret can travel with them.
type settings struct {
	Format       int               `json:"format"`
	PublicURL    string            `json:"public_url,omitempty"`
	CurrentFiles bool              `json:"current_files"`
	Metadata     map[string]string `json:"metadata"` // It has each metadata.yaml, by its folder.

	CatalogGates    sharedGates `json:"catalog_gates,omitzero"`
	CollectionGates sharedGates `json:"collection_gates,omitzero"` // The collection's key is among these.

	root    *settings // These are the root's settings, if they were laid over the others.
	new     bool      // The collection has none of its own yet.
	missing bool      // The root has none either, or they cannot be read.
}

// gatesOf returns a collection's gates, or with no name the catalog's.
func (s *settings) gatesOf(scope backend.CollectionID) *sharedGates {
	if scope == "" {
		return &s.CatalogGates
	}
	return &s.CollectionGates
}

// foldersAbove returns the folders whose descriptions a collection shares with others.
func foldersAbove(id backend.CollectionID) []string {
	folders := layout.Folders(string(id))
	return folders[:len(folders)-1]
}

func (r Sides) ourSettings(id backend.CollectionID) (s *settings, err error) {
	s = &settings{Format: plainFormat, PublicURL: r.PublicURL, CurrentFiles: r.CurrentFiles}
	s.Metadata, err = about.Export(r.Config.Root, id)
	return s, err
}

// theirSettings returns a collection's settings on the remote, with the root's laid over them
// unless that is an unrelated catalog's. It is nil if there are neither.
func (r Sides) theirSettings(ctx context.Context, id backend.CollectionID) (*settings, error) {
	s, err := readSettings(ctx, r.Store, id.Href(settingsKey))
	if err != nil {
		return nil, err
	}
	// A catalog that has no document yet belongs here only if it continues a collection.
	_, unborn := os.Stat(filepath.Join(r.Config.Root, layout.Catalog))
	if s == nil && unborn != nil {
		return nil, nil
	}
	guest, err := r.IsGuest(ctx)
	if err != nil || guest {
		return s, err
	}
	root, err := readSettings(ctx, r.Store, rootKey)
	if err != nil || root == nil {
		return s, err
	}

	if s == nil {
		s = &settings{Metadata: map[string]string{}, new: true}
	}
	s.root = root
	if root.CatalogGates.Changed.After(s.CatalogGates.Changed) {
		s.CatalogGates = root.CatalogGates
	}
	for _, dir := range foldersAbove(id) {
		if text, listed := root.Metadata[dir]; listed {
			s.Metadata[dir] = text
		}
	}
	return s, nil
}

// readSettings returns nil if there is no such file.
func readSettings(ctx context.Context, remote store.Store, key string) (*settings, error) {
	data, err := store.ReadOptional(ctx, remote, key)
	if err != nil || data == nil {
		return nil, err
	}
	s := new(settings)
	err = json.Unmarshal(data, s)
	if s.Format > settingsFormat {
		return nil, fault.Errorf(backend.ErrNewerFormat,
			"%s is in format %d, and this release reads up to %d; upgrade portolan",
			remote.Location(key), s.Format, settingsFormat)
	}
	if err != nil {
		return nil, fault.Errorf(backend.ErrDamaged, "%s has the gates that a version must pass, and cannot be read; run "+
			"'portolan sync' in a catalog that has no new version, or 'portolan sync --force'", remote.Location(key))
	}
	if s.Metadata == nil {
		s.Metadata = map[string]string{}
	}
	return s, nil
}

func (r Sides) settingsEdits(id backend.CollectionID, theirs *settings) (edits []site.Edit, err error) {
	ours, err := r.ourSettings(id)
	if err != nil {
		return nil, err
	}
	if !theirs.new {
		edits = r.configEdits(theirs)
	}
	for _, dir := range layout.Folders(string(id)) {
		edit := r.descriptionEdit(dir, ours.Metadata[dir], theirs.Metadata[dir])
		if theirs.root != nil {
			_, edit.Shared = theirs.root.Metadata[dir]
		}
		if edit.Shared || !theirs.new {
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

// configEdits returns the edits of the settings in the config file that travel with a collection.
func (r Sides) configEdits(theirs *settings) []site.Edit {
	return []site.Edit{
		r.settingEdit(config.PublicURL, r.PublicURL, theirs.PublicURL),
		r.settingEdit(config.CurrentFiles, unlessOn(r.CurrentFiles), unlessOn(theirs.CurrentFiles)),
	}
}

// unlessOn returns "" for a switch that is on, since that is its default and no decision.
func unlessOn(on bool) string {
	if on {
		return ""
	}
	return "false"
}

func (r Sides) settingEdit(key, local, remote string) site.Edit {
	source := r.Config.Lookup(key).Source
	if source != "config" && source != "default" && source != "" {
		remote = local // The config file could not change it.
	}
	take := func() error { return r.Config.Set(key, remote) }
	return site.Edit{Name: settingPrefix + key, Local: local, Remote: remote, Take: take}
}
