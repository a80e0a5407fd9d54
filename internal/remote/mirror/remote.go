package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
)

// Remote is the remote in a catalog's settings.
type Remote struct {
	Store   store.Store
	Address store.Address

	// Warehouse is the location of the team's, or empty. No page that is uploaded may name it.
	Warehouse string

	config       *config.Config
	base         string // the root's location, as readers know it
	publicURL    string
	currentFiles bool
	warn         func(string)
	progress     func(backend.Progress)
}

// Open returns the catalog's remote, or nil if it has none. It sends no request.
func Open(ctx context.Context, settings *config.Config, opener *store.Opener, opts backend.Options) (*Remote, error) {
	text, err := settings.Checked(config.Remote)
	if err != nil || text == "" {
		return nil, err
	}
	r := &Remote{config: settings, warn: opts.Warn, progress: opts.Progress}
	r.publicURL, err = settings.Checked(config.PublicURL)
	if err != nil {
		return nil, err
	}
	r.currentFiles, err = settings.Switch(config.CurrentFiles)
	if err != nil {
		return nil, err
	}
	r.Address, err = store.ParseAddress(text, settings.Root)
	if err != nil {
		return nil, err
	}
	if err := r.checkApart(); err != nil {
		return nil, err
	}
	r.Store, err = opener.Open(ctx, r.Address)
	if err != nil {
		return nil, err
	}
	r.base = cmp.Or(strings.TrimRight(strings.TrimSuffix(r.publicURL, "/"+layout.Catalog), "/"), r.Store.Location(""))
	return r, nil
}

// checkApart refuses a folder whose files could be the catalog's own.
func (r *Remote) checkApart() error {
	if r.Address.Folder() == "" {
		return nil
	}
	folder, _ := config.Resolve(r.Address.Folder())
	_, inHome := location.Within(folder+"/x", filepath.Join(r.config.Root, layout.Home))
	_, holdsCatalog := location.Within(r.config.Root+"/x", folder)
	if _, err := os.Stat(filepath.Join(folder, layout.Config)); err == nil || inHome || (holdsCatalog && folder != "") {
		return fault.Errorf(backend.ErrInvalid,
			"the remote %s is a catalog's own folder, or overlaps this one; choose a separate folder", r.Address)
	}
	return nil
}

// stateDir holds what the catalog remembers of this remote, once it has used it.
func (r *Remote) stateDir() string {
	return filepath.Join(r.config.Root, layout.Derived, "remote."+digest.Bytes([]byte(r.Address.String()))[:16])
}

// CheckMounted refuses a folder that has been uploaded to and is gone. It is more
// likely an unmounted drive than an empty remote.
func (r *Remote) CheckMounted() error {
	if r.Address.Folder() == "" {
		return nil
	}
	_, unused := os.Stat(r.stateDir())
	if _, err := os.Stat(r.Address.Folder()); errors.Is(err, fs.ErrNotExist) && unused == nil {
		return fmt.Errorf("the remote %s cannot be reached: the folder is gone, or its drive is not mounted", r.Address)
	}
	return nil
}

// Index returns the remote's versions.json for a collection, or nil if it has none.
func (r *Remote) Index(ctx context.Context, id backend.CollectionID) (*versionsfile.Document, error) {
	key := id.Href(layout.Versions)
	data, err := store.ReadOptional(ctx, r.Store, key)
	if err != nil || data == nil {
		return nil, err
	}
	return versionsfile.Parse(data, r.Store.Location(key))
}

// Collections lists the remote's collections. Unless anyones is true, it lists none of a
// remote whose root an unrelated catalog wrote.
func (r *Remote) Collections(ctx context.Context, anyones bool) ([]backend.CollectionID, error) {
	if guest, err := r.site(r.Store).IsGuest(ctx); err != nil || (guest && !anyones) {
		return nil, err
	}
	ids, err := versionsfile.Collections(ctx, r.Store, true)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return ids, err
}
