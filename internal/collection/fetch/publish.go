package fetch

import (
	"context"
	"fmt"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/collection/announce"
	"portolan/internal/collection/intake"
	"portolan/internal/site/about"
	"portolan/internal/source"
)

// Open opens the source of each argument that is ADDRESS or NAME=ADDRESS. They stay open until Close.
func (f *Fetcher) Open(ctx context.Context, id backend.CollectionID, args []string) ([]*source.Source, error) {
	var sources []*source.Source
	for _, arg := range args {
		name, address := source.Split(arg)
		if address == "" {
			continue
		}
		from, err := source.Name(ctx, address, f.env)
		if err != nil {
			return nil, ofSource(id, "", err)
		}
		from.Name = name
		f.opened = append(f.opened, from)
		sources = append(sources, from)
	}
	return sources, nil
}

// Publish makes one version of some sources, and of any files in opts.
func (f *Fetcher) Publish(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions, sources []*source.Source,
) (none backend.PublishResult, _ error) {
	before, _, err := f.sourcesOf(ctx, id)
	if err != nil {
		return none, err
	}
	var fetched []*source.Result
	defer announce.AfterCommands(ctx, func() { discard(fetched) })
	for _, from := range sources {
		if err := from.Settle(ctx, id, f.Given, before); err != nil {
			return none, ofSource(id, from.Name, err)
		}
		r, err := f.fetch(ctx, id, from, "")
		if err != nil {
			return none, err
		}
		fetched = append(fetched, r)
	}
	done, err := f.publishFetched(ctx, id, opts, fetched)
	if stands(err) && before == nil {
		f.propose(id, fetched[0])
	}
	return done, err
}

// propose tells what a source says of itself, where the collection's description says nothing.
func (f *Fetcher) propose(id backend.CollectionID, r *source.Result) {
	described, _ := about.Read(f.root, id) // The publish has checked it.
	file := id.Href(layout.Metadata)
	if described.Title == "" && r.Title != "" {
		f.env.Warn(fmt.Sprintf("to take the source's title, put this in %s: title: %q", file, r.Title))
	}
	if described.License == "" && r.License != "" {
		f.env.Warn(fmt.Sprintf("%s has no licence, and its source says %q; set license in %s", id, r.License, file))
	}
}

// Steps has the function that publishes each layer of a source, by its collection.
type Steps = map[backend.CollectionID]func(context.Context) (backend.PublishResult, error)

// Layers returns the steps that publish each layer of a source as a collection below parent.
func (f *Fetcher) Layers(
	ctx context.Context, parent backend.CollectionID, opts backend.PublishOptions, from *source.Source,
) (Steps, error) {
	if from.Kind == source.File {
		return f.layersOfFile(ctx, parent, opts, from)
	}
	layers, err := from.Layers(ctx)
	if err != nil {
		return nil, ofSource(parent, "", err)
	}
	steps := Steps{}
	names := intake.LayerNames{}
	for _, layer := range layers {
		id, err := names.Take(parent, layer.Name)
		if err != nil {
			return nil, err
		}
		own := *from
		own.Layer = layer.ID
		steps[id] = func(ctx context.Context) (backend.PublishResult, error) {
			return f.Publish(ctx, id, opts, []*source.Source{&own})
		}
	}
	return steps, nil
}

// layersOfFile fetches the file once, for all its layers.
func (f *Fetcher) layersOfFile(
	ctx context.Context, parent backend.CollectionID, opts backend.PublishOptions, from *source.Source,
) (Steps, error) {
	file, err := f.fetch(ctx, parent, from, "")
	if err != nil {
		return nil, f.explain(err)
	}
	opts.Assets = map[string]string{file.Name: file.Path}
	changes, err := intake.ByLayer(ctx, parent, opts)
	steps := Steps{}
	for id, own := range changes {
		own.Assets = nil
		steps[id] = func(ctx context.Context) (backend.PublishResult, error) {
			before, _, err := f.sourcesOf(ctx, id)
			if err != nil {
				return backend.PublishResult{}, err
			}
			layer := *file
			layer.Private = file.Private || f.Given.StaysPrivate(file.Kind, before)
			return f.publishFetched(ctx, id, own, []*source.Result{&layer})
		}
	}
	return steps, f.explain(err)
}
