// Package iceberg keeps each collection as an Apache Iceberg table, and each
// version as a snapshot of it. Importing it registers the backend "iceberg".
//
// The backend is also a [backend.Browser], a [backend.AssetOpener], a [backend.Releaser], a
// [backend.Curator], a [backend.TermsCorrector], a [backend.Syncer], a [backend.Cloner], a
// [backend.Verifier] and a [backend.Collector].
package iceberg

import (
	"context"

	_ "github.com/jackc/pgx/v5/stdlib" // It registers the driver for PostgreSQL.

	"portolan/backend"
	"portolan/internal/backends/flat"
	_ "portolan/internal/catalog/hive"   // It registers the client of Hive.
	_ "portolan/internal/catalog/hosted" // It registers the clients of REST and Glue.
	_ "portolan/internal/catalog/nessie" // It registers the client of Nessie.
	"portolan/internal/config"
	_ "portolan/internal/remote/store/clouds" // It registers the clients of S3, GCS and Azure.
)

func init() { backend.Register(flat.Name, open) }

func open(ctx context.Context, opts backend.Options) (backend.VersioningBackend, error) {
	settings, err := config.Load(opts.Dir, opts.Settings)
	if err != nil {
		return nil, err
	}
	ws, err := flat.Open(ctx, settings, opts)
	if err != nil {
		return nil, err
	}
	return flat.New(ws), nil
}
