// Package iceberg keeps each collection as an Apache Iceberg table, and each
// version as a snapshot of it. Importing it registers the backend "iceberg".
//
// Besides [backend.VersioningBackend], the backend is a [backend.Browser], a
// [backend.AssetOpener], a [backend.Syncer], a [backend.Cloner] and an [io.Closer].
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"portolan/backend"
	"portolan/hooks"
	"portolan/internal/config"
	"portolan/internal/store"
	"portolan/internal/tables"
)

// Name is the name under which the backend is registered.
const Name = "iceberg"

func init() { backend.Register(Name, open) }

// engine is the backend.
type engine struct {
	config   *config.Config
	catalog  tables.Catalog
	hooks    *hooks.Runner
	warn     func(string)
	progress func(backend.Progress)

	warehouse *store.Opener
	remotes   *store.Opener
	sources   *store.Opener // for remotes that are only read

	// folders has each table's store, so that opening many assets loads the table once.
	folders sync.Map
}

var (
	_ backend.Browser     = (*engine)(nil)
	_ backend.AssetOpener = (*engine)(nil)
	_ backend.Syncer      = (*engine)(nil)
	_ backend.Cloner      = (*engine)(nil)
)

func open(ctx context.Context, opts backend.Options) (backend.VersioningBackend, error) {
	settings, err := config.Load(opts.Dir, opts.Settings)
	if err != nil {
		return nil, err
	}
	e := &engine{config: settings, warn: opts.Warn, progress: opts.Progress}
	e.warehouse = &store.Opener{Properties: settings.Iceberg()}
	e.remotes, e.sources = &store.Opener{Properties: settings.S3()}, &store.Opener{Properties: settings.S3(), Anonymous: true}
	if e.hooks, err = hooks.New(opts, e.refresh, e.uploadStep); err != nil {
		return nil, err
	}
	var moved []backend.CollectionID
	if e.catalog, moved, err = tables.Open(ctx, settings.Root, settings.Iceberg(), opts.DryRun, e.warehouse.OpenLocation); err != nil {
		return nil, err
	}
	e.refreshMoved(ctx, moved)
	return e, nil
}

// Close releases the catalog's database and the connections to buckets.
func (e *engine) Close() error {
	return errors.Join(e.catalog.Close(), e.warehouse.Close(), e.remotes.Close(), e.sources.Close())
}

func (e *engine) OnPostAdd(ctx context.Context, batch backend.Batch) error {
	return e.hooks.PostAdd(ctx, batch)
}

func (e *engine) SupportsPush() bool { return false }

func (e *engine) PushBlockedMessage() string {
	return fmt.Sprintf("Push is not needed with the '%s' backend.\n"+
		"Every publish, rollback and prune uploads to the remote by itself. If an upload failed, run 'portolan sync'.", Name)
}

func (e *engine) warnf(format string, args ...any) { e.warn(fmt.Sprintf(format, args...)) }

// path returns the local file of a path relative to the catalog's folder.
func (e *engine) path(relative string) string {
	return filepath.Join(e.config.Root, filepath.FromSlash(relative))
}

func batchOf(id backend.CollectionID, r backend.Release) backend.Batch {
	return backend.Batch{Collection: id, Version: r.Number, Assets: r.Assets}
}
