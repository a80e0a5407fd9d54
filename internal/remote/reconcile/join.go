package reconcile

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/remote/target"
)

// This file gives a catalog that is new to a remote what the others have decided.

// Join gives a catalog that has never agreed on anything with the remote, such as a clone of its web
// address, the settings that the collections there were uploaded with. A collection that is on the remote
// brings those itself, but a new one has none. Open the remote again if it reports a change.
func (r Sides) Join(ctx context.Context, id backend.CollectionID) (changed bool, _ error) {
	_, err := os.Stat(r.agreedFile(""))
	if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	_, err = r.Store.Stat(ctx, id.Href(settingsKey))
	if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	theirs, err := r.usualSettings(ctx)
	if err != nil {
		return false, err
	}
	for _, edit := range r.configEdits(theirs) {
		if edit.Local != "" || edit.Remote == "" {
			continue
		}
		changed = true
		if err := edit.Take(); err != nil {
			return false, err
		}
		r.Warn(edit.Name + " is now " + edit.Remote + ", as the remote's collections have it")
	}
	return changed, nil
}

// usualSettings looks at the first few collections, because one may not have been uploaded since
// public_url was set. An unrelated catalog's say nothing.
func (r Sides) usualSettings(ctx context.Context) (*settings, error) {
	const mostAsked = 8
	usual := &settings{CurrentFiles: true}
	ids, err := r.Collections(ctx, false)
	if err != nil && !errors.Is(err, backend.ErrDamaged) {
		return nil, err
	}
	for _, id := range ids[:min(len(ids), mostAsked)] {
		found, err := readSettings(ctx, r.Store, id.Href(settingsKey))
		if err != nil && !errors.Is(err, backend.ErrDamaged) {
			return nil, err
		}
		if found != nil && usual.PublicURL == "" {
			usual = found
		}
	}
	return usual, nil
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
	changes, err := reader(remote, c).IncomingGates(ctx, id, backend.Drop)
	if err != nil {
		return err
	}
	return changes.apply()
}

// reader returns a remote that is only read, and need not be the one in the settings.
func reader(remote store.Store, c *config.Config) Sides {
	return With(&target.Remote{Store: remote, Config: c, Warn: func(string) {}})
}
