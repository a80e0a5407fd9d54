// Package flat implements the contract of package backend on one line of history. Each method
// joins the steps that the packages in internal/collection provide.
package flat

import (
	"cmp"
	"context"
	"io"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/garbage"
	"portolan/internal/collection/upgrade"
	"portolan/internal/collection/verify"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
)

// Name is the name under which the backend is registered.
const Name = "iceberg"

// Catalog is the iceberg backend. It works on any catalog of tables, and the nessie backend is
// this type on one ref of a commit graph.
type Catalog struct{ ws *workspace.Workspace }

var _ interface {
	backend.VersioningBackend
	backend.Browser
	backend.AssetOpener
	backend.Releaser
	backend.Curator
	backend.TermsCorrector
	backend.Syncer
	backend.Cloner
	backend.Verifier
	backend.Collector
	io.Closer
} = (*Catalog)(nil)

// New returns the backend on a workspace.
func New(ws *workspace.Workspace) *Catalog { return &Catalog{ws: ws} }

// Open opens the Iceberg catalog that the settings name.
func Open(ctx context.Context, settings *config.Config, opts backend.Options) (*workspace.Workspace, error) {
	ref := cmp.Or(opts.Settings[config.Ref], settings.Get(config.Ref))
	if ref != "" && ref != backend.DefaultBranch {
		return nil, fault.Errorf(backend.ErrUnsupported, "the iceberg backend has no branches, so there is no ref %.80q; "+
			"'portolan migrate' gives the catalog branches", ref)
	}
	if settings.HasGraph() && settings.Stored(config.Backend) == "nessie" {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s keeps its versions with the nessie backend; remove the setting that asks for iceberg", settings.Root)
	}
	folder := workspace.NewFolder(Name, settings, opts)
	catalog, moved, err := tables.Open(ctx, settings.Root, settings.Iceberg(), opts.DryRun, folder.OpenStore)
	if err != nil {
		return nil, err
	}
	folder.Main = folder.On(catalog)
	folder.Upgrade = func() {
		upgrade.Tables(ctx, folder.Main, func(ctx context.Context, t *tables.Table, updates []table.Update) error {
			_, err := catalog.Commit(ctx, t, "", updates)
			return err
		})
	}
	derive.RefreshMoved(ctx, folder.Main, moved)
	return folder.Main, nil
}

// Close releases the catalog's database and the connections to buckets.
func (c *Catalog) Close() error { return c.ws.Close() }

// Verify implements [backend.Verifier].
func (c *Catalog) Verify(
	ctx context.Context, id backend.CollectionID, opts backend.VerifyOptions,
) (backend.VerifyResult, error) {
	return verify.Collection(ctx, c.ws.Main, id, opts)
}

// CollectGarbage implements [backend.Collector].
func (c *Catalog) CollectGarbage(ctx context.Context, opts backend.CollectOptions) (backend.CollectResult, error) {
	return garbage.Collect(ctx, c.ws, opts)
}
