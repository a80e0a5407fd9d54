package app

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/dustin/go-humanize"

	"portolan/backend"
	"portolan/internal/engine"
	"portolan/internal/fault"
	"portolan/internal/graph"
	"portolan/internal/output"
	"portolan/internal/repo"
	"portolan/internal/suggest"
)

func diffCommand() *command {
	return &command{
		name: "diff", args: "[COLLECTION] FROM TO", summary: "Compare the assets and columns of two refs, or of two versions",
		details: "With no collection, FROM and TO are refs. With one, each is a version or a ref.",
		example: "portolan diff main dev\nportolan diff parks 1.0.0 1.1.0",
		run: func(s *session) (result, error) {
			if len(s.args) == 2 {
				return diffRefs(s)
			}
			return diffCollection(s)
		},
	}
}

func diffRefs(s *session) (result, error) {
	b, err := opened[interface {
		graphed
		backend.Brancher
	}](s)
	if err != nil {
		return result{}, err
	}
	var refs [2]backend.Reference
	for i := range refs {
		if refs[i], err = b.Resolve(s.ctx, s.args[i]); err != nil {
			return result{}, err
		}
	}
	d, err := b.Repo().Diff(s.ctx, graph.Hash(refs[0].Hash), graph.Hash(refs[1].Hash))
	if err != nil {
		return result{}, err
	}
	data := struct {
		From reference `json:"from"`
		To   reference `json:"to"`
		repo.Difference
	}{reference(refs[0]), reference(refs[1]), d}
	return result{data, func(p *output.Printer) {
		for _, c := range d.Collections {
			printDifference(p, c)
		}
		for _, k := range d.Keys {
			p.Linef("%s (%s): %s", k.Key, k.Type, k.Change)
		}
		if len(d.Collections)+len(d.Keys) == 0 {
			p.Linef("%s and %s hold the same.", s.args[0], s.args[1])
		}
	}}, nil
}

type comparer interface {
	Contents(ctx context.Context, id backend.CollectionID, number string) (*engine.Contents, error)
}

func diffCollection(s *session) (result, error) {
	b, err := opened[comparer](s)
	if err != nil {
		return result{}, err
	}
	id := collectionOf(s.args[0])
	var sides [2]*engine.Contents
	for i := range sides {
		if sides[i], err = s.contents(b, id, s.args[i+1]); err != nil {
			return result{}, err
		}
	}
	if sides[0] == nil && sides[1] == nil {
		known, err := s.collections()
		return result{}, cmp.Or(err, fault.Errorf(backend.ErrNotFound, "at both refs, %s", suggest.UnknownCollection(id, known)))
	}
	d := repo.DifferenceOf(id, sides[0], sides[1])
	return result{d, func(p *output.Printer) { printDifference(p, d) }}, nil
}

// contents returns a version by its number, or the current one at a ref. It is nil
// if the ref lacks the collection.
func (s *session) contents(b comparer, id backend.CollectionID, name string) (*engine.Contents, error) {
	g, hasRefs := s.backend.(graphed)
	if _, notNumber := backend.ParseNumber(name); notNumber == nil || !hasRefs {
		// A tag may be spelt like a version, and the version comes first.
		if c, err := b.Contents(s.ctx, id, name); !hasRefs || !errors.Is(err, backend.ErrNotFound) || graph.CheckName(name) != nil {
			return c, err
		}
	}
	ref, err := s.backend.(backend.Brancher).Resolve(s.ctx, name)
	if err != nil {
		return nil, err
	}
	return g.Repo().Contents(s.ctx, id, graph.Hash(ref.Hash))
}

func printDifference(p *output.Printer, d repo.CollectionDifference) {
	number := func(version *string) string { return *cmp.Or(version, new("(absent)")) }
	p.Linef("%s %s -> %s", d.Collection, number(d.From), number(d.To))
	t := output.NewTable()
	t.Add(output.Plain, "", "rows", humanize.Comma(d.RowsFrom)+" -> "+humanize.Comma(d.RowsTo))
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
