package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
)

func purgeCommand() *command {
	return &command{
		name: "purge", args: "COLLECTION [VERSION]...",
		summary: "Delete versions or features that must not exist, here and on the remote",
		details: "Their data goes from every ref, with all that was derived from it and any copies in the collection's\n" +
			"folder. Versions that share their files must be named too. It cannot be undone.\n" +
			"With --feature, the arguments after the collection are more keys.",
		example: `portolan purge parks 1.3.0 1.4.0 --asset owners.csv -m "Held personal data" --dry-run` + "\n" +
			`portolan purge parcels --feature 40213 -m "Erasure request"`,
		flags: []cli.Flag{
			reasonFlag(), boolFlag("all", "purge every version"),
			listFlag("asset", "only the asset `NAME` must go; other files stay where other versions share them"),
			listFlag("feature", "take the feature with `KEY` out of every version, which all stay"),
			yesFlag(), dryRunFlag(),
		},
		run: runPurge,
	}
}

type purgeData struct {
	Collection   backend.CollectionID `json:"collection"`
	Purged       []string             `json:"purged"`
	SharedWith   []string             `json:"shared_with"`
	Current      *string              `json:"current_version"`
	WorkingFiles []string             `json:"working_files"`
	DryRun       bool                 `json:"dry_run"`
}

func runPurge(s *session) (result, error) {
	opts := backend.PurgeOptions{
		Versions: s.args[1:], All: s.flags.Bool("all"), Reason: s.flags.String("message"),
		Assets: s.flags.StringSlice("asset"),
	}
	if s.flags.IsSet("feature") {
		opts.Features, opts.Versions = slices.Concat(s.flags.StringSlice("feature"), opts.Versions), nil
	}
	if err := opts.Validate(); err != nil {
		return result{}, s.usagef("%v", err)
	}
	curator, err := opened[backend.Curator](s)
	if err != nil {
		return result{}, err
	}
	id := collectionOf(s.args[0])
	if len(opts.Features) > 0 {
		return purgeFeatures(s, curator, id, opts)
	}
	return purgeVersions(s, curator, id, opts)
}

func purgeVersions(s *session, curator backend.Curator, id backend.CollectionID, opts backend.PurgeOptions,
) (result, error) {
	purge := func(dryRun bool) (purgeData, error) {
		opts.DryRun = dryRun
		r, err := curator.Purge(s.ctx, id, opts)
		if !stands(err) {
			r.Purged = nil
		}
		return purgeData{
			id, orEmpty(r.Purged), orEmpty(r.SharedWith), orNull(r.Current), orEmpty(r.WorkingFiles), dryRun,
		}, err
	}
	data, err := purge(s.flags.Bool("dry-run") || !s.flags.Bool("yes"))
	if err == nil && data.DryRun && !s.flags.Bool("dry-run") {
		if err := confirmPurge(s, data); err != nil {
			return result{}, err
		}
		data, err = purge(false)
	}
	switch {
	case len(data.SharedWith) > 0 && s.flags.Bool("dry-run"): // To see them is what a dry run is for.
		return result{data, func(p *output.Printer) { p.Linef("%v", err) }}, nil
	case len(data.SharedWith) > 0:
		return result{data: data}, err
	case !stands(err):
		return result{}, err
	}
	return result{data, func(p *output.Printer) { p.Linef("%s", data) }}, err
}

func (d purgeData) String() string {
	text := fmt.Sprintf("%s %s %s", tense(d.DryRun, "Purged", "Would purge"), d.Collection, strings.Join(d.Purged, ", "))
	if len(d.WorkingFiles) > 0 {
		text += ", and the working copies " + words.Few(d.WorkingFiles)
	}
	return fmt.Sprintf("%s, leaving %s as the current version.", text, *cmp.Or(d.Current, new("none")))
}

func confirmPurge(s *session, plan fmt.Stringer) error {
	if s.canAsk() && s.confirm(plan.String()+" Go on?") {
		return nil
	}
	return fault.Errorf(backend.ErrInvalid,
		"nothing was purged, because it cannot be undone and was not confirmed; see it with --dry-run, and add --yes")
}

type redactionData struct {
	Collection backend.CollectionID `json:"collection"`
	Features   []string             `json:"features"`
	Versions   []string             `json:"versions"`
	Remaining  []string             `json:"must_also_purge"`
	DryRun     bool                 `json:"dry_run"`
}

func purgeFeatures(s *session, curator backend.Curator, id backend.CollectionID, opts backend.PurgeOptions,
) (result, error) {
	purge := func(dryRun bool) (redactionData, error) {
		opts.DryRun = dryRun
		r, err := curator.Purge(s.ctx, id, opts)
		return redactionData{id, opts.Features, orEmpty(r.Redacted), orEmpty(r.SharedWith), dryRun}, err
	}
	data, err := purge(s.flags.Bool("dry-run") || !s.flags.Bool("yes"))
	canGoOn := err == nil || (len(data.Remaining) > 0 && len(data.Versions) > 0)
	if canGoOn && data.DryRun && !s.flags.Bool("dry-run") {
		if err := confirmPurge(s, data); err != nil {
			return result{}, err
		}
		data, err = purge(false)
	}
	show := func(p *output.Printer) { p.Linef("%s", data) }
	switch {
	case len(data.Remaining) > 0 && s.flags.Bool("dry-run"): // To see them is what a dry run is for.
		s.printer.Warn(err.Error())
		return result{data, show}, nil
	case len(data.Remaining) == 0 && !stands(err):
		return result{}, err
	}
	return result{data, show}, err
}

func (d redactionData) String() string {
	return fmt.Sprintf("%s %s from %s of %s: %s.", tense(d.DryRun, "Purged", "Would purge"),
		words.Count(len(d.Features), "feature"), words.Count(len(d.Versions), "version"), d.Collection,
		cmp.Or(words.Few(d.Versions), "none"))
}
