package intake

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
)

// ByLayer returns the options that publish each layer of the files in opts, by its collection below parent.
func ByLayer(ctx context.Context, parent backend.CollectionID, opts backend.PublishOptions,
) (map[backend.CollectionID]backend.PublishOptions, error) {
	layers, err := Layers(ctx, opts.Assets)
	if err != nil {
		return nil, err
	}
	changes := map[backend.CollectionID]backend.PublishOptions{}
	names := LayerNames{}
	for _, layer := range layers {
		id, err := names.Take(parent, layer.Name)
		if err != nil {
			return nil, err
		}
		own := opts
		own.Input.Layer = &layer.Name
		own.Assets = map[string]string{layer.Asset: opts.Assets[layer.Asset]}
		changes[id] = own
	}
	return changes, nil
}

// LayerNames has the layers that have been given a collection, by its folded name.
type LayerNames map[string]string

var collectionNamePart = regexp.MustCompile(`[\p{L}\p{M}\p{Nd}_-]+`)

// collectionName has an underscore for whatever a layer's name has and a collection's cannot.
func collectionName(layer string) string {
	return strings.TrimLeft(strings.Join(collectionNamePart.FindAllString(layer, -1), "_"), "-")
}

// isAmongLayers reports whether the publish names a layer and its collection as ByLayer does, so that the
// file's other layers have collections of their own.
func (c *chooser) isAmongLayers() bool {
	layer := c.opts.Input.Layer
	return layer != nil && strings.HasSuffix(string(c.Head.ID), "/"+collectionName(*layer))
}

// Take returns the collection below parent for a layer.
func (taken LayerNames) Take(parent backend.CollectionID, layer string) (backend.CollectionID, error) {
	name := collectionName(layer)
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
