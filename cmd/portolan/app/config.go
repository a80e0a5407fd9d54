package app

import (
	"fmt"

	"portolan/internal/config"
	"portolan/internal/output"
)

func configCommand() *command {
	return &command{
		name: "config", args: "get|set|unset|list", summary: "Read and change the catalog's settings",
		details: "Settings come from the environment (PORTOLAN_<KEY>), then .env in the catalog, then .portolan/config.yaml.",
		example: "portolan config list",
		subcommands: []*command{
			{name: "get", args: "KEY", summary: "Print a setting", example: "portolan config get backend", run: runConfigGet},
			{name: "set", args: "KEY VALUE", summary: "Write a setting to .portolan/config.yaml", example: "portolan config set remote s3://city-data/catalog", run: runConfigSet},
			{name: "unset", args: "KEY", summary: "Remove a setting from .portolan/config.yaml", example: "portolan config unset remote", run: runConfigSet},
			{name: "list", summary: "Print every setting and where it comes from", example: "portolan config list", run: runConfigList},
		},
	}
}

func runConfigGet(s *session) (result, error) {
	if err := s.findCatalog(s.flags.String("catalog"), false); err != nil {
		return result{}, err
	}
	if err := config.Check(s.args[0], ""); err != nil {
		return result{}, err
	}
	value := s.config.Show(s.args[0])
	return result{value, func(p *output.Printer) { p.Linef("%s", value.Value) }}, nil
}

func runConfigSet(s *session) (_ result, err error) {
	if err := s.findCatalog(s.flags.String("catalog"), false); err != nil {
		return result{}, err
	}
	key, written := s.args[0], s.flags.Args().Get(1)
	if key == config.Remote {
		if written, err = remoteSetting(written); err != nil {
			return result{}, err
		}
	}
	if err := s.config.Set(key, written); err != nil {
		return result{}, err
	}
	value := s.config.Show(key)
	s.warnIfOverridden(key)
	return result{value, func(p *output.Printer) { p.Linef("%s = %s", key, value.Value) }}, nil
}

func (s *session) warnIfOverridden(key string) {
	if source := s.config.Lookup(key).Source; source == "environment" || source == ".env" {
		s.printer.Warn(fmt.Sprintf("%s is also set in the %s, which wins over the config file", key, source))
	}
}

func runConfigList(s *session) (result, error) {
	if err := s.findCatalog(s.flags.String("catalog"), false); err != nil {
		return result{}, err
	}
	data := struct {
		Settings map[string]config.Value `json:"settings"`
	}{map[string]config.Value{}}
	t := output.NewTable("KEY", "VALUE", "FROM")
	for _, key := range s.config.Keys() {
		value := s.config.Show(key)
		data.Settings[key] = value
		t.Add(output.Plain, value.Key, value.Value, value.Source)
	}
	return result{data, func(p *output.Printer) { p.Table(t) }}, nil
}
