package app

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/collection/setup"
	"portolan/internal/config"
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
	given := setup.Given{
		About: about.Start{
			Title: s.flags.String("title"), License: s.flags.String("license"),
			Provider: s.flags.String("provider"), Contact: s.flags.String("contact"),
		},
		Remote: strings.TrimSpace(s.flags.String("remote")),
	}
	if err := given.Check(); err != nil {
		return result{}, err
	}
	if err := s.loadConfig(dir, map[string]string{config.Remote: given.Remote}); err != nil {
		return result{}, err
	}
	if s.flags.IsSet("team") || s.config.TeamAddress() != "" {
		return s.initMember(given)
	}
	name, err := s.backendToInit()
	if err != nil {
		return result{}, err
	}
	root := s.config.Root
	existed := config.Exists(root)
	if err := setup.Init(s.ctx, s.config, name, given, s.printer.Warn); err != nil {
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
