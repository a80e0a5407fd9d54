package app

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/config"
)

func configCommand() *command {
	return &command{
		name: "config", args: "get|set|unset|list|sync", summary: "Read and change the catalog's settings",
		details: "A setting comes from the environment, as PORTOLAN_<KEY>, then from .env in the catalog, and then\n" +
			"from .portolan/config.yaml. A relative path in remote starts at the catalog.\n" +
			"These come from that file alone, and 'config list' shows them once they are set:\n" +
			"  gates.RULE, collections.NAME.gates.RULE\n" +
			"  downloads, collections.NAME.downloads: any of gpkg, geojson, csv, parquet and pmtiles, or none\n" +
			"  collections.NAME.key, collections.NAME.missing\n" +
			"  collections.NAME.columns.COLUMN.PART: type, format, missing, description, unit or was",
		example: "portolan config list\nportolan config set gates.max_row_change 10%",
		subcommands: []*command{
			{
				name: "get", args: "KEY", summary: "Print a setting",
				example: "portolan config get backend", run: runConfigGet,
			},
			{
				name: "set", args: "KEY VALUE", summary: "Write a setting to .portolan/config.yaml",
				example: "portolan config set remote s3://city-data/catalog", run: runConfigSet,
			},
			{
				name: "unset", args: "KEY", summary: "Remove a setting from .portolan/config.yaml",
				example: "portolan config unset remote", run: runConfigSet,
			},
			{
				name: "list", summary: "Print every setting and where it comes from",
				example: "portolan config list", run: runConfigList,
			},
			{
				name: "sync", summary: "Exchange the shared settings with the team, as every command does",
				example: "portolan config sync --behavior drop", run: runConfigSync,
				flags: []cli.Flag{
					stringFlag("behavior", "where a colleague changed the same value, `DO`: force keeps yours, drop takes theirs"),
				},
			},
		},
	}
}

func runConfigGet(s *session) (result, error) {
	if err := s.loadCatalog(); err != nil {
		return result{}, err
	}
	s.askTeam(config.IsShared(s.args[0]))
	value, err := s.setting(s.args[0])
	if err != nil {
		return result{}, err
	}
	return result{value, func(p *output.Printer) { p.Linef("%s", value.Value) }}, nil
}

func (s *session) setting(key string) (config.Value, error) {
	value, isGate, err := s.config.GateSetting(key)
	if isGate {
		return value, err
	}
	return s.config.Show(key), config.Check(key, "")
}

func runConfigSet(s *session) (result, error) {
	if err := s.loadCatalog(); err != nil {
		return result{}, err
	}
	key := s.args[0]
	written := s.flags.Args().Get(1) // It is empty for "config unset".
	s.askTeam(config.IsShared(key))
	if err := s.config.Set(key, written); err != nil {
		return result{}, err
	}
	if s.member != nil {
		if err := s.member.Settle(s.ctx, backend.Normal); err != nil {
			return result{}, fmt.Errorf("%s is set in this catalog, but %w", key, err)
		}
	}
	value, err := s.setting(key)
	if err != nil {
		// The value is written, and the mistake is elsewhere in the file.
		value = config.Value{Key: key, Value: written, Source: "config"}
		s.printer.Warn(err.Error())
	}
	s.warnIfOverridden(key)
	return result{value, func(p *output.Printer) {
		if value.Value == "" {
			p.Linef("%s is not set.", key)
		} else {
			p.Linef("%s = %s", key, value.Value)
		}
	}}, nil
}

func (s *session) warnIfOverridden(key string) {
	source := s.config.Lookup(key).Source
	if source == "environment" || source == ".env" {
		s.printer.Warn(fmt.Sprintf("%s is also set in the %s, which wins over the config file", key, source))
	}
}

func runConfigList(s *session) (result, error) {
	if err := s.loadCatalog(); err != nil {
		return result{}, err
	}
	s.askTeam(true)
	data := struct {
		Settings map[string]config.Value `json:"settings"`
	}{map[string]config.Value{}}
	var values []config.Value
	for _, key := range s.config.Keys() {
		values = append(values, s.config.Show(key))
	}
	declared, err := s.config.GateSettings()
	if err != nil {
		return result{}, err
	}
	t := output.NewTable("KEY", "VALUE", "FROM")
	for _, value := range append(values, declared...) {
		data.Settings[value.Key] = value
		t.Add(output.Plain, value.Key, value.Value, value.Source)
	}
	return result{data, func(p *output.Printer) { p.Table(t) }}, nil
}
