// Package setup makes a folder a catalog, with the values that init is given.
package setup

import (
	"context"

	"portolan/backend"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/remote/target"
	"portolan/internal/site"
	"portolan/internal/site/about"
)

// Given has the values that a user gives for a catalog. Those that are empty stay as they are.
type Given struct {
	About  about.Start
	Remote string
}

// Check refuses a value that is wrong whatever the catalog.
func (g Given) Check() error {
	if err := g.About.Check(); err != nil {
		return err
	}
	return config.Check(config.Remote, g.Remote)
}

// Probe tests the remote, if one is given. The settings must have been loaded with it.
func (g Given) Probe(ctx context.Context, settings *config.Config) error {
	if g.Remote == "" {
		return nil
	}
	opener := &store.Opener{Properties: settings.S3()}
	defer opener.Close()
	remote, err := target.Open(ctx, settings, opener, backend.Options{})
	if err != nil {
		return err
	}
	return remote.Probe(ctx)
}

// Write writes the values to the catalog's description and its config file.
func (g Given) Write(settings *config.Config, backendName string) error {
	if err := g.About.Write(settings.Root); err != nil {
		return err
	}
	if err := settings.Ensure(backendName); err != nil || g.Remote == "" {
		return err
	}
	return settings.Set(config.Remote, g.Remote)
}

// Init makes or changes a catalog that is in no team. It writes nothing until the remote has been tested.
func Init(ctx context.Context, settings *config.Config, backendName string, g Given, warn func(string)) error {
	if err := g.Probe(ctx, settings); err != nil {
		return err
	}
	if err := g.Write(settings, backendName); err != nil {
		return err
	}
	return site.Local(settings.Root, warn).WriteRoot(ctx)
}
