package app

import (
	"cmp"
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

	// Every built-in backend has a workspace. Only the nessie backend has the other two.
	workspace *workspace.Workspace
	repo      *repo.Repo
	member    *team.Member

	// With --from, a remote takes the catalog's place, and a temporary folder that of its folder.
	remote  *browse.Remote
	scratch string
}

// loadCatalog loads the settings of the catalog that the command works on, which must exist.
func (s *session) loadCatalog() error { return s.findCatalog(s.flags.String("catalog"), false) }

// findCatalog loads the settings of the catalog in dir, or of the nearest one if dir is empty.
// If mayBeNew, dir need not hold one yet.
func (s *session) findCatalog(dir string, mayBeNew bool) error {
	switch {
	case dir == "":
		return s.findNearestCatalog()
	case config.IsCollection(dir):
		return fault.Errorf(backend.ErrInvalid,
			"%s is a collection's folder; give --catalog the folder of the catalog above it", dir)
	case !mayBeNew && !config.Exists(dir):
		return fault.Errorf(backend.ErrNotFound,
			"there is no catalog in %s; check the path, or run 'portolan init %s'", dir, dir)
	}
	return s.loadConfig(dir, nil)
}

func (s *session) findNearestCatalog() error {
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	dir, found := config.Find(here)
	if !found {
		return fault.Errorf(backend.ErrNotFound,
			"there is no catalog in %s or above it; run 'portolan init', or name one with --catalog DIR", here)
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

// refInUse returns the ref that --ref names, or else the one that was switched to.
func (s *session) refInUse() string {
	return cmp.Or(s.ref, s.config.Get(config.Ref), backend.DefaultBranch)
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

// namedOrAll returns the collection that the first argument names, or else all of them.
func (s *session) namedOrAll() ([]backend.CollectionID, error) {
	if len(s.args) > 0 {
		return []backend.CollectionID{collectionOf(s.args[0])}, nil
	}
	return s.collections()
}

// collectionOf reads a collection's name, less the slash that a shell adds when it
// completes the folder's.
func collectionOf(arg string) backend.CollectionID {
	return backend.CollectionID(strings.TrimSuffix(arg, "/"))
}

// namedVersion opens the catalog and returns the version that the first argument names,
// as COLLECTION or COLLECTION@VERSION.
func (s *session) namedVersion() (id backend.CollectionID, r backend.Release, err error) {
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
	if err != nil {
		return id, r, err
	}
	r, err = browser.Release(s.ctx, id, number)
	return id, r, err
}
