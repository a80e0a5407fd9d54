package fetch

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/announce"
	"portolan/internal/source"
)

// ErrPassedOver is the error of [Fetcher.RefreshIfDue] for a collection that it leaves alone.
var ErrPassedOver = errors.New("the collection has no source, or is retired")

// Refresh makes one version of all of a collection's sources, or none.
func (f *Fetcher) Refresh(ctx context.Context, id backend.CollectionID, opts backend.PublishOptions,
) (none backend.PublishResult, _ error) {
	if err := id.Validate(); err != nil {
		return none, err
	}
	sources, _, err := f.sourcesOf(ctx, id)
	if err != nil {
		return none, err
	}
	if sources == nil {
		return none, fault.Errorf(backend.ErrNotFound,
			"%s has no source to refresh; name one with 'portolan publish %[1]s ADDRESS'", id)
	}
	return f.refresh(ctx, id, opts, sources)
}

// RefreshIfDue is Refresh for a collection that the user did not name.
func (f *Fetcher) RefreshIfDue(ctx context.Context, id backend.CollectionID, opts backend.PublishOptions,
) (none backend.PublishResult, _ error) {
	sources, retired, err := f.sourcesOf(ctx, id)
	if err != nil {
		return none, err
	}
	if sources == nil || retired {
		return none, ErrPassedOver
	}
	return f.refresh(ctx, id, opts, sources)
}

func (f *Fetcher) refresh(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions, sources []source.Remembered,
) (none backend.PublishResult, _ error) {
	var refusals error
	for _, r := range sources {
		refusal := r.Refusal(id, opts.Allows(backend.GuardSource))
		refusals = errors.Join(refusals, ofSource(id, r.Name, refusal))
	}
	if refusals != nil {
		return none, refusals
	}

	var fetched []*source.Result
	defer announce.AfterCommands(ctx, func() { discard(fetched) })
	for _, r := range sources {
		from, err := source.Open(r.Spec, f.env)
		if err != nil {
			return none, ofSource(id, r.Name, err)
		}
		defer from.Close()
		if opts.Allows(backend.GuardUnchanged) {
			r.Revision = ""
		}
		fresh, err := f.fetch(ctx, id, from, r.Revision)
		if err != nil {
			return none, err
		}
		fetched = append(fetched, fresh)
	}
	// Even with nothing fetched, a publish finishes an upload that failed last time.
	return f.publishFetched(ctx, id, opts, fetched)
}
