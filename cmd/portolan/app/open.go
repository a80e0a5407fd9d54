package app

import (
	"os"

	"portolan/backend"
	_ "portolan/backend/iceberg"
	_ "portolan/backend/nessie"
	"portolan/internal/backends/branched"
	"portolan/internal/backends/flat"
	"portolan/internal/base/fault"
	"portolan/internal/config"
	"portolan/internal/repo"
	"portolan/internal/repo/team"
)

// openBackend opens the catalog whose settings are loaded.
func (s *session) openBackend() error { return s.openWith(s.options()) }

// openWith opens a built-in backend on the settings that the session has read, and keeps its
// parts for the commands that go past the public interfaces.
func (s *session) openWith(opts backend.Options) (err error) {
	name := s.config.Get(config.Backend)
	switch name {
	case flat.Name:
		s.workspace, err = flat.Open(s.ctx, s.config, opts)
		if err == nil {
			s.backend = flat.New(s.workspace)
		}
		return err
	case repo.Name:
		s.member, err = team.Open(s.ctx, s.config, opts)
		if err != nil {
			return err
		}
		s.repo = s.member.Repo
		catalog, ws, err := branched.New(s.repo, s.refInUse())
		if err != nil {
			return err
		}
		s.backend, s.workspace = catalog, ws
		return s.keepUpWithTeam()
	}
	s.backend, err = backend.Open(s.ctx, name, opts)
	if err == nil && s.ref != "" && s.ref != backend.DefaultBranch {
		_, err = ability[backend.Brancher](s)
	}
	return err
}

// open opens the catalog, which must exist.
func (s *session) open() error {
	if err := s.loadCatalog(); err != nil {
		return err
	}
	return s.openBackend()
}

func (s *session) close() {
	if s.backend != nil {
		_ = backend.Close(s.backend) // every change has been committed or has failed by now
	}
	s.backend, s.workspace = nil, nil
	s.repo, s.member, s.remote = nil, nil, nil
	if s.scratch != "" {
		_ = os.RemoveAll(s.scratch) // it is in the system's temporary folder
	}
}

// ability returns the backend as one of its optional interfaces.
func ability[T any](s *session) (T, error) {
	able, ok := s.backend.(T)
	if !ok {
		return able, s.unable()
	}
	return able, nil
}

// unable returns the error for a command that the backend cannot run.
func (s *session) unable() error {
	name := s.config.Get(config.Backend)
	if name == flat.Name {
		return fault.Errorf(backend.ErrUnsupported, "the iceberg backend has no branches, which '%s' needs; "+
			"'portolan migrate' gives the catalog branches, and copies no data", s.name)
	}
	return fault.Errorf(backend.ErrUnsupported, "the %q backend cannot do what this use of '%s' needs", name, s.name)
}

// opened opens the catalog, and returns its backend as one of the optional interfaces.
func opened[T any](s *session) (none T, err error) {
	if err := s.open(); err != nil {
		return none, err
	}
	return ability[T](s)
}

// openWorkspace opens the catalog, which must have a built-in backend.
func (s *session) openWorkspace() error {
	err := s.open()
	if err == nil && s.workspace == nil {
		return s.unable()
	}
	return err
}

// openRepo opens the catalog, which must have the nessie backend.
func (s *session) openRepo() (backend.Brancher, error) {
	brancher, err := opened[backend.Brancher](s)
	if err == nil && s.repo == nil {
		return nil, s.unable()
	}
	return brancher, err
}
