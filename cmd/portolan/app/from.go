package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/base/fault"
	"portolan/internal/collection/browse"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/remote/pull"
	"portolan/internal/remote/reconcile"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
)

// This file lets the commands that only read work on a remote, with no catalog.

func fromFlag() cli.Flag { return stringFlag("from", "read the remote at `URL`, and not a catalog") }

// openToRead opens the remote that --from names, or else the catalog.
func (s *session) openToRead() error {
	if !s.flags.IsSet("from") {
		return s.open()
	}
	if strings.TrimSpace(s.flags.String("from")) == "" {
		// A script's unset variable must not mean the working folder.
		return s.usagef("--from is empty")
	}
	address, err := store.ParseAddress(s.flags.String("from"), "")
	if err != nil {
		return err
	}
	puller, err := s.puller()
	if err != nil {
		return err
	}
	remote, err := puller.Opener.Open(s.ctx, address)
	if err != nil {
		return err
	}
	// Nothing of a catalog that happens to be here may shape the answer, or be changed.
	s.scratch, err = os.MkdirTemp("", "portolan-")
	if err != nil {
		return err
	}
	settings, err := config.Load(s.scratch, nil)
	if err != nil {
		return err
	}
	folder := workspace.NewFolder(flat.Name, settings, s.options())
	folder.Sources = puller.Opener
	s.remote = &browse.Remote{Store: remote}
	folder.Main = folder.On(s.remote)
	s.workspace, s.backend = folder.Main, browsed{flat.New(folder.Main), remote}
	return nil
}

// openRows is openToRead for a command that reads a collection's rows. A remote also gives its key.
func (s *session) openRows(id backend.CollectionID) error {
	if err := s.openToRead(); err != nil {
		return err
	}
	if s.workspace == nil {
		return s.unable()
	}
	if s.remote == nil {
		return nil
	}
	_, err := s.remote.Load(s.ctx, id)
	if err != nil {
		return err
	}
	s.warnIfRetired(id)
	return reconcile.ImportGates(s.ctx, s.remote.Store, s.workspace.Config, id)
}

// warnIfRetired tells somebody who reads a remote what a pull would.
func (s *session) warnIfRetired(id backend.CollectionID) {
	if s.remote == nil {
		return
	}
	h, err := s.workspace.Load(s.ctx, id)
	if err == nil {
		s.warnOfRetirement(id, h.Marks.Retirement())
	}
}

func (s *session) warnOfRetirement(id backend.CollectionID, r *backend.Retirement) {
	if r != nil {
		s.printer.Warn(fmt.Sprintf("%s is %s", id, pull.Retirement(r)))
	}
}

// browsed is the backend on a remote. One that the Python tool wrote has no tables, so its
// versions.json must say what it can.
type browsed struct {
	*flat.Catalog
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
