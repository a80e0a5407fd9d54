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
	var done []publication
	var err error
	if batch, able := s.backend.(backend.BatchPublisher); able {
		done, err = s.publishTogether(batch, changes)
		if !stands(err) && len(done) == 0 {
			return result{}, err
		}
	} else {
		done, err = s.publishSeparately(changes)
	}
	data := struct {
		Collections []publication `json:"collections"`
	}{orEmpty(done)}
	return result{data, func(p *output.Printer) {
		for _, one := range done {
			one.print(p)
		}
	}}, err
}

func (s *session) publishTogether(
	batch backend.BatchPublisher, changes map[backend.CollectionID]backend.PublishOptions,
) (done []publication, _ error) {
	results, err := batch.PublishAll(s.ctx, changes)
	for _, id := range slices.Sorted(maps.Keys(results)) {
		one, failure := s.published(id, results[id], changes[id].DryRun, nil)
		done = append(done, one)
		err = errors.Join(err, failure)
	}
	return done, err
}

func (s *session) publishSeparately(changes map[backend.CollectionID]backend.PublishOptions,
) (done []publication, failures error) {
	publish := func(ctx context.Context, id backend.CollectionID) error {
		one, err := s.publish(ctx, id, changes[id])
		if stands(err) {
			done = append(done, one)
		}
		failures = errors.Join(failures, err)
		return ctx.Err()
	}
	listing := s.changeEach(slices.Sorted(maps.Keys(changes)), publish, s.flags.Bool("dry-run"))
	if failures != nil { // The listing has then most likely failed for the same cause.
		return done, failures
	}
	return done, listing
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
