// Package app is the portolan command line. A program that has registered its own
// backend calls [Run] to get every command for it.
package app

import (
	"context"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/geo/crs/registry"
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
	case line.wantsHelp():
		s.result = helpResult(line.command, line.name())
		return nil
	case slices.Contains(line.flags, "--catalog="):
		// A script's unset variable must not mean whichever catalog is nearest.
		return s.usagef("--catalog is empty")
	}
	// The line has found the command already, so urfave/cli has only its flags to read.
	reader := &cli.App{
		Name:                      "portolan",
		Flags:                     slices.Concat(line.command.flags, globalFlags()),
		Action:                    func(flags *cli.Context) error { return s.run(line.command, flags) },
		HideHelp:                  true,
		DisableSliceFlagSeparator: true, // Asset names may hold commas.
		OnUsageError:              s.usageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // The default would exit the process.
	}
	return reader.RunContext(s.ctx, slices.Concat([]string{"portolan"}, line.flags, []string{"--"}, line.args))
}

// task is a heading of the help, with the commands that are listed under it.
type task struct {
	heading  string
	commands []*command
}

func tasks() []task {
	return []task{
		{"Every day", []*command{
			publishCommand(), statusCommand(), diffCommand(), listCommand(), pullCommand(), syncCommand(),
		}},
		{"Set up a catalog", []*command{initCommand(), cloneCommand(), configCommand(), completionCommand()}},
		{"Work with files and sources", []*command{
			addCommand(), rmCommand(), refreshCommand(), checkCommand(), restoreCommand(),
		}},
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

// rootCommand returns the program itself, whose subcommands are the commands.
func rootCommand() *command {
	root := &command{}
	root.run = func(*session) (result, error) { return helpResult(root, ""), nil }
	for _, t := range tasks() {
		root.subcommands = append(root.subcommands, t.commands...)
	}
	return root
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
		// The terms of the EPSG data must reach everyone who receives a copy of the program.
		p.Linef("\n%s", strings.TrimSuffix(registry.Notice, "\n"))
	}}
}
