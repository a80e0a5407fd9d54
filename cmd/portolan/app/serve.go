package app

import (
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/config"
	"portolan/internal/server"
	"portolan/internal/server/access"
	"portolan/internal/server/facade"
	"portolan/internal/server/nessieapi"
	"portolan/internal/server/restapi"
)

func serveCommand() *command {
	return &command{
		name: "serve", summary: "Serve the catalog to Spark, PyIceberg, DuckDB and Nessie clients",
		details: "It has the Iceberg REST API at /iceberg, Nessie's at /api/v2, and STAC at /. Other commands\n" +
			"work on the catalog meanwhile. It logs to stderr, and stops at Ctrl-C. It follows changes to the\n" +
			"file of tokens, and reads its certificate again at SIGHUP.",
		example: "portolan serve\n" +
			"portolan serve --listen :19120 --token-file tokens.txt --tls-cert cert.pem --tls-key key.pem",
		flags: []cli.Flag{
			&cli.StringFlag{
				Name: "listen", Usage: "listen on `HOST:PORT`; port 0 takes a free one", Value: server.DefaultAddress,
			},
			stringFlag("token-file",
				"let in only the tokens in `FILE`, whose lines are like 'read TOKEN' or 'write TOKEN name=etl refs=dev,etl/*'"),
			stringFlag("oidc-issuer", "also take tokens from the OIDC issuer at `URL`, under lines like 'read oidc groups=gis'"),
			stringFlag("oidc-audience", "those tokens must be meant for `AUDIENCE`"),
			stringFlag("oidc-name", "name their bearers by `CLAIM`, and not by a verified email or else the subject"),
			boolFlag("no-auth", "let anybody in, on an address that other machines can reach"),
			boolFlag("read-only", "refuse every change"),
			stringFlag("tls-cert", "serve HTTPS with the certificate in the PEM `FILE`"),
			stringFlag("tls-key", "and its key, in the PEM `FILE`"),
		},
		run: runServe,
	}
}

func runServe(s *session) (_ result, err error) {
	logging := &slog.HandlerOptions{}
	if s.printer.Quiet {
		logging.Level = slog.LevelWarn
	}
	opts := server.Options{
		Address: s.flags.String("listen"), Open: s.flags.Bool("no-auth"), ReadOnly: s.flags.Bool("read-only"),
		Cert: s.flags.String("tls-cert"), Key: s.flags.String("tls-key"),
		Log: slog.New(slog.NewJSONHandler(s.printer.Err, logging)),
	}
	switch {
	case s.ref != "" && s.ref != backend.DefaultBranch:
		return result{}, s.usagef("a server has every ref; clients choose one in its address, as in %s/NAME", restapi.Path)
	case opts.Open && s.flags.IsSet("token-file"):
		return result{}, s.usagef("--no-auth and --token-file cannot be given together")
	}
	// SIGHUP would end the process, so it is caught before anything takes time.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)
	opts.Reload = hangUps
	opts.Access, err = s.gate(opts.Log)
	if err != nil {
		return result{}, err
	}
	catalog, err := s.served(opts.Log)
	if err != nil {
		return result{}, err
	}
	listening, err := server.Listen(catalog, opts)
	if err != nil {
		return result{}, err
	}
	if os.Getenv("GOGC") == "" { // Most of a server's heap is its cache, which need not be doubled.
		defer debug.SetGCPercent(debug.SetGCPercent(50))
	}
	s.result = servingResult(listening.URL, catalog)
	s.report(nil) // It is printed now, so that a script can wait for it.
	return result{}, listening.Run(s.ctx)
}

// gate returns what lets clients in, or nil if the flags name nothing.
func (s *session) gate(log *slog.Logger) (*access.Gate, error) {
	opts := access.Options{
		File: s.flags.String("token-file"), Issuer: s.flags.String("oidc-issuer"),
		Audience: s.flags.String("oidc-audience"), NameClaim: s.flags.String("oidc-name"), Log: log,
	}
	hasOIDC := s.flags.IsSet("oidc-issuer") || s.flags.IsSet("oidc-audience") || s.flags.IsSet("oidc-name")
	switch {
	case hasOIDC && (opts.Issuer == "" || opts.Audience == "" || opts.File == ""):
		return nil, s.usagef("OIDC needs --oidc-issuer, --oidc-audience, and a --token-file whose lines say who may do what")
	case !s.flags.IsSet("token-file"):
		return nil, nil
	}
	return access.Open(s.ctx, opts)
}

func (s *session) served(log *slog.Logger) (_ *facade.Catalog, err error) {
	if err := s.loadCatalog(); err != nil {
		return nil, err
	}
	opts := s.options()
	opts.Warn, opts.Progress = func(message string) { log.Warn(message) }, nil
	if err := s.openWith(opts); err != nil {
		return nil, err
	}
	switch {
	case s.repo != nil:
		return facade.Branched(s.repo), nil
	case s.workspace != nil:
		return facade.Flat(s.workspace)
	}
	return nil, fault.Errorf(backend.ErrUnsupported, "the %q backend cannot be served", s.config.Get(config.Backend))
}

func servingResult(url string, catalog *facade.Catalog) result {
	data := struct {
		URL       string  `json:"url"`
		Iceberg   string  `json:"iceberg"`
		Nessie    *string `json:"nessie"`
		Warehouse string  `json:"warehouse"`
	}{url, url + restapi.Path, nil, catalog.Warehouse}
	t := output.NewTable()
	t.Add(output.Plain, "", "Iceberg REST", data.Iceberg)
	if catalog.Repo != nil {
		data.Nessie = new(url + nessieapi.Path)
		t.Add(output.Plain, "", "Nessie API", *data.Nessie)
	}
	t.Add(output.Plain, "", "warehouse", data.Warehouse)
	return result{data, func(p *output.Printer) {
		p.Linef("Serving at %s", url)
		p.Table(t)
	}}
}
