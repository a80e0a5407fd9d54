package app

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
)

func verifyCommand() *command {
	return &command{
		name: "verify", args: "[COLLECTION]", summary: "Check every kept version's files, and that STAC agrees",
		details: "It reads all the data, and names each problem with the versions that it affects. It exits with 1\n" +
			"if there is one.",
		example: "portolan verify --repair\nportolan verify parks --remote",
		flags: []cli.Flag{
			boolFlag("remote", "check the remote's copy instead"),
			boolFlag("repair", "write derived files again, and replace damaged ones from the other copy"),
		},
		run: runVerify,
	}
}

type problem struct {
	Collection backend.CollectionID `json:"collection"`
	backend.Problem
}

func runVerify(s *session) (result, error) {
	opts := backend.VerifyOptions{Remote: s.flags.Bool("remote"), Repair: s.flags.Bool("repair")}
	verifier, err := opened[backend.Verifier](s)
	if err != nil {
		return result{}, err
	}
	ids, err := s.toVerify(opts.Remote)
	if err != nil {
		return result{}, err
	}
	data := struct {
		Checked  int       `json:"checked"`
		Problems []problem `json:"problems"`
		Repaired []problem `json:"repaired"`
	}{Problems: []problem{}, Repaired: []problem{}}
	stopped := s.verifyEach(ids, opts, func(ctx context.Context, id backend.CollectionID) error {
		r, failure := verifier.Verify(ctx, id, opts)
		err = errors.Join(err, failure)
		data.Checked += r.Checked
		for _, p := range r.Problems {
			data.Problems = append(data.Problems, problem{id, p})
		}
		for _, p := range r.Repaired {
			data.Repaired = append(data.Repaired, problem{id, p})
		}
		return ctx.Err()
	})
	if err == nil {
		err = stopped
	}
	if len(data.Problems) > 0 {
		next := "--repair mends what it can"
		if opts.Repair {
			next = "restore what is left from a backup, or prune those versions"
		}
		err = errors.Join(err, fault.Errorf(backend.ErrDamaged,
			"found %s; %s", words.Count(len(data.Problems), "problem"), next))
	}
	return result{data, func(p *output.Printer) {
		for _, found := range data.Repaired {
			p.Linef("Repaired %s.", found.File)
		}
		for _, found := range data.Problems {
			p.Linef("%s: %s (affects %s %s)",
				found.File, found.Message, found.Collection, cmp.Or(strings.Join(found.Versions, ", "), "as a whole"))
		}
		if err == nil {
			p.Linef("Checked %s of %s, and found no problem.",
				words.Count(data.Checked, "file"), words.Count(len(ids), "collection"))
		}
	}}, err
}

func (s *session) toVerify(remote bool) ([]backend.CollectionID, error) {
	switch {
	case len(s.args) > 0:
		return []backend.CollectionID{collectionOf(s.args[0])}, nil
	case remote || s.workspace == nil:
		return s.shared()
	}
	return s.workspace.Everywhere(s.ctx)
}
