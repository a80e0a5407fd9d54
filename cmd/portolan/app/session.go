package app

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/collection/browse"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/repo"
	"portolan/internal/repo/team"
)

// session is one run of the command line.
type session struct {
	ctx     context.Context
	stdin   io.Reader
	printer *output.Printer

	name  string // of the command, such as "version list"
	json  bool
	flags *cli.Context
	args  []string

	config  *config.Config
	ref     string // overrides the setting, unless it is empty
	backend backend.VersioningBackend
	result  result

	workspace *workspace.Workspace // nil unless the backend is built in
	repo      *repo.Repo           // nil unless it is the nessie backend
	member    *team.Member         // the same

	remote  *browse.Remote // nil unless --from names one, in place of the catalog
	scratch string         // a temporary folder that then stands in for the catalog's
}

// findCatalog loads the settings of the catalog that --catalog names, or else of
// the nearest one. If mayBeNew, the named folder need not hold one yet.
func (s *session) findCatalog(dir string, mayBeNew bool) (err error) {
	if dir == "" {
		here, err := os.Getwd()
		if err != nil {
			return err
		}
		var found bool
		dir, found = config.Find(here)
		if !found {
			return fault.Errorf(backend.ErrNotFound,
				"there is no catalog in %s or above it; run 'portolan init', or name one with --catalog DIR", here)
		}
	} else if config.IsCollection(dir) {
		return fault.Errorf(backend.ErrInvalid,
			"%s is a collection's folder; give --catalog the folder of the catalog above it", dir)
	} else if !mayBeNew && !config.Exists(dir) {
		return fault.Errorf(backend.ErrNotFound,
			"there is no catalog in %s; check the path, or run 'portolan init %s'", dir, dir)
	}
	return s.loadConfig(dir, nil)
}

func (s *session) loadConfig(dir string, overrides map[string]string) (err error) {
	s.config, err = config.Load(dir, overrides)
	if err != nil {
		return err
	}
	for _, note := range s.config.Misspellings() {
		s.printer.Warn(note)
	}
	return s.config.ExportCredentials()
}

func (s *session) options() backend.Options {
	dryRun := s.flags == nil || s.flags.Bool("dry-run") // completion has no flags, and changes nothing
	return backend.Options{
		Dir: s.config.Root, Settings: s.overrides(), DryRun: dryRun, Warn: s.printer.Warn, Progress: s.printer.Progress,
	}
}

func (s *session) overrides() map[string]string {
	overrides := map[string]string{}
	if s.ref != "" {
		overrides[config.Ref] = s.ref
	}
	if s.config != nil && s.config.Lookup(config.FetchFrom).Source == "flag" {
		overrides[config.FetchFrom] = s.config.Get(config.FetchFrom)
	}
	return overrides
}

// onDefault is for the commands that concern the remote, which has only the default branch.
func (s *session) onDefault() error {
	if s.ref != "" && s.ref != backend.DefaultBranch {
		return fault.Errorf(backend.ErrUnsupported,
			"a remote has only the branch %s, so '%s' cannot work at %.80q; merge that first, or leave out --ref",
			backend.DefaultBranch, s.name, s.ref)
	}
	if s.config != nil && s.config.Get(config.Ref) != "" {
		s.ref = backend.DefaultBranch
	}
	return nil
}

// collections returns the catalog's collections, or none if the backend cannot list them.
func (s *session) collections() ([]backend.CollectionID, error) {
	if browser, ok := s.backend.(backend.Browser); ok {
		return browser.Collections(s.ctx)
	}
	return nil, nil
}

// collectionOf reads a collection's name, less the slash that a shell adds when it
// completes the folder's.
func collectionOf(arg string) backend.CollectionID {
	return backend.CollectionID(strings.TrimSuffix(arg, "/"))
}

// release opens the catalog and returns the version that the first argument names,
// as COLLECTION or COLLECTION@VERSION.
func (s *session) release() (id backend.CollectionID, r backend.Release, err error) {
	name, number, pinned := strings.Cut(s.args[0], "@")
	id = collectionOf(name)
	if pinned && number == "" {
		return id, r, s.usagef("%q has no version after the @", s.args[0])
	}
	if err := s.openToRead(); err != nil {
		return id, r, err
	}
	if !pinned {
		r, err = s.backend.CurrentVersion(s.ctx, id)
		return id, r, err
	}
	browser, err := ability[backend.Browser](s)
	if err == nil {
		r, err = browser.Release(s.ctx, id, number)
	}
	return id, r, err
}
