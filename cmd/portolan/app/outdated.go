package app

import (
	"cmp"
	"errors"

	"github.com/urfave/cli/v2"

	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/remote/pull"
)

func outdatedCommand() *command {
	return &command{
		name: "outdated", summary: "List pulled collections that have newer, breaking or withdrawn versions",
		details: "It reads portolan.lock and each remote's list of versions, and changes nothing.",
		example: "portolan outdated --exit-code",
		flags: []cli.Flag{
			stringFlag("output", "read the lockfile in `DIR` (default: the working folder)", "o"),
			boolFlag("exit-code", "exit with 1 if any is outdated"),
		},
		run: runOutdated,
	}
}

var errOutdated = errors.New("outdated")

func runOutdated(s *session) (result, error) {
	puller, err := s.puller()
	if err != nil {
		return result{}, err
	}
	defer puller.Opener.Close()
	found, locked, err := puller.Outdated(s.ctx, cmp.Or(s.flags.String("output"), "."))
	if locked == 0 {
		return result{}, err
	}
	if err == nil && len(found) > 0 && s.flags.Bool("exit-code") {
		err = fault.Errorf(errOutdated, "outdated: %s of %d", words.Count(len(found), "collection"), locked)
	}
	data := struct {
		Collections []pull.Outdated `json:"collections"`
	}{found}
	return result{data, func(p *output.Printer) {
		t := output.NewTable("COLLECTION", "LOCKED", "WANTED", "LATEST", "WHY")
		for _, o := range found {
			t.Add(output.Plain, string(o.Collection), o.Locked, numberOrDash(o.Wanted), numberOrDash(o.Latest), o.Reason)
		}
		if len(found) > 0 {
			p.Table(t)
		} else if err == nil {
			p.Linef("Everything is up to date.")
		}
	}}, err
}

func numberOrDash(number *string) string { return *cmp.Or(number, new("-")) }
