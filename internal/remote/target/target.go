// Package target opens the remote that a catalog's settings name, and checks that it is fit to upload to.
package target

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
	"portolan/internal/site"
	"portolan/internal/site/tree"
	"portolan/internal/site/versionsfile"
)

// Remote is the remote in a catalog's settings.
type Remote struct {
	Store   store.Store
	Address store.Address

	// Warehouse is the location of the team's, or empty. No page that is uploaded may name it.
	Warehouse string

	Config       *config.Config // Config has the catalog's settings, from which the next three were read.
	Base         string         // Base is the root's location, as readers know it.
	PublicURL    string
	CurrentFiles bool

	Warn     func(string)
	Progress func(backend.Progress)
}

// Open returns the catalog's remote, or nil if it has none. It sends no request.
func Open(ctx context.Context, settings *config.Config, opener *store.Opener, opts backend.Options) (*Remote, error) {
	text, err := settings.Checked(config.Remote)
	if err != nil || text == "" {
		return nil, err
	}
	r := &Remote{Config: settings, Warn: opts.Warn, Progress: opts.Progress}
	r.PublicURL, err = settings.Checked(config.PublicURL)
	if err != nil {
		return nil, err
	}
	r.CurrentFiles, err = settings.Switch(config.CurrentFiles)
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
	r.Base = cmp.Or(strings.TrimRight(strings.TrimSuffix(r.PublicURL, "/"+layout.Catalog), "/"), r.Store.Location(""))
	return r, nil
}

// checkApart refuses a folder whose files could be the catalog's own.
func (r *Remote) checkApart() error {
	if r.Address.Folder() == "" {
		return nil
	}
	folder, _ := config.Resolve(r.Address.Folder())
	_, inHome := location.Within(folder+"/x", filepath.Join(r.Config.Root, layout.Home))
	_, holdsCatalog := location.Within(r.Config.Root+"/x", folder)
	_, err := os.Stat(filepath.Join(folder, layout.Config))
	if err == nil || inHome || (holdsCatalog && folder != "") {
		return fault.Errorf(backend.ErrInvalid,
			"the remote %s is a catalog's own folder, or overlaps this one; choose a separate folder", r.Address)
	}
	return nil
}

// StateDir returns the folder with what the catalog remembers of this remote, once it has used it.
func (r *Remote) StateDir() string {
	return filepath.Join(r.Config.Root, layout.Derived, "remote."+digest.Bytes([]byte(r.Address.String()))[:16])
}

// CheckMounted refuses a folder that has been uploaded to and is gone. It is more
// likely an unmounted drive than an empty remote.
func (r *Remote) CheckMounted() error {
	if r.Address.Folder() == "" {
		return nil
	}
	_, unused := os.Stat(r.StateDir())
	_, err := os.Stat(r.Address.Folder())
	if errors.Is(err, fs.ErrNotExist) && unused == nil {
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

// Site returns the writer of the catalog's pages on the remote. It reaches the remote through a store that
// may guard or record its writes.
func (r *Remote) Site(through store.Store) *site.Site {
	return &site.Site{Tree: &tree.Tree{
		Catalog: store.Folder(r.Config.Root), Target: through, Address: r.Base, Warn: r.Warn, Warehouse: r.Warehouse,
	}}
}

// IsGuest reports whether the remote's root is that of an unrelated catalog.
func (r *Remote) IsGuest(ctx context.Context) (bool, error) { return r.Site(r.Store).IsGuest(ctx) }

// Collections lists the remote's collections. Unless anyones is true, it lists none of a
// remote whose root an unrelated catalog wrote.
func (r *Remote) Collections(ctx context.Context, anyones bool) ([]backend.CollectionID, error) {
	guest, err := r.IsGuest(ctx)
	if err != nil || (guest && !anyones) {
		return nil, err
	}
	ids, err := versionsfile.Collections(ctx, r.Store, true)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return ids, err
}
