package app

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/collection/browse"
	"portolan/internal/remote/pull"
	"portolan/internal/remote/reconcile"
	"portolan/internal/remote/store"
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
	s.remote = &browse.Remote{Store: remote}
	s.backend, s.workspace, err = flat.Browse(s.remote, puller.Opener, s.scratch, s.options())
	return err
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
