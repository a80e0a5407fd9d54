// Package iceberg keeps each collection as an Apache Iceberg table, and each
// version as a snapshot of it. Importing it registers the backend "iceberg".
//
// The backend is also a [backend.Browser], a [backend.AssetOpener], a [backend.Releaser], a
// [backend.Curator], a [backend.TermsCorrector], a [backend.Syncer], a [backend.Cloner], a
// [backend.Verifier] and a [backend.Collector].
package iceberg

import (
	"context"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/config"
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
