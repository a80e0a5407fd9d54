package app

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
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
	for _, id := range ids {
		done, failure := s.publish(id, changes[id])
		if stands(failure) {
			data.Collections = append(data.Collections, done)
		}
		if err = errors.Join(err, failure); s.ctx.Err() != nil {
			break
		}
	}
	return result{data, func(p *output.Printer) {
		for _, done := range data.Collections {
			done.print(p)
		}
	}}, err
}
