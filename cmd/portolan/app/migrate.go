package app

import (
	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/backends/flat"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/config"
	"portolan/internal/repo"
	"portolan/internal/repo/migrate"
)

func migrateCommand() *command {
	return &command{
		name: "migrate", summary: "Move the catalog to the nessie backend, which has branches",
		details: "Every version is kept, no data is copied, and the remote stays as it is. Engines then read the\n" +
			"tables through 'serve' or their metadata files, and no longer through .portolan/iceberg.db.",
		example: "portolan migrate",
		flags:   []cli.Flag{dryRunFlag()},
		run:     runMigrate,
	}
}

func runMigrate(s *session) (result, error) {
	if err := s.findCatalog(s.flags.String("catalog"), false); err != nil {
		return result{}, err
	}
	from, dryRun := s.config.Get(config.Backend), s.flags.Bool("dry-run")
	if from != flat.Name && from != repo.Name {
		return result{}, fault.Errorf(backend.ErrUnsupported,
			"only the iceberg backend can be migrated, and this catalog has %q; clone its remote with --backend nessie", from)
	}
	ids, err := migrate.Run(s.ctx, s.config, s.options())
	if err != nil {
		return result{}, err
	}
	s.warnIfOverridden(config.Backend)
	data := struct {
		Backend     string                 `json:"backend"`
		Collections []backend.CollectionID `json:"collections"`
		DryRun      bool                   `json:"dry_run"`
	}{repo.Name, orEmpty(ids), dryRun}
	return result{data, func(p *output.Printer) {
		if from == repo.Name && len(ids) == 0 {
			p.Linef("The catalog already has the nessie backend.")
			return
		}
		p.Linef("%s %s to the nessie backend, on the branch %s.", tense(dryRun,
			"Moved", "Would move"), words.Count(len(ids), "collection"), backend.DefaultBranch)
	}}, nil
}
