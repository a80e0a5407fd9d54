package app

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/naming"
	"portolan/internal/base/words"
)

// versionCommand has the Python tool's spellings, with its JSON fields.
func versionCommand() *command {
	rollback, prune := rollbackCommand(), pruneCommand()
	rollback.example, prune.example = "portolan version rollback parks 1.0.0", "portolan version prune parks --keep 3"
	prune.args, prune.run = "COLLECTION", runVersionPrune
	return &command{
		name: "version", args: "current|list|rollback|prune|bump",
		summary: "Work with versions, in the Python tool's spellings",
		details: "For the version of this program, run 'portolan --version'.",
		example: "portolan version current parks",
		subcommands: []*command{
			{
				name: "current", args: "COLLECTION", summary: "Show the current version",
				example: "portolan version current parks", run: runVersionCurrent,
			},
			{
				name: "list", args: "COLLECTION", summary: "List the versions", example: "portolan version list parks",
				run: listVersions,
			},
			rollback, prune,
			{
				name: "bump", args: "COLLECTION VERSION", summary: "Publish the collection's folder under a given number",
				example: `portolan version bump parks 2.0.0 --notes "Resurveyed" --breaking --yes`,
				flags: []cli.Flag{
					stringFlag("notes", "describe the version with `TEXT`", "m"),
					boolFlag("breaking", "declare a breaking change"),
					allowFlag(),
					forceFlag(),
					skipGatesFlag(),
					yesFlag(),
				},
				run: runVersionBump,
			},
		},
	}
}

func runVersionCurrent(s *session) (result, error) {
	id, r, err := s.namedVersion()
	if err != nil {
		return result{}, err
	}
	return result{collectionVersion{id, newVersionObject(r.Version)}, func(p *output.Printer) {
		p.Linef("%s %s, released %s UTC, with %s", id, r.Number, showTime(r.Created), words.Count(r.Rows, "row"))
	}}, nil
}

// runVersionPrune differs from prune in one field: the Python tool's kept repeats --keep.
func runVersionPrune(s *session) (result, error) {
	r, err := runPrune(s)
	if data, ok := r.data.(*pruneData); ok {
		data.Kept = s.flags.Int("keep")
	}
	return r, err
}

func runVersionBump(s *session) (_ result, err error) {
	id := collectionOf(s.args[0])
	opts := backend.PublishOptions{
		Version: s.args[1], Message: s.flags.String("notes"),
		Breaking: s.flags.Bool("breaking"), Force: s.flags.Bool("force"),
		SkipGates: s.flags.Bool("skip-gates"),
	}
	if _, err := naming.ParseNumber(opts.Version); err != nil {
		return result{}, err
	}
	if err := id.Validate(); err != nil {
		return result{}, err
	}
	if err := s.open(); err != nil {
		return result{}, err
	}
	opts.Assets, err = s.folderOf(id)
	if err != nil {
		return result{}, err
	}
	opts.Found = s.found(opts.Assets, nil)
	opts.Allow, err = s.allowed()
	if err != nil {
		return result{}, err
	}
	if s.shouldAsk() && !s.confirm(fmt.Sprintf("Publish the folder of %s as %s?", id, opts.Version)) {
		return result{}, errors.New("nothing was published")
	}
	done, err := s.publish(s.ctx, id, opts)
	if !stands(err) {
		return result{}, err
	}
	data := struct {
		publication
		Modified []string `json:"modified_files"`
		Deleted  []string `json:"deleted_files"`
	}{done, done.Changes, done.Removed}
	return result{data, done.print}, err
}
