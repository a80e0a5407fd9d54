package app

import (
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/internal/config"
	"portolan/internal/format/columns"
	"portolan/internal/review/dataset"
	"portolan/internal/review/export"
)

// This file has the flags that several commands take, each with the method that reads it.

func boolFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, Aliases: aliases, DisableDefaultText: true}
}

func stringFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Aliases: aliases}
}

// listFlag is a flag that may be repeated.
func listFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, Aliases: aliases}
}

// ifSet returns what read gives for a flag, or nil if the line does not have the flag.
func ifSet[T any](s *session, name string, read func(string) T) *T {
	if !s.flags.IsSet(name) {
		return nil
	}
	return new(read(name))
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

func dryRunFlag() cli.Flag { return boolFlag("dry-run", "say what would happen, and change nothing") }

func skipGatesFlag() cli.Flag {
	return boolFlag("skip-gates", "do not run the gates; the version records that")
}

func forceFlag() cli.Flag {
	return boolFlag("force", "pass every guard but overwrite, purged and source; prefer --allow")
}

func allowFlag() cli.Flag {
	return listFlag("allow", "go ahead past `GUARD`, as a refusal names it; several take commas")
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

// behaviorFlag is the flag of the commands that publish an export.
func behaviorFlag() cli.Flag {
	return stringFlag("behavior", "at a feature that a colleague changed too, `DO`: force takes your side, drop theirs")
}

// behavior returns what --behavior says to do at a conflict.
func (s *session) behavior() (backend.Behavior, error) {
	behavior := backend.Behavior(strings.ToUpper(s.flags.String("behavior")))
	if !slices.Contains([]backend.Behavior{"", backend.Normal, backend.Force, backend.Drop}, behavior) {
		return "", s.usagef("--behavior must be normal, force or drop")
	}
	return behavior, nil
}

func reasonFlag() cli.Flag { return stringFlag("message", "tell consumers why, in `TEXT`", "m") }

// reason returns the reason of a command that must have one.
func (s *session) reason() (string, error) {
	reason := s.flags.String("message")
	if strings.TrimSpace(reason) == "" {
		return "", s.usagef("consumers are shown a reason; give one with -m")
	}
	return reason, nil
}

func asFlag() cli.Flag {
	return stringFlag("as", "write the rows as one file in `FORMAT`: gpkg, geojson, csv or parquet")
}

// format returns what --as names, or "".
func (s *session) format() (string, error) {
	if !s.flags.IsSet("as") {
		return "", nil
	}
	format := strings.ToLower(s.flags.String("as"))
	if err := export.CheckFormat(format); err != nil {
		return "", s.usagef("%v", err)
	}
	return format, nil
}

// olderThan returns the age that --older-than gives, or nil.
func (s *session) olderThan() (*time.Duration, error) {
	if !s.flags.IsSet("older-than") {
		return nil, nil
	}
	text := s.flags.String("older-than")
	age, ok := config.ParseAge(text)
	if !ok {
		return nil, s.usagef("--older-than is %q; write an age such as 36h, 90d, 8w or 1y", text)
	}
	return &age, nil
}

// key returns the columns that --key names. It splits each value at its commas, unless one of the
// sides has a column of that very name.
func (s *session) key(sides ...dataset.Set) (key []string) {
	for _, value := range s.flags.StringSlice("key") {
		if slices.ContainsFunc(sides, func(side dataset.Set) bool { return columns.Find(side.Fields, value) != nil }) {
			key = append(key, value)
			continue
		}
		for name := range strings.SplitSeq(value, ",") {
			name = strings.TrimSpace(name)
			if name != "" {
				key = append(key, name)
			}
		}
	}
	return key
}
