package app

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/collection/announce"
	"portolan/internal/site/catalogs"
)

func addCommand() *command {
	return &command{
		name: "add", args: "PATH...", summary: "Publish files that are in the catalog's folder",
		details: "A file's folder names its collection. Each collection that changes gets one new version.",
		example: "portolan add parks/parks.parquet\nportolan add .",
		flags:   slices.Concat(releaseFlags(), []cli.Flag{behaviorFlag()}, inputFlags()),
		run:     runAdd,
	}
}

func runAdd(s *session) (result, error) {
	opts, known, err := s.beginChanges()
	if err != nil {
		return result{}, err
	}
	groups, err := s.chooser().Group(s.args, known)
	if err != nil {
		return result{}, err
	}
	if len(groups) == 0 {
		return result{}, fault.Errorf(backend.ErrNotFound,
			"%s holds no files to add, other than hidden, generated or ignored ones; put data in a folder such as parks/",
			strings.Join(s.args, ", "))
	}
	changes := map[backend.CollectionID]backend.PublishOptions{}
	for id, assets := range groups {
		opts.Assets, opts.Found = assets, s.found(assets, s.args)
		changes[id] = opts
	}
	return s.publishEach(changes)
}

func (s *session) beginChanges() (opts backend.PublishOptions, known []backend.CollectionID, err error) {
	opts, err = s.publishOptions()
	if err != nil {
		return opts, nil, err
	}
	if err := s.open(); err != nil {
		return opts, nil, err
	}
	known, err = s.collections()
	return opts, known, err
}

// publishEach publishes to several collections, in one commit if the backend can.
// If it cannot, one that fails does not hold up the others, and the result lists
// those that went through.
func (s *session) publishEach(changes map[backend.CollectionID]backend.PublishOptions) (result, error) {
	data := struct {
		Collections []publication `json:"collections"`
	}{[]publication{}}
	ids := slices.Sorted(maps.Keys(changes))
	var err error
	if batch, able := s.backend.(backend.BatchPublisher); able {
		var results map[backend.CollectionID]backend.PublishResult
		results, err = batch.PublishAll(s.ctx, changes)
		if !stands(err) {
			return result{}, err
		}
		for _, id := range ids {
			if r, made := results[id]; made {
				data.Collections = append(data.Collections, newPublication(id, r, changes[id].DryRun))
			}
		}
		ids = nil
	}
	publish := func(ctx context.Context, id backend.CollectionID) error {
		done, failure := s.publish(ctx, id, changes[id])
		if stands(failure) {
			data.Collections = append(data.Collections, done)
		}
		err = errors.Join(err, failure)
		return ctx.Err()
	}
	listing := s.changeEach(ids, publish, len(ids) > 0 && changes[ids[0]].DryRun)
	if err == nil {
		err = listing
	}
	return result{data, func(p *output.Printer) {
		for _, done := range data.Collections {
			done.print(p)
		}
	}}, err
}

// changeEach calls change for each collection until it fails.
func (s *session) changeEach(ids []backend.CollectionID, change catalogs.Visit, dryRun bool) error {
	if s.workspace != nil && !dryRun {
		return announce.Each(s.ctx, s.workspace, ids, change)
	}
	for _, id := range ids {
		if err := change(s.ctx, id); err != nil {
			return err
		}
	}
	return nil
}
