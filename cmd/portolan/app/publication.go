package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/location"
	"portolan/internal/base/words"
	"portolan/internal/collection/fetch"
	"portolan/internal/config"
)

// publication is the result of publishing to one collection.
type publication struct {
	Collection backend.CollectionID `json:"collection"`
	versionObject
	Published       bool              `json:"published"`
	PreviousVersion *string           `json:"previous_version"`
	PreviousRows    int64             `json:"previous_rows"`
	Reasons         []string          `json:"reasons"`
	Removed         []string          `json:"removed"`
	Features        *backend.Features `json:"features"`
	BytesStored     int64             `json:"bytes_stored"`
	DryRun          bool              `json:"dry_run"`
}

func newPublication(id backend.CollectionID, r backend.PublishResult, dryRun bool) publication {
	p := publication{
		Collection: id, versionObject: newVersionObject(r.Version), Published: r.Published,
		Reasons: orEmpty(r.Reasons), Removed: orEmpty(r.Removed), DryRun: dryRun,
		Features: r.Features, BytesStored: r.BytesStored,
	}
	if r.Previous != nil {
		p.PreviousVersion, p.PreviousRows = &r.Previous.Number, r.Previous.Rows
	}
	return p
}

func (s *session) publish(ctx context.Context, id backend.CollectionID, opts backend.PublishOptions,
) (publication, error) {
	r, err := s.backend.Publish(ctx, id, opts)
	return s.published(id, r, opts.DryRun, err)
}

// published does what follows every publish, given its result and its error. The first publish
// makes a catalog, so its config file must then name the backend.
func (s *session) published(id backend.CollectionID, r backend.PublishResult, dryRun bool, err error,
) (publication, error) {
	if !stands(err) {
		return publication{}, err
	}
	if r.Published {
		s.warnOfWindows(id, r.Changes)
	}
	if !dryRun {
		err = errors.Join(err, s.config.Ensure(s.config.Get(config.Backend)))
	}
	return newPublication(id, r, dryRun), err
}

// warnOfWindows names the first of the assets that Windows cannot hold.
func (s *session) warnOfWindows(id backend.CollectionID, assets []string) {
	for _, name := range assets {
		problem := location.WindowsProblem(id.Href(name))
		if problem != "" {
			s.printer.Warn(fmt.Sprintf("%q cannot be pulled on Windows: %s", id.Href(name), problem))
			return
		}
	}
}

// resultOf returns the result of a command that publishes to one collection.
func resultOf(done publication, err error) (result, error) {
	if !stands(err) {
		return result{}, err
	}
	return result{done, done.print}, err
}

func (r publication) print(p *output.Printer) {
	if !r.Published {
		p.Linef("Nothing has changed: %s stays at %s, with %s.", r.Collection, r.Version, words.Count(r.Rows, "row"))
		return
	}
	p.Linef("%s %s %s", tense(r.DryRun, "Published", "Would publish"), r.Collection, r.Version)
	t := output.NewTable()
	if r.PreviousVersion == nil {
		t.Add(output.Plain, "", "rows", humanize.Comma(r.Rows))
	} else {
		t.Add(output.Plain, "", "follows", *r.PreviousVersion)
		t.Add(output.Plain, "", "rows", humanize.Comma(r.PreviousRows)+" -> "+humanize.Comma(r.Rows))
	}
	if r.Features != nil && r.Incremental && r.PreviousVersion != nil {
		t.Add(output.Plain, "", "features", describeFeatures(*r.Features))
	}
	if r.Incremental {
		t.Add(output.Plain, "", "stored", humanize.Bytes(uint64(r.BytesStored)))
	}
	t.Add(output.Plain, "", "changed", cmp.Or(words.Few(r.Changes), "no files"))
	if len(r.Removed) > 0 {
		t.Add(output.Plain, "", "removed", words.Few(r.Removed))
	}
	reasons := r.Reasons
	if r.Breaking && len(reasons) == 0 {
		reasons = []string{"declared with --breaking"}
	}
	for _, reason := range reasons {
		t.Add(output.Bold, "", "breaking", reason)
	}
	p.Table(t)
}

// outcome is what became of one of several collections: a publication, an error, or both.
type outcome struct {
	*publication
	Collection backend.CollectionID `json:"collection"`
	Error      string               `json:"error,omitempty"`
}

// publishInTurn publishes to one collection after another, and goes on past one that fails.
func (s *session) publishInTurn(
	ids []backend.CollectionID, publish func(context.Context, backend.CollectionID) (backend.PublishResult, error),
) (result, error) {
	dryRun := s.flags.Bool("dry-run")
	data := struct {
		Collections []outcome `json:"collections"`
	}{[]outcome{}}
	var failures []error
	visit := func(ctx context.Context, id backend.CollectionID) error {
		r, err := publish(ctx, id)
		if errors.Is(err, fetch.ErrPassedOver) {
			return ctx.Err()
		}
		done, err := s.published(id, r, dryRun, err)
		o := outcome{Collection: id}
		if stands(err) {
			o.publication = &done
		}
		if err != nil {
			o.Error = err.Error()
			failures = append(failures, err)
		}
		data.Collections = append(data.Collections, o)
		return ctx.Err()
	}
	err := s.changeEach(ids, visit, dryRun)
	if failures != nil {
		err = errors.Join(failures...)
	}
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
	}}, err
}
