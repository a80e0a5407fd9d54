package app

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/source"
)

func refreshCommand() *command {
	return &command{
		name: "refresh", args: "[COLLECTION]...", summary: "Publish again from the addresses that are remembered",
		details: "A source that has not changed makes no version. One that fails does not hold up the other collections.\n" +
			"An address that came from the remote is fetched only once you accept it with --allow source.",
		example: "portolan refresh\nportolan refresh parcels --dry-run",
		flags: []cli.Flag{
			stringFlag("message", "describe the versions with `TEXT`", "m"), allowFlag(), behaviorFlag(), dryRunFlag(),
		},
		run: runRefresh,
	}
}

func runRefresh(s *session) (result, error) {
	opts, err := s.publishOptions()
	if err != nil {
		return result{}, err
	}
	if slices.ContainsFunc(s.args, isAddress) {
		return result{}, s.usagef("refresh takes collections; name an address with 'portolan publish COLLECTION ADDRESS'")
	}
	if err := s.findCatalog(s.flags.String("catalog"), false); err != nil {
		return result{}, err
	}
	f, err := s.openFetcher()
	if err != nil {
		return result{}, err
	}
	defer f.close()
	var ids []backend.CollectionID
	for _, arg := range s.args {
		ids = append(ids, collectionOf(arg))
	}
	if ids == nil {
		ids, err = s.collections()
	}
	if err != nil {
		return result{}, err
	}
	return f.eachInTurn(ids, opts.DryRun, func(ctx context.Context, id backend.CollectionID) (*publication, error) {
		return f.refresh(ctx, id, opts)
	})
}

// refresh makes one version of all of a collection's sources, or none. It returns nil for a collection that is
// passed over.
func (f *fetcher) refresh(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions,
) (*publication, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	sources, retired, err := f.sourcesOf(id)
	if err != nil || len(f.args) == 0 && (sources == nil || retired) {
		return nil, err
	}
	if sources == nil {
		return nil, fault.Errorf(backend.ErrNotFound,
			"%s has no source to refresh; name one with 'portolan publish %[1]s ADDRESS'", id)
	}
	for _, r := range sources {
		err = errors.Join(err, ofSource(id, r.Name, r.Refusal(id, opts.Allows(backend.GuardSource))))
	}
	if err != nil {
		return nil, err
	}

	var fetched []*source.Result
	defer func() { discard(fetched) }()
	for _, r := range sources {
		from, err := source.Open(r.Spec, f.env)
		if err != nil {
			return nil, ofSource(id, r.Name, err)
		}
		defer from.Close()
		if opts.Allows(backend.GuardUnchanged) {
			r.Revision = ""
		}
		fresh, err := f.fetch(id, from, r.Revision)
		if err != nil {
			return nil, err
		}
		fetched = append(fetched, fresh)
	}
	// Even with nothing fetched, a publish finishes an upload that failed last time.
	done, err := f.publishFetched(ctx, id, opts, fetched)
	return &done, err
}

// outcome is what became of one of several collections: a publication, an error, or both.
type outcome struct {
	*publication
	Collection backend.CollectionID `json:"collection"`
	Error      string               `json:"error,omitempty"`
}

// eachInTurn publishes to one collection after another, and goes on past one that fails.
func (s *session) eachInTurn(
	ids []backend.CollectionID, dryRun bool, publish func(context.Context, backend.CollectionID) (*publication, error),
) (_ result, failures error) {
	data := struct {
		Collections []outcome `json:"collections"`
	}{[]outcome{}}
	visit := func(ctx context.Context, id backend.CollectionID) error {
		done, err := publish(ctx, id)
		o := outcome{Collection: id}
		if stands(err) {
			o.publication = done
		}
		if err != nil {
			o.Error, failures = err.Error(), errors.Join(failures, err)
		}
		if o.publication != nil || err != nil {
			data.Collections = append(data.Collections, o)
		}
		return ctx.Err()
	}
	listing := s.changeEach(ids, visit, dryRun)
	failures = cmp.Or(failures, listing)
	return result{data, func(p *output.Printer) {
		for _, o := range data.Collections {
			if o.publication != nil {
				o.print(p)
			} else {
				p.Linef("%s could not be published.", o.Collection)
			}
		}
		if len(data.Collections) == 0 {
			p.Linef("No collection has a source to refresh.")
		}
	}}, failures
}
