package app

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/backends/flat"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/config"
	"portolan/internal/graph/nessiewire"
	"portolan/internal/repo"
	"portolan/internal/repo/migrate"
)

func migrateCommand() *command {
	return &command{
		name: "migrate", summary: "Give the catalog branches, or import those of a Nessie server",
		details: "Every version is kept, no data is copied, and the remote stays as it is. Engines then read the\n" +
			"tables through 'serve' or their metadata files, and no longer through .portolan/iceberg.db.\n" +
			"With --from it then imports the server's branches, tags and history, and can be run again for what is new.\n" +
			"A token for the server goes in PORTOLAN_TOKEN.",
		example: "portolan migrate\nportolan migrate --from http://nessie.example.org:19120/api/v2",
		flags:   []cli.Flag{stringFlag("from", "import the Nessie server at `URL`"), dryRunFlag()},
		run:     runMigrate,
	}
}

type migrateData struct {
	Backend     string                 `json:"backend"`
	Collections []backend.CollectionID `json:"collections"`
	DryRun      bool                   `json:"dry_run"`
}

func runMigrate(s *session) (result, error) {
	if err := s.loadCatalog(); err != nil {
		return result{}, err
	}
	from, dryRun := s.config.Get(config.Backend), s.flags.Bool("dry-run")
	if from != flat.Name && from != repo.Name {
		return result{}, fault.Errorf(backend.ErrUnsupported,
			"only the iceberg backend can be migrated, and this catalog has %q; clone its remote with --backend nessie", from)
	}
	if s.flags.IsSet("from") {
		return s.importServer(from)
	}
	ids, err := migrate.Run(s.ctx, s.config, s.options())
	if err != nil {
		return result{}, err
	}
	s.warnIfOverridden(config.Backend)
	return result{migrateData{repo.Name, orEmpty(ids), dryRun}, func(p *output.Printer) {
		if from == repo.Name && len(ids) == 0 {
			p.Linef("The catalog already has the nessie backend.")
			return
		}
		p.Linef("%s %s to the nessie backend, on the branch %s.",
			tense(dryRun, "Moved", "Would move"), words.Count(len(ids), "collection"), backend.DefaultBranch)
	}}, nil
}

// importServer reaches the server first, so that a wrong address leaves the catalog's backend as it is.
func (s *session) importServer(backendName string) (result, error) {
	server, err := nessiewire.Connect(s.ctx, s.flags.String("from"), os.Getenv("PORTOLAN_TOKEN"))
	if err != nil {
		return result{}, err
	}
	if _, err := server.Refs(s.ctx); err != nil {
		return result{}, err
	}
	opts := s.options()
	var ids []backend.CollectionID
	if backendName != repo.Name {
		ids, err = migrate.Run(s.ctx, s.config, opts)
		s.warnIfOverridden(config.Backend)
	}
	if err != nil {
		return result{}, err
	}
	if opts.DryRun && len(ids) > 0 {
		s.printer.Warn("the collections would be the first commit of main, so the server's main would have to be merged")
	}
	done, err := migrate.From(s.ctx, s.config, opts, server)
	if err != nil && len(done.Refs) == 0 {
		return result{}, err
	}
	done.Refs = orEmpty(done.Refs)
	data := struct {
		migrateData
		migrate.Imported
	}{migrateData{repo.Name, orEmpty(ids), opts.DryRun}, done}
	return result{data, func(p *output.Printer) {
		if backendName != repo.Name {
			p.Linef("%s the catalog to the nessie backend.", tense(opts.DryRun, "Moved", "Would move"))
		}
		printImported(p, done, server.Address(), opts.DryRun)
	}}, err
}

func printImported(p *output.Printer, done migrate.Imported, server string, dryRun bool) {
	unchanged := 0
	for _, ref := range done.Refs {
		name := strings.ToLower(string(ref.Type)) + " " + ref.Name
		switch ref.Outcome {
		case migrate.Created:
			p.Linef("%s the %s.", tense(dryRun, "Made", "Would make"), name)
		case migrate.Moved:
			p.Linef("%s the %s.", tense(dryRun, "Moved", "Would move"), name)
		case migrate.Left:
			p.Linef("%s the %s: %s.", tense(dryRun, "Left", "Would leave"), name, ref.Reason)
		default:
			unchanged++
		}
	}
	if unchanged == len(done.Refs) && done.Commits == 0 {
		p.Linef("%s has nothing new.", server)
		return
	}
	p.Linef("%s %s from %s.", tense(dryRun, "Imported", "Would import"), words.Count(done.Commits, "commit"), server)
}
