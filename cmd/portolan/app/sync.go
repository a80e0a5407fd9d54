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

type syncData struct {
	Uploaded   int                    `json:"uploaded"`
	Deleted    int                    `json:"deleted"`
	Downloaded int                    `json:"downloaded"`
	CaughtUp   []backend.CollectionID `json:"caught_up"`
	Renumbered []renumbered           `json:"renumbered,omitempty"`
	DryRun     bool                   `json:"dry_run"`

	planned map[backend.CollectionID]backend.SyncResult // It has what a dry run has counted of each collection.
}

func runSync(s *session) (result, error) {
	opts, err := s.syncOptions()
	if err != nil {
		return result{}, err
	}
	data := &syncData{
		CaughtUp: []backend.CollectionID{}, DryRun: opts.DryRun, planned: map[backend.CollectionID]backend.SyncResult{},
	}
	err = s.eachCollection(func(ctx context.Context, id backend.CollectionID) error {
		syncer, err := ability[backend.Syncer](s)
		if err != nil {
			return err
		}
		opts.Renumbered = new([]backend.Renumbering)
		r, err := syncer.Sync(ctx, id, opts)
		data.add(id, r, *opts.Renumbered)
		return err
	})
	return result{data, func(p *output.Printer) {
		data.print(p)
		if err == nil && data.files()+len(data.CaughtUp) == 0 {
			p.Linef("The remote is in step.")
		}
	}}, err
}

func (s *session) syncOptions() (opts backend.SyncOptions, err error) {
	opts = backend.SyncOptions{
		Force: s.flags.Bool("force"), DryRun: s.flags.Bool("dry-run"), Rebase: s.flags.Bool("rebase"),
		SkipGates: s.flags.Bool("skip-gates"),
	}
	if opts.Force && opts.Rebase {
		return opts, s.usagef("--force discards the remote's versions, and --rebase keeps them; choose one")
	}
	opts.Behavior, err = s.behavior()
	if err != nil {
		return opts, err
	}
	opts.Allow, err = s.allowed()
	return opts, err
}

// add counts one visit to a collection. In a dry run, a second visit plans again what the first did.
func (d *syncData) add(id backend.CollectionID, r backend.SyncResult, changes []backend.Renumbering) {
	before, repeated := d.planned[id]
	if d.DryRun {
		d.planned[id] = r
	}
	d.Uploaded += r.Uploaded - before.Uploaded
	d.Deleted += r.Deleted - before.Deleted
	d.Downloaded += r.Downloaded - before.Downloaded
	if repeated {
		return
	}
	for _, change := range changes {
		d.Renumbered = append(d.Renumbered, renumbered{id, change})
	}
	if r.CaughtUp && !slices.Contains(d.CaughtUp, id) {
		d.CaughtUp = append(d.CaughtUp, id)
	}
}

func (d *syncData) files() int { return d.Uploaded + d.Deleted + d.Downloaded }

func (d *syncData) print(p *output.Printer) {
	for _, id := range d.CaughtUp {
		p.Linef("%s the remote's history of %s.", tense(d.DryRun, "Took in", "Would take in"), id)
	}
	for _, r := range d.Renumbered {
		p.Linef("%s %s %s as %s.", tense(d.DryRun, "Renumbered", "Would renumber"), r.Collection, r.From, r.To)
	}
	if d.files() > 0 {
		p.Linef("%s: %s uploaded, %d deleted, %d downloaded.", tense(d.DryRun, "Synced", "Would sync"),
			words.Count(d.Uploaded, "file"), d.Deleted, d.Downloaded)
	}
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
			if s.backend.SupportsPush() { // For such a backend, a sync is a push.
				s.args = nil
				return runSync(s)
			}
			return result{}, fault.Errorf(backend.ErrUnsupported, "%s", s.backend.PushBlockedMessage())
		},
	}
}
