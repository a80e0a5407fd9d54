package app

import (
	"errors"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/contents"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/review/changes"
	"portolan/internal/review/diffpage"
)

func diffCommand() *command {
	return &command{
		name: "diff", args: "[COLLECTION] FROM TO",
		summary: "Show what changed between two versions, two refs, or a version and a file",
		details: "With no collection, FROM and TO are refs. With one, each is a version or a ref, TO may be\n" +
			"a file, and features are compared too. Their order never counts as a change.\n" +
			"For two refs, --html writes a review: what merging TO into FROM would change, with the gates'\n" +
			"results and the versions that it would issue.",
		example: "portolan diff main dev\nportolan diff main dev --html review.html\n" +
			"portolan diff parks 1.0.0 1.1.0 --key id --html changes.html\n" +
			"portolan diff parks 1.1.0 export.gpkg\nportolan diff parks 1.0.0 1.1.0 --from https://data.example.org/city",
		flags: append([]cli.Flag{
			&cli.StringSliceFlag{Name: "key", Usage: "match features by `COLUMN`, or several, and remember that"},
			stringFlag("html", "write a page with a map to `FILE`"),
			stringFlag("output", "write the features that differ to `FILE`, a .parquet or a .geojson", "o"),
			fromFlag(),
		}, inputFlags()...),
		run: func(s *session) (result, error) {
			if len(s.args) == 2 {
				return diffRefs(s)
			}
			return diffCollection(s)
		},
	}
}

func diffRefs(s *session) (result, error) {
	if s.flags.IsSet("key") || s.flags.IsSet("output") {
		return result{}, s.usagef("features are compared for one collection; name it before the two versions or refs")
	}
	if s.flags.IsSet("from") {
		return result{}, s.usagef("a remote has no refs; name a collection before the two versions")
	}
	b, err := s.openRepo()
	if err != nil {
		return result{}, err
	}
	var refs [2]backend.Reference
	for i := range refs {
		refs[i], err = b.Resolve(s.ctx, s.args[i])
		if err != nil {
			return result{}, err
		}
	}
	d, err := s.repo.Diff(s.ctx, graph.Hash(refs[0].Hash), graph.Hash(refs[1].Hash))
	if err != nil {
		return result{}, err
	}
	var merge *diffpage.Review
	if s.flags.String("html") != "" {
		merge, err = s.review(refs)
		if err != nil {
			return result{}, err
		}
	}
	data := struct {
		From reference `json:"from"`
		To   reference `json:"to"`
		repo.Difference
		Merge *diffpage.Review `json:"merge,omitempty"`
	}{reference(refs[0]), reference(refs[1]), d, merge}
	return result{data, func(p *output.Printer) {
		for _, c := range d.Collections {
			printDifference(p, c, nil)
		}
		for _, k := range d.Keys {
			p.Linef("%s (%s): %s", k.Key, k.Type, k.Change)
		}
		if len(d.Collections)+len(d.Keys) == 0 {
			p.Linef("%s and %s hold the same.", s.args[0], s.args[1])
		}
		if merge != nil {
			printReview(p, merge)
		}
	}}, nil
}

// contents returns a version by its number or a date, or the current one at a ref. It is nil
// if the ref lacks the collection.
func (s *session) contents(id backend.CollectionID, name string) (*contents.Version, error) {
	if s.repo == nil || ledger.IsDate(name) {
		return contents.Read(s.ctx, s.workspace, id, name)
	}
	if _, err := backend.ParseNumber(name); err == nil {
		// A tag may be spelt like a version, and the version comes first.
		v, err := contents.Read(s.ctx, s.workspace, id, name)
		if !errors.Is(err, backend.ErrNotFound) || graph.CheckName(name) != nil {
			return v, err
		}
	}
	brancher, err := ability[backend.Brancher](s)
	if err != nil {
		return nil, err
	}
	ref, err := brancher.Resolve(s.ctx, name)
	if err != nil {
		return nil, err
	}
	return s.repo.Contents(s.ctx, id, graph.Hash(ref.Hash))
}

func printDifference(p *output.Printer, d repo.CollectionDifference, features *changes.Report) {
	labels := d.Summary()
	p.Linef("%s %s -> %s", d.Collection, labels.From, labels.To)
	t := output.NewTable()
	t.Add(output.Plain, "", "rows", humanize.Comma(d.RowsFrom)+" -> "+humanize.Comma(d.RowsTo))
	if features != nil {
		addFeatures(t, features)
	}
	for _, a := range d.Assets {
		t.Add(output.Plain, "", "asset "+a.Change, a.Name)
	}
	for _, c := range d.Schema {
		t.Add(output.Plain, "", "column "+c.Change, c.Name+": "+strings.Trim(c.From+" -> "+c.To, " ->"))
	}
	for _, reason := range d.Reasons {
		t.Add(output.Bold, "", "breaking", reason)
	}
	if d.Unreleased {
		t.Add(output.Bold, "", "unreleased", "an engine has written rows that are in no version, and those are not compared")
	}
	p.Table(t)
}
