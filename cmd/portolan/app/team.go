package app

import (
	"cmp"
	"fmt"
	"strings"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/collection/setup"
	"portolan/internal/repo"
	"portolan/internal/repo/team"
)

// This file has what the commands do differently for a member of a team.

// initMember is init for a catalog that is in a team, or is to be.
func (s *session) initMember(given setup.Given) (result, error) {
	address, asked := strings.TrimSpace(s.flags.String("team")), s.flags.String("backend")
	if s.flags.IsSet("team") && address == "" {
		return result{}, s.usagef("--team is empty")
	}
	if asked != "" && asked != repo.Name {
		return result{}, s.usagef("a team has the backend %s; leave out --backend", repo.Name)
	}
	entry, at, err := team.Init(s.ctx, s.config, cmp.Or(address, s.config.TeamAddress()), given, s.options())
	if err != nil {
		return result{}, err
	}
	data := initData{Path: s.config.Root, Backend: repo.Name, Team: at}
	return result{data, func(p *output.Printer) {
		p.Linef("%s %s the team at %s.", data.Path, entryWords[entry], data.Team)
	}}, nil
}

var entryWords = map[team.Entry]string{
	team.Started: "has started", team.Joined: "has joined", team.Moved: "has moved its history to",
	team.Remained: "is a member of",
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
