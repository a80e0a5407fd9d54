package app

import (
	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
)

func withdrawCommand() *command {
	return &command{
		name: "withdraw", args: "COLLECTION VERSION", summary: "Mark an older version as not to be used",
		details: "Ranges skip it, and pull, outdated and STAC give the reason. It can still be read by its number.\n" +
			"To withdraw the current version, roll back.",
		example: `portolan withdraw parks 1.1.0 -m "The areas are in square feet"`,
		flags:   []cli.Flag{reasonFlag()},
		run:     runWithdraw,
	}
}

func runWithdraw(s *session) (result, error) {
	reason, err := s.reason()
	if err != nil {
		return result{}, err
	}
	curator, err := opened[backend.Curator](s)
	if err != nil {
		return result{}, err
	}
	id := collectionOf(s.args[0])
	v, err := curator.Withdraw(s.ctx, id, s.args[1], reason)
	return marked(id, v, "Withdrew %s %s.", err)
}

func holdCommand() *command {
	return &command{
		name: "hold", args: "COLLECTION VERSION", summary: "Keep a version from being pruned",
		example: "portolan hold parks 1.12.0",
		flags:   []cli.Flag{boolFlag("release", "end the hold")},
		run:     runHold,
	}
}

func runHold(s *session) (result, error) {
	curator, err := opened[backend.Curator](s)
	if err != nil {
		return result{}, err
	}
	id, held := collectionOf(s.args[0]), !s.flags.Bool("release")
	v, err := curator.Hold(s.ctx, id, s.args[1], held)
	if held {
		return marked(id, v, "%s %s is held, and will not be pruned.", err)
	}
	return marked(id, v, "%s %s is not held.", err)
}

// marked returns the result of marking a version. said is a format for its collection and its number.
func marked(id backend.CollectionID, v backend.Version, said string, err error) (result, error) {
	if !stands(err) {
		return result{}, err
	}
	data := collectionVersion{id, newVersionObject(v)}
	return result{data, func(p *output.Printer) { p.Linef(said, id, v.Number) }}, err
}
