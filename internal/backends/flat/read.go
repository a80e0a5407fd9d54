package flat

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
)

// Collections implements [backend.Browser].
func (c *Catalog) Collections(ctx context.Context) ([]backend.CollectionID, error) {
	return c.ws.Collections(ctx)
}

// ListVersions implements [backend.VersioningBackend].
func (c *Catalog) ListVersions(ctx context.Context, id backend.CollectionID) (versions []backend.Version, err error) {
	err = c.ws.Attempts(ctx, id, c.ws.Load, func(h *state.Head) (err error) {
		if h.Unreleased() {
			c.ws.Warnf("an engine wrote to the table of %s after its current version; those changes are unreleased "+
				"until 'portolan release %[1]s'", id)
		}
		versions, err = h.Versions(ctx)
		return err
	})
	return versions, err
}

// CurrentVersion implements [backend.VersioningBackend].
func (c *Catalog) CurrentVersion(ctx context.Context, id backend.CollectionID) (backend.Release, error) {
	return c.Release(ctx, id, "")
}

// Release implements [backend.Browser].
func (c *Catalog) Release(ctx context.Context, id backend.CollectionID, version string) (r backend.Release, err error) {
	err = c.ws.Attempts(ctx, id, c.ws.LoadKept, func(h *state.Head) (err error) {
		r, err = c.ws.Numbered(ctx, h, version)
		return err
	})
	return r, err
}

// Unreleased implements [backend.Releaser].
func (c *Catalog) Unreleased(ctx context.Context, id backend.CollectionID) (bool, error) {
	h, err := c.ws.Load(ctx, id)
	return err == nil && h.Unreleased(), err
}

// OpenAsset implements [backend.AssetOpener].
func (c *Catalog) OpenAsset(ctx context.Context, id backend.CollectionID, asset backend.Asset) (io.ReadCloser, error) {
	if asset.Incremental {
		return c.openWhole(ctx, id, asset)
	}
	if asset.Stored.Path == "" {
		h, err := c.ws.LoadKept(ctx, id)
		if err != nil {
			return nil, err
		}
		return c.ws.OpenUnstored(ctx, h, asset)
	}
	files, err := c.ws.DataOf(ctx, id)
	if err != nil {
		return nil, err
	}
	r, err := files.Open(ctx, asset.Stored.Path, 0, asset.Size)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Errorf(backend.ErrNotFound, "the stored file of %s, %s, is missing; unless its version was just "+
			"pruned, restore it from a backup", id.Href(asset.Name), files.Location(asset.Stored.Path))
	}
	return r, err
}

// openWhole puts an incremental asset together, from the newest version that has it.
func (c *Catalog) openWhole(ctx context.Context, id backend.CollectionID, asset backend.Asset) (io.ReadCloser, error) {
	h, err := c.ws.LoadKept(ctx, id)
	if err != nil {
		return nil, err
	}
	for _, entry := range slices.Backward(h.Ledger.Kept()) {
		v, err := contents.Of(ctx, c.ws, h, entry)
		if err != nil {
			return nil, err
		}
		a, _ := v.Record.Assets.Find(asset.Name)
		if a.Public() == asset {
			defer v.Close()
			whole, _, err := v.OpenWhole(ctx, a)
			return whole, err
		}
	}
	return nil, fault.Errorf(backend.ErrNotFound, "no kept version has that state of %s any more", id.Href(asset.Name))
}
