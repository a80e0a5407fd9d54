package mirror

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"portolan/backend"
	"portolan/internal/config"
	"portolan/internal/site"
)

// Join gives a catalog that has never agreed on anything with the remote, such as a clone of its web
// address, the settings that the collections there were uploaded with. A collection that is on the remote
// brings those itself, but a new one has none. Open the remote again if it reports a change.
func (r *Remote) Join(ctx context.Context, id backend.CollectionID) (changed bool, _ error) {
	_, err := os.Stat(r.agreedFile(""))
	if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	_, err = r.Store.Stat(ctx, id.Href(inTable(settingsKey)))
	if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	theirs, err := r.usualSettings(ctx)
	if err != nil {
		return false, err
	}
	for _, edit := range []site.Edit{
		r.settingEdit(config.PublicURL, r.publicURL, theirs.PublicURL),
		r.settingEdit(config.CurrentFiles, unlessOn(r.currentFiles), unlessOn(theirs.CurrentFiles)),
	} {
		if edit.Local != "" || edit.Remote == "" {
			continue
		}
		changed = true
		if err := edit.Take(); err != nil {
			return false, err
		}
		r.warn(edit.Name + " is now " + edit.Remote + ", as the remote's collections have it")
	}
	return changed, nil
}

// usualSettings looks at the first few collections, because one may not have been uploaded since
// public_url was set. An unrelated catalog's say nothing.
func (r *Remote) usualSettings(ctx context.Context) (*settings, error) {
	const mostAsked = 8
	usual := &settings{CurrentFiles: true}
	ids, err := r.Collections(ctx, false)
	if err != nil && !errors.Is(err, backend.ErrDamaged) {
		return nil, err
	}
	for _, id := range ids[:min(len(ids), mostAsked)] {
		found, err := readSettings(ctx, r.Store, id.Href(inTable(settingsKey)))
		if err != nil && !errors.Is(err, backend.ErrDamaged) {
			return nil, err
		}
		if found != nil && usual.PublicURL == "" {
			usual = found
		}
	}
	return usual, nil
}
