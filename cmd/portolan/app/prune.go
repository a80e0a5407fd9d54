package app

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/words"
)

func pruneCommand() *command {
	return &command{
		name: "prune", args: "[COLLECTION]", summary: "Delete old versions and free their space",
		details: "It keeps the newest versions, and always the current one and those that are held.\n" +
			"With no collection it prunes each.\n" +
			"It cannot be undone, so on a terminal it shows its plan and asks first.",
		example: "portolan prune parks --keep 3 --dry-run",
		flags: []cli.Flag{
			&cli.IntFlag{
				Name: "keep", Aliases: []string{"k"}, Usage: "keep the `N` newest versions", Value: limits.KeptVersions,
			},
			stringFlag("older-than", "also keep versions younger than `AGE`, such as 36h, 90d, 8w or 1y"),
			yesFlag(),
			dryRunFlag(),
		},
		run: runPrune,
	}
}

type pruneData struct {
	Collection backend.CollectionID `json:"collection"`
	Pruned     []prunedVersion      `json:"pruned"`
	Kept       int                  `json:"kept"`
	DryRun     bool                 `json:"dry_run"`
	BytesFreed int64                `json:"bytes_freed"`

	remaining int // remaining is the true count, since "version prune" overwrites Kept.
}

type prunedVersion struct {
	Version string    `json:"version"`
	Created time.Time `json:"created"`
}

func runPrune(s *session) (result, error) {
	opts, err := s.pruneOptions()
	if err != nil {
		return result{}, err
	}
	if err := s.open(); err != nil {
		return result{}, err
	}
	if !opts.DryRun && s.shouldAsk() {
		if err := s.confirmPrune(opts); err != nil {
			return result{}, err
		}
	}
	each, err := s.pruneEach(opts)
	if len(s.args) > 0 {
		if len(each) == 0 {
			return result{}, err
		}
		return result{each[0], each[0].print}, err
	}
	data := struct {
		Collections []*pruneData `json:"collections"`
		DryRun      bool         `json:"dry_run"`
		BytesFreed  int64        `json:"bytes_freed"`
	}{Collections: orEmpty(each), DryRun: opts.DryRun}
	for _, done := range each {
		data.BytesFreed += done.BytesFreed
	}
	return result{data, func(p *output.Printer) {
		for _, done := range each {
			done.print(p)
		}
	}}, err
}

func (s *session) pruneOptions() (backend.PruneOptions, error) {
	opts := backend.PruneOptions{Keep: s.flags.Int("keep"), DryRun: s.flags.Bool("dry-run")}
	if opts.Keep < 1 {
		return opts, s.usagef("--keep must be at least 1")
	}
	age, err := s.olderThan()
	if age != nil {
		opts.OlderThan = *age
	}
	return opts, err
}

// confirmPrune shows what would be deleted, and returns nil if the user agrees to it.
func (s *session) confirmPrune(opts backend.PruneOptions) error {
	opts.DryRun = true
	plan, err := s.prunePlan(opts)
	if err != nil || len(plan) == 0 {
		return err
	}
	s.printer.EndProgress()
	screen := &output.Printer{Out: s.printer.Err}
	for _, planned := range plan {
		planned.print(screen)
	}
	if !s.confirm("This cannot be undone. Go on?") {
		return fault.Errorf(backend.ErrInvalid, "nothing was pruned, because it was not confirmed")
	}
	// Somebody may have published while the question was on the screen.
	now, err := s.prunePlan(opts)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(plan, now, (*pruneData).deletesSame) {
		return fault.Errorf(backend.ErrConflict, "nothing was pruned, because the versions have changed; run it again")
	}
	return nil
}

// prunePlan returns the results of a dry run for the collections that would lose a version.
func (s *session) prunePlan(dryRun backend.PruneOptions) ([]*pruneData, error) {
	each, err := s.pruneEach(dryRun)
	return slices.DeleteFunc(each, func(d *pruneData) bool { return len(d.Pruned) == 0 }), err
}

// pruneEach prunes the named collection, or else all. One that fails does not hold up the others.
func (s *session) pruneEach(opts backend.PruneOptions) ([]*pruneData, error) {
	ids, err := s.namedOrAll()
	if err != nil {
		return nil, err
	}
	var each []*pruneData
	var failures []error
	prune := func(ctx context.Context, id backend.CollectionID) error {
		r, err := s.backend.Prune(ctx, id, opts)
		if stands(err) {
			each = append(each, newPruneData(id, r, opts.DryRun))
		}
		// A table that has no version is not found. That is no failure unless it was named.
		if err != nil && (len(s.args) > 0 || !errors.Is(err, backend.ErrNotFound)) {
			failures = append(failures, err)
		}
		return ctx.Err()
	}
	err = s.changeEach(ids, prune, opts.DryRun)
	if failures != nil {
		err = errors.Join(failures...)
	}
	return each, err
}

func newPruneData(id backend.CollectionID, r backend.PruneResult, dryRun bool) *pruneData {
	data := &pruneData{id, []prunedVersion{}, r.Kept, dryRun, r.BytesFreed, r.Kept}
	for _, v := range r.Pruned {
		data.Pruned = append(data.Pruned, prunedVersion{v.Number, v.Created.UTC()})
	}
	return data
}

func (d *pruneData) numbers() []string {
	var numbers []string
	for _, v := range d.Pruned {
		numbers = append(numbers, v.Version)
	}
	return numbers
}

func (d *pruneData) deletesSame(other *pruneData) bool {
	return d.Collection == other.Collection && slices.Equal(d.numbers(), other.numbers())
}

func (d *pruneData) print(p *output.Printer) {
	if len(d.Pruned) == 0 {
		p.Linef("Nothing to prune: %s keeps its %s.", d.Collection, words.Count(d.remaining, "version"))
		return
	}
	p.Linef("%s %s of %s (%s), freeing %s and keeping %d.", tense(d.DryRun, "Pruned", "Would prune"),
		words.Count(len(d.Pruned), "version"), d.Collection, words.Few(d.numbers()),
		humanize.Bytes(uint64(d.BytesFreed)), d.remaining)
}
