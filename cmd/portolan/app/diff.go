package app

import (
	"errors"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/naming"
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
		details: "With a collection, FROM and TO are versions, dates or refs, and TO may be a file.\n" +
			"Features are then compared too, in whatever order they are.\n" +
			"With no collection, FROM and TO are refs, and --html writes a review of merging TO into FROM.",
		example: "portolan diff parks 1.1.0 export.gpkg --key id --html changes.html\n" +
			"portolan diff parks 1.0.0 1.1.0 --from https://data.example.org/city\n" +
			"portolan diff main dev --html review.html",
		flags: append([]cli.Flag{
			listFlag("key", "match features by `COLUMN`, or several, and remember that"),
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
	from, to, err := s.resolveSides()
	if err != nil {
		return result{}, s.explainSides(err)
	}
	d, err := s.repo.Diff(s.ctx, graph.Hash(from.Hash), graph.Hash(to.Hash))
	if err != nil {
		return result{}, err
	}
	var merge *diffpage.Review
	if s.flags.String("html") != "" {
		merge, err = s.review(from, to)
		if err != nil {
			return result{}, err
		}
	}
	data := struct {
		From reference `json:"from"`
		To   reference `json:"to"`
		repo.Difference
		Merge *diffpage.Review `json:"merge,omitempty"`
	}{reference(from), reference(to), d, merge}
	return result{data, func(p *output.Printer) {
		for _, c := range d.Collections {
			printDifference(p, c, nil)
		}
		for _, k := range d.Keys {
			p.Linef("%s (%s): %s", k.Key, k.Type, k.Change)
		}
		differ := len(d.Collections)+len(d.Keys) > 0
		if !differ {
			p.Linef("%s and %s hold the same.", s.args[0], s.args[1])
		}
		if merge != nil {
			printReview(p, merge)
		} else if differ {
			printCompared(p, s.args, from, to)
		}
	}}, nil
}

func (s *session) resolveSides() (from, to backend.Reference, err error) {
	b, err := s.openRepo()
	if err != nil {
		return from, to, err
	}
	from, err = b.Resolve(s.ctx, s.args[0])
	if err != nil {
		return from, to, err
	}
	to, err = b.Resolve(s.ctx, s.args[1])
	return from, to, err
}

// explainSides replaces the error for two arguments that are not refs, if they are two of the three
// that compare a collection.
func (s *session) explainSides(err error) error {
	if s.backend == nil {
		return err
	}
	if isNumber(s.args[0]) {
		return s.usagef("the collection's name comes first: portolan diff COLLECTION %s %s", s.args[0], s.args[1])
	}
	id := collectionOf(s.args[0])
	current, unknown := s.backend.CurrentVersion(s.ctx, id)
	if unknown != nil {
		return err
	}
	return s.usagef("name two versions of %s after it, or a version and a file; it is at %s", id, current.Number)
}

// printCompared names the commits that were compared, and for two branches the merge of just that commit.
func printCompared(p *output.Printer, labels []string, from, to backend.Reference) {
	p.Linef("Compared %s at %s with %s at %s.", labels[0], short(from.Hash), labels[1], short(to.Hash))
	areBranches := from.Type == backend.Branch && to.Type == backend.Branch
	if areBranches && labels[0] == from.Name && labels[1] == to.Name && to.Name != backend.DefaultBranch {
		p.Linef("To merge that commit, run: portolan merge %s@%s --into %s", to.Name, short(to.Hash), from.Name)
	}
}

// contents returns a version by its number or a date, or the current one at a ref. It is nil
// if the ref lacks the collection.
func (s *session) contents(id backend.CollectionID, name string) (*contents.Version, error) {
	if s.repo == nil || ledger.IsDate(name) {
		return contents.Read(s.ctx, s.workspace, id, name)
	}
	if isNumber(name) {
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

func isNumber(arg string) bool {
	_, err := naming.ParseNumber(arg)
	return err == nil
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
