package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/site/about"
	"portolan/internal/source"
	"portolan/internal/source/service"
)

// This file is publish with addresses among its arguments.

func addressFlags() []cli.Flag {
	return []cli.Flag{
		stringFlag("where", "take only the features of a service or a database that match `FILTER`"),
		stringFlag("axes", "if a service's x and y are in doubt, `DO`: keep or swap"),
		boolFlag("private", "keep the address out of the version and off the remote"),
	}
}

func isAddress(arg string) bool {
	_, address := source.Split(arg)
	return address != ""
}

// checkAddressFlags refuses a flag that would otherwise be passed over, and so let out more than was meant.
func (s *session) checkAddressFlags(hasAddress, hasService bool) error {
	switch {
	case !hasService && (s.flags.IsSet("where") || s.flags.IsSet("axes")):
		return s.usagef("--where and --axes are for a service or a database, and not for a file")
	case !hasAddress && s.flags.IsSet("private"):
		return s.usagef("--private is for an address, and none was named")
	case hasService && (s.flags.Bool("raw") || s.flags.Bool("keep-source")):
		return s.usagef("a service or a database has no file that --raw or --keep-source could store")
	case !slices.Contains([]string{"", service.AxesKeep, service.AxesSwap}, s.flags.String("axes")):
		return s.usagef("--axes must be keep or swap")
	}
	return nil
}

// publishAddresses publishes from addresses, and any files in opts with them.
func (s *session) publishAddresses(id backend.CollectionID, opts backend.PublishOptions) (result, error) {
	allLayers := s.flags.Bool(allLayersFlag)
	if opts.Changes != "" || allLayers && (len(s.args) > 2 || opts.Input.Layer != nil || len(opts.Removed) > 0) {
		return result{}, s.usagef("--changes takes no address, and --all-layers takes only one, without --layer or --remove")
	}
	f, err := s.openFetcher()
	if err != nil {
		return result{}, err
	}
	defer f.close()
	var sources []*source.Source
	for _, arg := range s.args[1:] {
		name, address := source.Split(arg)
		if address == "" {
			continue
		}
		from, err := source.Name(s.ctx, address, f.env)
		if err != nil {
			return result{}, ofSource(id, "", err)
		}
		defer from.Close()
		from.Name, sources = name, append(sources, from)
	}
	hasService := slices.ContainsFunc(sources, func(from *source.Source) bool { return from.Kind != source.File })
	if err := s.checkAddressFlags(true, hasService); err != nil {
		return result{}, err
	}
	if hasService {
		opts.Input.Layer = nil
	}
	if allLayers {
		return f.publishEveryLayer(id, opts, sources[0])
	}
	done, err := f.publishNamed(s.ctx, id, opts, sources)
	if !stands(err) {
		return result{}, err
	}
	return result{done, done.print}, err
}

func (f *fetcher) publishNamed(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions, sources []*source.Source,
) (none publication, _ error) {
	before, _, err := f.sourcesOf(id)
	if err != nil {
		return none, err
	}
	var fetched []*source.Result
	defer func() { discard(fetched) }()
	for _, from := range sources {
		if err := from.Settle(f.ctx, id, f.given(), before); err != nil {
			return none, ofSource(id, from.Name, err)
		}
		r, err := f.fetch(id, from, "")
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

// given returns what the command line says of its sources.
func (s *session) given() source.Given {
	given := source.Given{Layer: s.flags.String("layer")}
	if s.flags.IsSet("where") {
		given.Where = new(s.flags.String("where"))
	}
	if s.flags.IsSet("axes") {
		given.Axes = new(s.flags.String("axes"))
	}
	if s.flags.IsSet("private") {
		given.Private = new(s.flags.Bool("private"))
	}
	return given
}

// propose tells what a source says of itself, where the collection's description says nothing.
func (f *fetcher) propose(id backend.CollectionID, r *source.Result) {
	described, _ := about.Read(f.config.Root, id) // The publish has checked it.
	file := id.Href(layout.Metadata)
	if described.Title == "" && r.Title != "" {
		f.printer.Warn(fmt.Sprintf("to take the source's title, put this in %s: title: %q", file, r.Title))
	}
	if described.License == "" && r.License != "" {
		f.printer.Warn(fmt.Sprintf("%s has no licence, and its source says %q; set license in %s", id, r.License, file))
	}
}

// publishEveryLayer publishes each layer of a source as a collection below parent.
func (f *fetcher) publishEveryLayer(parent backend.CollectionID, opts backend.PublishOptions, from *source.Source,
) (result, error) {
	steps, err := f.layerSteps(parent, opts, from)
	if err != nil {
		return result{}, f.explain(err)
	}
	ids := slices.Sorted(maps.Keys(steps))
	done, err := f.eachInTurn(ids, opts.DryRun, func(ctx context.Context, id backend.CollectionID) (*publication, error) {
		p, err := steps[id](ctx)
		return &p, err
	})
	if !opts.DryRun {
		err = errors.Join(err, f.warnOfOtherLayers(parent, ids))
	}
	return done, err
}

// layerStep publishes one layer of a source.
type layerStep func(context.Context) (publication, error)

// layerSteps returns the step for each layer of a source, by its collection.
func (f *fetcher) layerSteps(parent backend.CollectionID, opts backend.PublishOptions, from *source.Source,
) (map[backend.CollectionID]layerStep, error) {
	steps, names := map[backend.CollectionID]layerStep{}, layerNames{}
	if from.Kind != source.File {
		layers, err := from.Layers(f.ctx)
		if err != nil {
			return nil, ofSource(parent, "", err)
		}
		for _, layer := range layers {
			id, err := names.take(parent, layer.Name)
			if err != nil {
				return nil, err
			}
			own := *from
			own.Layer = layer.ID
			steps[id] = func(ctx context.Context) (publication, error) {
				return f.publishNamed(ctx, id, opts, []*source.Source{&own})
			}
		}
		return steps, nil
	}

	r, err := f.fetch(parent, from, "")
	if err != nil {
		return nil, err
	}
	opts.Assets = map[string]string{r.Name: r.Path}
	changes, err := f.layerChanges(parent, opts)
	for id, own := range changes {
		own.Assets = nil
		steps[id] = func(ctx context.Context) (publication, error) {
			before, _, err := f.sourcesOf(id)
			if err != nil {
				return publication{}, err
			}
			layer := *r
			layer.Private = r.Private || f.given().StaysPrivate(r.Kind, before)
			return f.publishFetched(ctx, id, own, []*source.Result{&layer})
		}
	}
	return steps, err
}
