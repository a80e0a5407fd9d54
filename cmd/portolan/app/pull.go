package app

import (
	"cmp"
	"errors"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/words"
	"portolan/internal/config"
	"portolan/internal/remote/pull"
	"portolan/internal/remote/store"
)

func pullCommand() *command {
	return &command{
		name: "pull", args: "[URL] [COLLECTION[@RANGE]]...",
		summary: "Download a version from a remote, checked by SHA-256",
		details: "It needs no catalog. It writes DIR/<collection>/ and records the choice in DIR/portolan.lock.\n" +
			"With no arguments it upgrades within the recorded ranges. A range skips withdrawn versions.",
		example: "portolan pull https://data.example.org/city 'parks@^1.2'\n" +
			"portolan pull https://data.example.org/city parks --bbox 5.1,52.0,5.2,52.1\n" +
			"portolan pull https://data.example.org/city parks@1.0.0 --as gpkg\n" +
			"portolan pull --locked",
		flags: []cli.Flag{
			listFlag("collection", "also pull `COLLECTION`", "c"),
			stringFlag("output", "write to `DIR` (default: the working folder)", "o"),
			stringFlag("bbox", "take only the features that meet `W,S,E,N`, in degrees"),
			asFlag(),
			boolFlag("locked", "take exactly the versions in portolan.lock"),
			boolFlag("force", "replace and remove files that have been edited"),
			dryRunFlag(),
		},
		run: runPull,
	}
}

type pulled struct {
	Collection    backend.CollectionID `json:"collection"`
	LocalVersion  *string              `json:"local_version"`
	RemoteVersion string               `json:"remote_version"`
	LatestVersion string               `json:"latest_version"`
	Withdrawn     bool                 `json:"withdrawn"`
	Downloaded    int                  `json:"files_downloaded"`
	Skipped       int                  `json:"files_skipped"`
	Removed       int                  `json:"files_removed"`
	Bytes         int64                `json:"bytes_downloaded"`
	UpToDate      bool                 `json:"up_to_date"`
	DryRun        bool                 `json:"dry_run"`
}

// puller returns a Puller with the catalog's settings. A consumer has no catalog, and needs none.
func (s *session) puller() (*pull.Puller, error) {
	if err := s.onDefault(); err != nil {
		return nil, err
	}
	err := s.findCatalog(s.flags.String("catalog"), true)
	if errors.Is(err, backend.ErrNotFound) {
		err = s.loadConfig(".", nil)
	}
	if err != nil {
		return nil, err
	}
	opener := &store.Opener{Properties: s.config.S3(), Anonymous: true}
	return &pull.Puller{Opener: opener, Warn: s.printer.Warn, Progress: s.printer.Progress}, nil
}

func runPull(s *session) (result, error) {
	puller, err := s.puller()
	if err != nil {
		return result{}, err
	}
	defer puller.Opener.Close()
	request := pull.Request{
		Dir: cmp.Or(s.flags.String("output"), "."), Args: s.args, Collections: s.flags.StringSlice("collection"),
		Locked: s.flags.Bool("locked"), DefaultRemote: s.config.Get(config.Remote), DefaultBase: s.config.Root,
	}
	if s.flags.IsSet("bbox") {
		request.BBox, err = pull.ParseBox(s.flags.String("bbox"))
		if err != nil {
			return result{}, s.usagef("%v", err)
		}
	}
	request.As, err = s.format()
	if err != nil {
		return result{}, err
	}
	targets, err := puller.Targets(s.ctx, request)
	if err != nil {
		return result{}, err
	}
	data := struct {
		Collections []pulled `json:"collections"`
	}{[]pulled{}}
	var failures []error
	into := puller.Into(request.Dir)
	for _, t := range targets {
		opts := backend.PullOptions{
			Range: t.Range, BBox: t.BBox, As: t.As, Locked: request.Locked,
			Force: s.flags.Bool("force"), DryRun: s.flags.Bool("dry-run"),
		}
		r, err := into.Pull(s.ctx, t.Remote, t.Collection, opts)
		switch {
		case errors.Is(err, pull.ErrNoFeatures) && !t.Named:
			s.printer.Warn(err.Error())
		case err != nil:
			failures = append(failures, err)
		default:
			data.Collections = append(data.Collections, pulled{
				t.Collection, orNull(r.LocalVersion), r.RemoteVersion, r.LatestVersion, r.Withdrawn,
				r.Downloaded, r.Skipped, r.Removed, r.BytesDownloaded, r.UpToDate, opts.DryRun,
			})
		}
	}
	failures = append(failures, into.Close()) // This writes what the lockfile still lacks.
	return result{data, func(p *output.Printer) {
		for _, c := range data.Collections {
			c.print(p)
		}
	}}, errors.Join(failures...)
}

func (c pulled) print(p *output.Printer) {
	if c.UpToDate {
		p.Linef("%s %s is up to date.", c.Collection, c.RemoteVersion)
		return
	}
	p.Linef("%s %s %s: %s downloaded, %d removed, %d already here.", tense(c.DryRun, "Pulled", "Would pull"),
		c.Collection, c.RemoteVersion, words.Count(c.Downloaded, "file"), c.Removed, c.Skipped)
}
