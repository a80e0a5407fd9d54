package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/collection/fetch"
	"portolan/internal/collection/intake"
	"portolan/internal/source"
)

// This file is publish with --all-layers.

const allLayersFlag = "all-layers"

// publishLayers publishes each layer of the files in opts as a collection below parent.
func (s *session) publishLayers(parent backend.CollectionID, opts backend.PublishOptions) (result, error) {
	if len(s.args) < 2 || opts.Input.Layer != nil || opts.Input.Raw != nil || len(opts.Removed) > 0 {
		return result{}, s.usagef("--all-layers needs a file, and does not go with --layer, --raw or --remove")
	}
	changes, err := intake.ByLayer(s.ctx, parent, opts)
	if err != nil {
		return result{}, err
	}
	if err := s.openBackend(); err != nil {
		return result{}, err
	}
	done, err := s.publishEach(changes)
	if err != nil {
		return done, err
	}
	return done, s.warnOfOtherLayers(parent, slices.Sorted(maps.Keys(changes)))
}

// publishLayersOf does the same for the layers of a source.
func (s *session) publishLayersOf(
	f *fetch.Fetcher, parent backend.CollectionID, opts backend.PublishOptions, from *source.Source,
) (result, error) {
	steps, err := f.Layers(s.ctx, parent, opts, from)
	if err != nil {
		return result{}, err
	}
	ids := slices.Sorted(maps.Keys(steps))
	done, err := s.publishInTurn(ids, func(ctx context.Context, id backend.CollectionID) (backend.PublishResult, error) {
		return steps[id](ctx)
	})
	return done, errors.Join(err, s.warnOfOtherLayers(parent, ids))
}

// warnOfOtherLayers names the collections below parent that are not among the published, which are sorted.
func (s *session) warnOfOtherLayers(parent backend.CollectionID, published []backend.CollectionID) error {
	if s.flags.Bool("dry-run") {
		return nil
	}
	known, err := s.collections()
	var others []string
	for _, id := range known {
		_, hasLayer := slices.BinarySearch(published, id)
		if !hasLayer && strings.HasPrefix(string(id), string(parent)+"/") {
			others = append(others, string(id))
		}
	}
	if others != nil {
		s.printer.Warn(fmt.Sprintf("left as they are, because no layer is named for them: %s; "+
			"'portolan retire' closes one that has gone", words.Few(others)))
	}
	return err
}
