package flat

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/browse"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
)

// Browse returns a backend that only reads a remote, and its workspace. scratch is an empty folder that stands
// in for a catalog's.
func Browse(remote *browse.Remote, opener *store.Opener, scratch string, opts backend.Options,
) (backend.VersioningBackend, *workspace.Workspace, error) {
	settings, err := config.Load(scratch, nil)
	if err != nil {
		return nil, nil, err
	}
	folder := workspace.NewFolder(Name, settings, opts)
	folder.Sources = opener
	folder.Main = folder.On(remote)
	return browsed{New(folder.Main), remote.Store}, folder.Main, nil
}

// browsed is the backend on a remote. One that the Python tool wrote has no tables, so its
// versions.json must say what it can.
type browsed struct {
	*Catalog
	remote store.Store
}

func (b browsed) ListVersions(ctx context.Context, id backend.CollectionID) ([]backend.Version, error) {
	versions, err := b.Catalog.ListVersions(ctx, id)
	if !errors.Is(err, backend.ErrUnsupported) {
		return versions, err
	}
	doc, err := versionsfile.Fetch(ctx, b.remote, id)
	if err != nil {
		return nil, err
	}
	return doc.Kept(), nil
}

func (b browsed) CurrentVersion(ctx context.Context, id backend.CollectionID) (backend.Release, error) {
	return b.Release(ctx, id, "")
}

func (b browsed) Release(ctx context.Context, id backend.CollectionID, number string) (backend.Release, error) {
	r, err := b.Catalog.Release(ctx, id, number)
	if !errors.Is(err, backend.ErrUnsupported) {
		return r, err
	}
	doc, err := versionsfile.Fetch(ctx, b.remote, id)
	if err != nil {
		return r, err
	}
	if number == "" {
		number = doc.CurrentVersion
	}
	r, found := doc.Release(number)
	if !found {
		return r, fault.Errorf(backend.ErrNotFound, "%s %.80q was not found; 'portolan list %[1]s' shows the versions",
			id, number)
	}
	return r, nil
}
