package app

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
)

func syncCommand() *command {
	return &command{
		name: "sync", args: "[COLLECTION]", summary: "Repair the remote, or catch up with it",
		details: "It uploads what the remote lacks and deletes what was pruned. If only the remote has moved on,\n" +
			"it takes in the remote's versions. If both have, it changes nothing without --rebase or --force.",
		example: "portolan sync --dry-run",
		flags: []cli.Flag{
			boolFlag("rebase", "renumber the versions that never reached the remote, to follow the remote's"),
			stringFlag("behavior", "where both sides changed one thing, `DO`: normal fails, force takes this catalog's, "+
				"drop the remote's"),
			allowFlag(),
			skipGatesFlag(),
			boolFlag("force", "delete the versions that only the remote has; their numbers stay used"),
			dryRunFlag(),
		},
		run: runSync,
	}
}

type renumbered struct {
	Collection backend.CollectionID `json:"collection"`
	backend.Renumbering
}

func runSync(s *session) (result, error) {
	opts := backend.SyncOptions{
		Force: s.flags.Bool("force"), DryRun: s.flags.Bool("dry-run"), Rebase: s.flags.Bool("rebase"),
		SkipGates: s.flags.Bool("skip-gates"),
	}
	if opts.Force && opts.Rebase {
		return result{}, s.usagef("--force discards the remote's versions, and --rebase keeps them; choose one")
	}
	var err error
	opts.Behavior, err = s.behavior()
	if err != nil {
		return result{}, err
	}
	opts.Allow, err = s.allowed()
	if err != nil {
		return result{}, err
	}
	data := struct {
		Uploaded   int                    `json:"uploaded"`
		Deleted    int                    `json:"deleted"`
		Downloaded int                    `json:"downloaded"`
		CaughtUp   []backend.CollectionID `json:"caught_up"`
		Renumbered []renumbered           `json:"renumbered,omitempty"`
		DryRun     bool                   `json:"dry_run"`
	}{CaughtUp: []backend.CollectionID{}, DryRun: opts.DryRun}
	planned := map[backend.CollectionID]backend.SyncResult{}
	err = s.eachCollection(func(ctx context.Context, id backend.CollectionID) error {
		syncer, err := ability[backend.Syncer](s)
		if err != nil {
			return err
		}
		opts.Renumbered = new([]backend.Renumbering)
		r, err := syncer.Sync(ctx, id, opts)
		before, repeated := planned[id]
		if opts.DryRun { // A second visit plans again what the first did.
			planned[id] = r
		}
		data.Uploaded += r.Uploaded - before.Uploaded
		data.Deleted += r.Deleted - before.Deleted
		data.Downloaded += r.Downloaded - before.Downloaded
		if repeated {
			return err
		}
		for _, change := range *opts.Renumbered {
			data.Renumbered = append(data.Renumbered, renumbered{id, change})
		}
		if r.CaughtUp && !slices.Contains(data.CaughtUp, id) {
			data.CaughtUp = append(data.CaughtUp, id)
		}
		return err
	})
	return result{data, func(p *output.Printer) {
		for _, id := range data.CaughtUp {
			p.Linef("%s the remote's history of %s.", tense(opts.DryRun, "Took in", "Would take in"), id)
		}
		for _, r := range data.Renumbered {
			p.Linef("%s %s %s as %s.", tense(opts.DryRun, "Renumbered", "Would renumber"), r.Collection, r.From, r.To)
		}
		switch {
		case data.Uploaded+data.Deleted+data.Downloaded > 0:
			p.Linef("%s: %s uploaded, %d deleted, %d downloaded.", tense(opts.DryRun, "Synced", "Would sync"),
				words.Count(data.Uploaded, "file"), data.Deleted, data.Downloaded)
		case err == nil && len(data.CaughtUp) == 0:
			p.Linef("The remote is in step.")
		}
	}}, err
}

func pushCommand() *command {
	return &command{
		name: "push", args: "[ARGUMENT]...", summary: "Explain why there is nothing to push",
		details: "Publishing uploads by itself. 'portolan sync' finishes an upload that failed.",
		example: "portolan sync",
		run: func(s *session) (result, error) {
			if err := s.open(); err != nil {
				return result{}, err
			}
			if s.backend.SupportsPush() { // for such a backend, a sync is a push
				s.args = nil
				return runSync(s)
			}
			return result{}, fault.Errorf(backend.ErrUnsupported, "%s", s.backend.PushBlockedMessage())
		},
	}
}
