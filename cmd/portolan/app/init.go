package app

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/remote/target"
	"portolan/internal/site"
	"portolan/internal/site/about"
)

func initCommand() *command {
	return &command{
		name: "init", args: "[DIR]", summary: "Make a folder a catalog",
		details: "In a folder that already is one, it changes only the values that are given.\n" +
			"With --team it starts a team, joins the one that is there, or moves this catalog's history to an empty address.",
		example: `portolan init city-data --title "City data" --license CC-BY-4.0 ` +
			`--provider "City GIS office" --contact gis@example.org`,
		flags: []cli.Flag{
			stringFlag("backend", "keep versions with the backend `NAME` (default: iceberg); nessie has branches"),
			stringFlag("team", "share branches and settings through the private folder or bucket at `ADDRESS`; "+
				"a relative path starts at the catalog"),
			stringFlag("title", "the catalog's `TITLE`"),
			stringFlag("license", "the data's licence, as an `SPDX` identifier"),
			stringFlag("provider", "the `NAME` of the organisation that makes and hosts the data"),
			stringFlag("contact", "how to reach it: `EMAIL` or URL"),
			stringFlag("remote", "upload every change to the folder or bucket at `URL`, which is tested first; "+
				"a relative path starts at the catalog"),
		},
		run: runInit,
	}
}

type initData struct {
	Path    string `json:"path"`
	Backend string `json:"backend"`
	Team    string `json:"team,omitempty"`
}

func runInit(s *session) (result, error) {
	dir := cmp.Or(s.flags.Args().First(), s.flags.String("catalog"), ".")
	start := about.Start{
		Title: s.flags.String("title"), License: s.flags.String("license"),
		Provider: s.flags.String("provider"), Contact: s.flags.String("contact"),
	}
	if err := start.Check(); err != nil {
		return result{}, err
	}
	remote := strings.TrimSpace(s.flags.String("remote"))
	if err := config.Check(config.Remote, remote); err != nil {
		return result{}, err
	}
	if err := s.loadConfig(dir, map[string]string{config.Remote: remote}); err != nil {
		return result{}, err
	}
	if s.flags.IsSet("team") || s.config.TeamAddress() != "" {
		return s.initMember(remote, start)
	}
	name, err := s.backendToInit()
	if err != nil {
		return result{}, err
	}
	root := s.config.Root
	existed := config.Exists(root)
	if err := s.makeCatalog(name, remote, start); err != nil {
		return result{}, err
	}
	data := initData{Path: root, Backend: name}
	return result{data, func(p *output.Printer) {
		if existed {
			p.Linef("%s is already a catalog (backend: %s). "+
				"Any values given are saved, and reach each collection at its next publish.", root, name)
			return
		}
		p.Linef("Made a catalog in %s (backend: %s). Next, in that folder:\n  portolan publish COLLECTION FILE", root, name)
	}}, nil
}

// backendToInit returns the backend that is asked for, unless the catalog already has another.
func (s *session) backendToInit() (string, error) {
	chosen := s.config.Lookup(config.Backend)
	name := cmp.Or(s.flags.String("backend"), chosen.Value)
	if err := config.Check(config.Backend, name); err != nil {
		return "", err
	}
	if chosen.Source == "config" && name != chosen.Value {
		return "", fault.Errorf(backend.ErrConflict, "%s is already a catalog, with the backend %q; "+
			"choose another folder, or to go from iceberg to nessie run 'portolan migrate' there", s.config.Root, chosen.Value)
	}
	return name, nil
}

// makeCatalog writes none of the catalog's files until the remote has been tested.
func (s *session) makeCatalog(backendName, remote string, start about.Start) error {
	if remote != "" {
		if err := s.probeRemote(); err != nil {
			return err
		}
	}
	if err := s.writeGiven(backendName, remote, start); err != nil {
		return err
	}
	return site.Local(s.config.Root, s.printer.Warn).WriteRoot(s.ctx)
}

// writeGiven writes the values that are on the command line.
func (s *session) writeGiven(backendName, remote string, start about.Start) error {
	if err := start.Write(s.config.Root); err != nil {
		return err
	}
	if err := s.config.Ensure(backendName); err != nil || remote == "" {
		return err
	}
	return s.config.Set(config.Remote, remote)
}

func (s *session) probeRemote() error {
	opener := &store.Opener{Properties: s.config.S3()}
	defer opener.Close()
	remote, err := target.Open(s.ctx, s.config, opener, s.options())
	if err != nil {
		return err
	}
	return remote.Probe(s.ctx)
}
