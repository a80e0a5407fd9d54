package app

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/config"
	"portolan/internal/remote/store"
)

func cloneCommand() *command {
	return &command{
		name: "clone", args: "URL [DIR]", summary: "Make a writable catalog from a remote, with its whole history",
		details: "DIR must be new or empty; by default it is named after the remote. Hooks are never copied.",
		example: "portolan clone s3://city-data/catalog city-data",
		flags: []cli.Flag{
			stringFlag("backend", "keep versions with the backend `NAME` (default: iceberg)"),
			boolFlag("metadata-only", "leave the data on the remote until a command needs it"),
			&cli.StringSliceFlag{Name: "set", Usage: "give the clone a setting, as `KEY=VALUE`, such as a team catalog's"},
		},
		run: runClone,
	}
}

func runClone(s *session) (_ result, err error) {
	address, err := store.ParseAddress(s.args[0], "")
	if err != nil {
		return result{}, err
	}
	if err := s.onDefault(); err != nil {
		return result{}, err
	}
	if err := config.Check(config.Backend, s.flags.String("backend")); err != nil {
		return result{}, err
	}
	plain, _, _ := strings.Cut(filepath.ToSlash(address.String()), "?")
	dir := cmp.Or(s.flags.Args().Get(1), s.flags.String("catalog"), path.Base(plain))
	entries, err := os.ReadDir(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	if !isNew && (err != nil || len(entries) > 0) {
		return result{}, fault.Errorf(backend.ErrConflict, "%s exists and is not an empty folder; name a new one", dir)
	}
	settings, err := parseSettings(s.flags.StringSlice("set"))
	if err != nil {
		return result{}, err
	}
	overrides := map[string]string{config.Backend: s.flags.String("backend")}
	maps.Copy(overrides, settings)
	if s.flags.Bool("metadata-only") {
		overrides[config.FetchFrom] = address.String()
	}
	if err := s.loadConfig(dir, overrides); err != nil {
		return result{}, err
	}
	ids, err := s.clone(settings)
	if err != nil {
		s.close()
		return result{}, errors.Join(err, undoClone(s.config.Root, isNew))
	}
	lacks := []string{"hooks", "credentials", "branches"}
	s.printer.Warn("a remote never has " + strings.Join(lacks, ", ") + "; set those up again if you need them")
	data := struct {
		Path        string                 `json:"path"`
		Collections []backend.CollectionID `json:"collections"`
		NotRestored []string               `json:"not_restored"`
	}{s.config.Root, orEmpty(ids), lacks}
	return result{data, func(p *output.Printer) {
		p.Linef("Cloned %s into %s. To get working files, run there:\n  portolan restore COLLECTION",
			words.Count(len(ids), "collection"), data.Path)
	}}, nil
}

func parseSettings(pairs []string) (map[string]string, error) {
	settings := map[string]string{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fault.Errorf(backend.ErrInvalid, "--set takes KEY=VALUE, such as iceberg.type=hive")
		}
		if err := config.Check(key, value); err != nil {
			return nil, err
		}
		settings[key] = value
	}
	return settings, nil
}

// clone fills the new catalog, and then writes the settings that it was given to its config file.
func (s *session) clone(settings map[string]string) ([]backend.CollectionID, error) {
	if err := s.openBackend(); err != nil {
		return nil, err
	}
	cloner, err := ability[backend.Cloner](s)
	if err != nil {
		return nil, err
	}
	ids, err := cloner.Clone(s.ctx, s.args[0])
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if err := s.config.Set(key, settings[key]); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// undoClone empties a folder that was empty before, so that no half catalog is left.
func undoClone(dir string, wasNew bool) (err error) {
	if wasNew {
		return os.RemoveAll(dir)
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}
