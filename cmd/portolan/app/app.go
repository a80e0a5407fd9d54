// Package app is the portolan command line. A program that has registered its own
// backend calls [Run] to get every command for it.
package app

import (
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
)

// scripts/release sets these at link time.
var version, commit = "0.1.0-dev", ""

// Run runs a command line, given as in os.Args, and returns its exit code: 0 for
// success, 1 for failure and 2 for wrong usage. stdin may be nil.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	s := &session{ctx: ctx, stdin: stdin, printer: &output.Printer{Out: stdout, Err: stderr}}
	defer s.close()
	words := args[min(1, len(args)):]
	last := len(words) - 1
	if last >= 0 && words[last] == completeFlag {
		s.complete(words[:last])
		return 0
	}
	return s.report(s.runLine(words))
}

func (s *session) runLine(words []string) error {
	line, err := parseLine(words)
	s.name = line.name()
	s.json = line.wantsJSON()
	switch {
	case err != nil:
		return err
	case line.showVersion:
		s.name = "version"
		s.result = versionResult()
		return nil
	case len(line.path) == 0 && s.json:
		return s.usagef("name a command")
	}
	return s.cliApp().RunContext(s.ctx, line.arranged())
}

// task is a heading of the help, with the commands that are listed under it.
type task struct {
	heading  string
	commands []*command
}

func tasks() []task {
	return []task{
		{"Every day", []*command{
			publishCommand(), refreshCommand(), statusCommand(), diffCommand(), listCommand(), pullCommand(),
			syncCommand(),
		}},
		{"Set up a catalog", []*command{initCommand(), cloneCommand(), configCommand(), completionCommand()}},
		{"Work with files", []*command{addCommand(), rmCommand(), checkCommand(), restoreCommand()}},
		{"Look at what is published", []*command{
			infoCommand(), historyCommand(), stacCommand(), outdatedCommand(), driftCommand(),
		}},
		{"Take a release back", []*command{rollbackCommand(), withdrawCommand(), retireCommand(), purgeCommand()}},
		{"Look after storage", []*command{pruneCommand(), holdCommand(), gcCommand(), verifyCommand()}},
		{"Branch and merge", []*command{
			migrateCommand(), refCommand(backend.Branch), refCommand(backend.Tag), switchCommand(), logCommand(),
			mergeCommand(), cherryPickCommand(), revertCommand(), sqlCommand(),
		}},
		{"Let engines read and write", []*command{serveCommand(), releaseCommand()}},
		{"Use the Python tool's spellings", []*command{pushCommand(), versionCommand()}},
	}
}

func commands() []*command {
	var all []*command
	for _, t := range tasks() {
		all = append(all, t.commands...)
	}
	return all
}

// helpTemplate lays out "portolan --help". urfave/cli's own layout would sort the tasks by name.
const helpTemplate = `NAME:
   portolan - release geospatial datasets the way software is released

USAGE:
   portolan COMMAND [ARGUMENTS] [OPTIONS]

START WITH:
   portolan publish --catalog demo parks parks.parquet
   portolan list --catalog demo parks

COMMANDS:
{{.Description}}   Learn more:
     help, h      Explain a command, as 'portolan COMMAND --help' does

GLOBAL OPTIONS:{{range .VisibleFlags}}
   {{.}}{{end}}

'portolan --version' prints the program's version.
`

// taskList returns the part of the help that lists the commands.
func taskList() string {
	var list strings.Builder
	for _, t := range tasks() {
		fmt.Fprintf(&list, "   %s:\n", t.heading)
		for _, c := range t.commands {
			fmt.Fprintf(&list, "     %-12s %s\n", c.name, c.summary)
		}
		list.WriteString("\n")
	}
	return list.String()
}

func globalFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{
			Name:    "catalog",
			Usage:   "use the catalog in `DIR` (default: the nearest one upward)",
			EnvVars: []string{"PORTOLAN_CATALOG"},
		},
		stringFlag("ref", "work at `REF`: NAME, NAME@HASH, NAME~N or NAME*TIME (default: the one chosen with 'switch')"),
		boolFlag("json", "print the result as one JSON object"),
		stringFlag("format", "print the result as `FORMAT`: text or json"),
		boolFlag("quiet", "print no notes, progress or colour", "q"),
	}
}

func (s *session) cliApp() *cli.App {
	app := &cli.App{
		Name:                      "portolan",
		HelpName:                  "portolan",
		Description:               taskList(),
		CustomAppHelpTemplate:     helpTemplate,
		Flags:                     globalFlags(),
		Writer:                    s.printer.Out,
		ErrWriter:                 s.printer.Err,
		DisableSliceFlagSeparator: true, // Asset names may hold commas.
		OnUsageError:              s.usageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // The default would exit the process.
	}
	for _, c := range commands() {
		app.Commands = append(app.Commands, s.cliCommand(c, "portolan"))
	}
	return app
}

func versionResult() result {
	data := struct {
		Version string `json:"version"`
		Commit  string `json:"commit,omitempty"`
	}{version, commit}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				data.Commit = setting.Value
			}
		}
	}
	return result{data, func(p *output.Printer) {
		if data.Commit == "" {
			p.Linef("portolan version %s", version)
		} else {
			p.Linef("portolan version %s (commit %s)", version, data.Commit)
		}
		p.Linef("")
		for line := range strings.Lines(notices()) {
			p.Linef("%s", strings.TrimSuffix(line, "\n"))
		}
	}}
}
