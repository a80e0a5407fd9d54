package app

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/collection/intake"
)

const allLayersFlag = "all-layers"

var notInCollectionName = regexp.MustCompile(`[^\p{L}\p{M}\p{Nd}_-]+`)

// publishLayers publishes each layer of the files in opts as a collection below parent.
func (s *session) publishLayers(parent backend.CollectionID, opts backend.PublishOptions) (result, error) {
	if len(s.args) < 2 || opts.Input.Layer != nil || opts.Input.Raw != nil || len(opts.Removed) > 0 {
		return result{}, s.usagef("--all-layers needs a file, and does not go with --layer, --raw or --remove")
	}
	changes, err := s.layerChanges(parent, opts)
	if err != nil {
		return result{}, err
	}
	if err := s.openBackend(); err != nil {
		return result{}, err
	}
	done, err := s.publishEach(changes)
	if err == nil && !opts.DryRun {
		err = s.warnOfOtherLayers(parent, slices.Collect(maps.Keys(changes)))
	}
	return done, err
}

// layerChanges returns the options that publish each layer of the files in opts, by its collection.
func (s *session) layerChanges(parent backend.CollectionID, opts backend.PublishOptions,
) (map[backend.CollectionID]backend.PublishOptions, error) {
	layers, err := intake.Layers(s.ctx, opts.Assets)
	if err != nil {
		return nil, err
	}
	changes, names := map[backend.CollectionID]backend.PublishOptions{}, layerNames{}
	for _, layer := range layers {
		id, err := names.take(parent, layer.Name)
		if err != nil {
			return nil, err
		}
		own := opts
		own.Input.Layer, own.Assets = &layer.Name, map[string]string{layer.Asset: opts.Assets[layer.Asset]}
		changes[id] = own
	}
	return changes, nil
}

// layerNames has the layers that have been given a collection, by its folded name.
type layerNames map[string]string

func (taken layerNames) take(parent backend.CollectionID, layer string) (backend.CollectionID, error) {
	name := collectionNameOf(layer)
	id := parent + "/" + backend.CollectionID(name)
	if err := id.Validate(); err != nil {
		return id, fmt.Errorf("the layer %q: %w", layer, err)
	}
	if other, found := taken[layout.Fold(name)]; found {
		return id, fault.Errorf(backend.ErrInvalid,
			"the layers %q and %q would both be %s; rename one, or publish each with --layer", other, layer, id)
	}
	taken[layout.Fold(name)] = layer
	return id, nil
}

// warnOfOtherLayers names the collections below parent for which there was no layer.
func (s *session) warnOfOtherLayers(parent backend.CollectionID, published []backend.CollectionID) error {
	known, err := s.collections()
	var others []string
	for _, id := range known {
		if strings.HasPrefix(string(id), string(parent)+"/") && !slices.Contains(published, id) {
			others = append(others, string(id))
		}
	}
	if others != nil {
		s.printer.Warn(fmt.Sprintf("left as they are, because no layer is named for them: %s; "+
			"'portolan retire' closes one that has gone", words.Few(others)))
	}
	return err
}

// collectionNameOf returns a layer's name with an underscore for whatever a collection's name cannot have.
func collectionNameOf(layer string) string {
	parts := slices.DeleteFunc(notInCollectionName.Split(layer, -1), func(part string) bool { return part == "" })
	return strings.TrimLeft(strings.Join(parts, "_"), "-")
}
