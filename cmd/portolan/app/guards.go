package app

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/internal/config"
	"portolan/internal/workdir"
)

// allowFlag is the flag of every command that makes a version.
func allowFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "allow",
		Usage: "pass the guards `WHAT[,WHAT]`: overwrite, duplicate, break, withdrawn, purged, retired, " +
			"unreleased, diverged, unchanged, empty or source",
	}
}

func forceFlag() cli.Flag {
	return boolFlag("force", "pass every guard but overwrite, purged and source; prefer --allow")
}

// behaviorFlag is the flag of the commands that publish an export.
func behaviorFlag() cli.Flag {
	return stringFlag("behavior", "at a feature that a colleague changed too, `DO`: force takes your side, drop theirs")
}

func skipGatesFlag() cli.Flag {
	return boolFlag("skip-gates", "do not run the gates; the version records that")
}

// allowed returns the guards that --allow names.
func (s *session) allowed() (guards []backend.Guard, err error) {
	for _, value := range s.flags.StringSlice("allow") {
		for name := range strings.SplitSeq(value, ",") {
			guards = append(guards, backend.Guard(strings.ToLower(strings.TrimSpace(name))))
		}
	}
	if err := (backend.PublishOptions{Allow: guards}).Validate(); err != nil {
		return nil, s.usagef("--allow: %v", err)
	}
	return guards, nil
}

// behavior returns what --behavior says to do at a conflict.
func (s *session) behavior() (backend.Behavior, error) {
	behavior := backend.Behavior(strings.ToUpper(s.flags.String("behavior")))
	if !slices.Contains([]backend.Behavior{"", backend.Normal, backend.Force, backend.Drop}, behavior) {
		return "", s.usagef("--behavior must be normal, force or drop")
	}
	return behavior, nil
}

// chooser picks files from folders, and tells the user which it leaves out.
func (s *session) chooser() workdir.Chooser {
	return workdir.Chooser{Root: s.config.Root, Warn: s.printer.Warn}
}

// found returns the names of those assets whose files no argument names by itself.
func (s *session) found(assets map[string]string, args []string) (names []string) {
	named := map[string]bool{}
	for _, arg := range args {
		_, afterName, _ := strings.Cut(arg, "=")
		for _, path := range []string{arg, afterName, filepath.Join(s.config.Root, arg)} {
			if resolved, err := config.Resolve(path); err == nil {
				named[resolved] = true
			}
		}
	}
	for name, path := range assets {
		if resolved, err := config.Resolve(path); err == nil && !named[resolved] {
			names = append(names, name)
		}
	}
	return names
}
