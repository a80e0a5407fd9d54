package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/site"
	"portolan/internal/site/about"
	"portolan/internal/site/versionsfile"
)

const (
	settingsKey    = "settings.json"           // in the folder of a collection's table
	rootKey        = ".portolan-settings.json" // has the newest of what all collections share
	settingsFormat = 1
)

// settings are what a clone needs beyond the table. They are listed one by one, so
// that no hook and no secret can travel with them.
type settings struct {
	Format       int               `json:"format"`
	PublicURL    string            `json:"public_url,omitempty"`
	CurrentFiles bool              `json:"current_files"`
	Metadata     map[string]string `json:"metadata"` // each metadata.yaml, by its folder

	CatalogGates    sharedGates `json:"catalog_gates,omitzero"`
	CollectionGates sharedGates `json:"collection_gates,omitzero"` // with its key

	root *settings // the root's, if they were laid over these
	new  bool      // the collection has none of its own yet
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

func (r *Remote) ourSettings(id backend.CollectionID) (s *settings, err error) {
	s = &settings{Format: settingsFormat, PublicURL: r.publicURL, CurrentFiles: r.currentFiles}
	s.Metadata, err = about.Export(r.config.Root, id)
	return s, err
}

// theirSettings returns a collection's settings on the remote, with the root's laid over them
// unless that is an unrelated catalog's. It is nil if there are neither.
func (r *Remote) theirSettings(ctx context.Context, id backend.CollectionID) (*settings, error) {
	s, err := readSettings(ctx, r.Store, id.Href(inTable(settingsKey)))
	if err != nil {
		return nil, err
	}
	// A catalog that has no document yet belongs here only if it continues a collection.
	if _, unborn := os.Stat(filepath.Join(r.config.Root, layout.Catalog)); s == nil && unborn != nil {
		return nil, nil
	}
	if guest, err := r.site(r.Store).IsGuest(ctx); err != nil || guest {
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

// putSettings uploads the collection's settings, and the root's unless that is another catalog's.
func (u *upload) putSettings(ctx context.Context) error {
	ours, err := u.ourSettings(u.id)
	if err != nil {
		return err
	}
	theirs, err := u.theirSettings(ctx, u.id)
	if err != nil && !errors.Is(err, backend.ErrDamaged) {
		return err
	}
	theirs = cmp.Or(theirs, new(settings))
	var sent []backend.CollectionID
	for _, scope := range []backend.CollectionID{"", u.id} {
		g, err := u.gateSides(scope, *theirs.gatesOf(scope))
		if err != nil {
			return err
		}
		if changes, clashes := g.incoming(); len(changes)+len(clashes) > 0 && !u.opts.DryRun { // they came just now
			*ours.gatesOf(scope) = *theirs.gatesOf(scope)
			continue
		}
		*ours.gatesOf(scope) = g.outgoing()
		sent = append(sent, scope)
	}

	if err := writeSettings(ctx, u.folder, inTable(settingsKey), ours); err != nil {
		return err
	}
	if err := u.putRootSettings(ctx, ours, theirs.root); err != nil || u.opts.DryRun {
		return err
	}
	for _, scope := range sent {
		if err := u.rememberGates(scope, *ours.gatesOf(scope)); err != nil {
			return err
		}
	}
	return nil
}

// putRootSettings adds a collection's share to the root's settings, which may be nil.
func (u *upload) putRootSettings(ctx context.Context, ours, old *settings) error {
	if guest, err := u.site.IsGuest(ctx); err != nil || (guest && !u.opts.Force) {
		return err
	}
	root := &settings{Format: settingsFormat, CatalogGates: ours.CatalogGates, Metadata: map[string]string{}}
	if old != nil {
		maps.Copy(root.Metadata, old.Metadata)
	}
	decided := !root.CatalogGates.Changed.IsZero()
	for _, dir := range foldersAbove(u.id) {
		root.Metadata[dir] = ours.Metadata[dir]
		decided = decided || ours.Metadata[dir] != ""
	}
	if old == nil && (!decided || u.opts.DryRun) { // a remote is whole without the file, so its absence is no drift
		return nil
	}
	return writeSettings(ctx, u.site.Target, rootKey, root)
}

func writeSettings(ctx context.Context, to store.Store, key string, s *settings) error {
	data, err := versionsfile.Encode(s)
	if err != nil {
		return err
	}
	return store.WriteIfChanged(ctx, to, key, data)
}

func (r *Remote) settingsEdits(id backend.CollectionID, theirs *settings) (edits []site.Edit, err error) {
	ours, err := r.ourSettings(id)
	if err != nil {
		return nil, err
	}
	if !theirs.new {
		edits = append(edits,
			r.settingEdit(config.PublicURL, ours.PublicURL, theirs.PublicURL),
			r.settingEdit(config.CurrentFiles, unlessOn(ours.CurrentFiles), unlessOn(theirs.CurrentFiles)))
	}
	for _, dir := range layout.Folders(string(id)) {
		shared := false
		if theirs.root != nil {
			_, shared = theirs.root.Metadata[dir]
		}
		if shared || !theirs.new {
			edit := r.descriptionEdit(dir, ours.Metadata[dir], theirs.Metadata[dir])
			edit.Shared = shared
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

// unlessOn returns "" for a switch that is on, since that is its default and no decision.
func unlessOn(on bool) string {
	if on {
		return ""
	}
	return "false"
}

func (r *Remote) settingEdit(key, local, remote string) site.Edit {
	if source := r.config.Lookup(key).Source; source != "config" && source != "default" && source != "" {
		remote = local // the config file could not change it
	}
	take := func() error { return r.config.Set(key, remote) }
	return site.Edit{Name: settingPrefix + key, Local: local, Remote: remote, Take: take}
}

// ImportDescriptions gives a catalog the metadata files of a collection that it lacks.
func ImportDescriptions(ctx context.Context, remote store.Store, c *config.Config, id backend.CollectionID) error {
	theirs, err := reader(remote, c).theirSettings(ctx, id)
	if err != nil || theirs == nil {
		return err
	}
	for _, dir := range layout.Folders(string(id)) {
		_, err := os.Stat(descriptionFile(c.Root, dir))
		if !errors.Is(err, fs.ErrNotExist) || theirs.Metadata[dir] == "" {
			continue
		}
		if err := writeDescription(c.Root, dir, theirs.Metadata[dir]); err != nil {
			return err
		}
	}
	return nil
}

// ImportGates gives a new clone the gates and the key of a collection.
func ImportGates(ctx context.Context, remote store.Store, c *config.Config, id backend.CollectionID) error {
	r := reader(remote, c)
	changes, err := r.IncomingGates(ctx, id, backend.Drop)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if err := c.Declare(change.scope, change.rules); err != nil {
			return err
		}
		if err := r.rememberGates(change.scope, share(change.theirs, change.theirsAt)); err != nil {
			return err
		}
	}
	return nil
}

// reader returns a remote that is only read, and need not be the one in the settings.
func reader(remote store.Store, c *config.Config) *Remote {
	return &Remote{Store: remote, config: c, warn: func(string) {}}
}
