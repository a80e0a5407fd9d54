package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/backends/flat"
	"portolan/internal/base/fault"
	"portolan/internal/config"
	"portolan/internal/repo"
	"portolan/internal/repo/team"
	"portolan/internal/site"
	"portolan/internal/site/about"
)

// This file has what the commands do differently for a member of a team.

// initMember is init for a catalog that is in a team, or is to be.
func (s *session) initMember(remote string, start about.Start) (result, error) {
	entry, err := s.enterTeam(remote)
	if err != nil {
		return result{}, err
	}
	if err := s.loadConfig(s.config.Root, map[string]string{config.Backend: repo.Name}); err != nil {
		return result{}, err
	}
	// What a newcomer gives is there before the first exchange, and so yields to what the team has.
	steps := []func() error{func() error { return s.writeGiven(repo.Name, remote, start) }, s.openBackend}
	if entry == team.Moved || entry == team.Remained {
		slices.Reverse(steps)
	}
	steps = append(steps,
		func() error { return site.Local(s.config.Root, s.printer.Warn).WriteRoot(s.ctx) },
		func() error { return s.member.Settle(s.ctx, backend.Normal) },
		func() error { return s.member.Arrive(s.ctx) })
	for _, step := range steps {
		if err := step(); err != nil {
			return result{}, err
		}
	}
	data := initData{Path: s.config.Root, Backend: repo.Name, Team: s.config.TeamAddress()}
	return result{data, func(p *output.Printer) {
		p.Linef("%s %s the team at %s.", data.Path, map[team.Entry]string{
			team.Started: "has started", team.Joined: "has joined", team.Moved: "has moved its history to",
			team.Remained: "is a member of",
		}[entry], data.Team)
	}}, nil
}

// enterTeam writes nothing until the address and the remote have been checked.
func (s *session) enterTeam(remote string) (team.Entry, error) {
	address := strings.TrimSpace(s.flags.String("team"))
	asked, has := s.flags.String("backend"), s.config.Get(config.Backend)
	switch {
	case s.flags.IsSet("team") && address == "":
		return "", s.usagef("--team is empty")
	case asked != "" && asked != repo.Name:
		return "", s.usagef("a team has the backend %s; leave out --backend", repo.Name)
	case has != repo.Name && has != flat.Name:
		return "", fault.Errorf(backend.ErrUnsupported,
			"a catalog with the backend %q cannot move to a team; clone its remote, and move that clone", has)
	}
	candidate, err := team.Consider(s.config, cmp.Or(address, s.config.TeamAddress()), s.options())
	if err != nil {
		return "", err
	}
	if remote != "" {
		if err := s.probeRemote(); err != nil {
			return "", err
		}
	}
	return candidate.Enter(s.ctx)
}

// keepUpWithTeam follows the opening of a catalog with the nessie backend.
func (s *session) keepUpWithTeam() error {
	switch s.name {
	case "serve":
		s.member.Watch(s.ctx)
	case "sync": // It uploads the settings, so they must be settled.
		behavior, err := s.behavior()
		if err != nil {
			return err
		}
		return s.member.Settle(s.ctx, behavior)
	}
	return nil
}

// askTeam brings the settings up to date, if that is wanted and the catalog is in a team. They can be read
// and mended while the team is out of reach.
func (s *session) askTeam(wanted bool) {
	if !wanted || s.config.TeamAddress() == "" {
		return
	}
	if err := s.openBackend(); err != nil {
		s.printer.Warn(fmt.Sprintf("the settings are exchanged with the team once it can be reached: %v", err))
	}
}

func runConfigSync(s *session) (result, error) {
	behavior, err := s.behavior()
	if err != nil {
		return result{}, err
	}
	if err := s.open(); err != nil {
		return result{}, err
	}
	if s.member == nil || s.config.TeamAddress() == "" {
		return result{}, fault.Errorf(backend.ErrInvalid,
			"this catalog is in no team; 'portolan init --team ADDRESS' starts or joins one")
	}
	if err := s.member.Settle(s.ctx, behavior); err != nil {
		return result{}, err
	}
	data := struct {
		Team string `json:"team"`
	}{s.config.TeamAddress()}
	return result{data, func(p *output.Printer) { p.Linef("The settings are in step with the team's.") }}, nil
}
