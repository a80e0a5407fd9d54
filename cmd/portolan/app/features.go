package app

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/collection/contents"
	"portolan/internal/format/convert"
	"portolan/internal/repo"
	"portolan/internal/review/changes"
	"portolan/internal/review/featurediff/changefile"
)

// This file is the part of diff that compares one collection's features.

type collectionDiff struct {
	repo.CollectionDifference
	*changes.Report
}

func diffCollection(s *session) (done result, err error) {
	input, err := s.inputOptions()
	if err != nil {
		return result{}, err
	}
	path := s.flags.String("output")
	_, err = changefile.FormatOf(path)
	if err != nil && path != "" {
		return result{}, s.usagef("%v", err)
	}
	id := collectionOf(s.args[0])
	if err := s.openRows(id); err != nil {
		return result{}, err
	}
	if err := s.checkOutputs(s.args[2]); err != nil {
		return result{}, err
	}
	from, err := s.contents(id, s.args[1])
	if err != nil {
		return result{}, err
	}
	defer from.Close()
	compare := func(to *contents.Version) (err error) {
		done, err = s.compare(id, from, to)
		return err
	}
	to, err := s.contents(id, s.args[2])
	if err == nil {
		defer to.Close()
		err = compare(to)
	} else if isFile(s.args[2]) || isAddress(s.args[2]) {
		err = s.withDraft(id, s.args[2:], input, func(draft *contents.Version) error {
			draft.Number = filepath.Base(s.args[2])
			return compare(draft)
		})
	}
	return done, err
}

// isFile tells a file from a version or a ref that is not there.
func isFile(arg string) bool {
	_, named, _ := strings.Cut(arg, "=")
	return exists(arg) || named != "" || convert.Named(arg) != nil
}

func (s *session) compare(id backend.CollectionID, from, to *contents.Version) (result, error) {
	if from == nil && to == nil {
		known, err := s.collections()
		if err != nil {
			return result{}, err
		}
		return result{}, fault.Errorf(backend.ErrNotFound, "at both refs, %s", words.UnknownCollection(id, known))
	}
	d := collectionDiff{CollectionDifference: repo.DifferenceOf(id, from, to)}
	remembered, err := s.workspace.Config.Key(id)
	if err != nil {
		return result{}, err
	}
	request := changes.Request{
		From: from.Rows(), To: to.Rows(), Key: remembered, Output: s.flags.String("output"),
		HTML: s.flags.String("html"),
	}
	if s.flags.IsSet("key") {
		request.Key = s.key(request.To, request.From)
	}
	request.Summary = d.Summary()
	d.Report, err = s.compareRows(request, from, to)
	switch {
	case errors.Is(err, contents.ErrNoRows) && request.Output+request.HTML == "":
		s.printer.Warn("features are not compared: " + err.Error())
	case err != nil:
		return result{}, err
	default:
		for _, warning := range d.Warnings {
			s.printer.Warn(warning)
		}
		s.rememberKey(id, remembered, request.Key)
	}
	return result{d, func(p *output.Printer) { printDifference(p, d.CollectionDifference, d.Report) }}, nil
}

func (s *session) compareRows(request changes.Request, from, to *contents.Version) (_ *changes.Report, err error) {
	for _, side := range []*contents.Version{from, to} {
		if err := side.Unreadable(); err != nil {
			return nil, err
		}
	}
	if s.remote != nil {
		request.From, request.To, err = contents.Narrow(s.ctx, from, to, request.Key, request.HTML != "")
		if err != nil {
			return nil, err
		}
	}
	return request.Run(s.ctx)
}

func (s *session) rememberKey(id backend.CollectionID, was, key []string) {
	if slices.Equal(was, key) || s.remote != nil {
		return
	}
	rules, _ := s.config.Gates(id)
	if rules.UniqueKey && was != nil {
		s.printer.Warn(fmt.Sprintf("the key of %s stays %s, because its gate 'unique' uses that; "+
			"'portolan config set' changes it", id, strings.Join(was, ", ")))
	} else if err := s.config.SetKey(id, key); err != nil {
		s.printer.Warn("the key could not be remembered: " + err.Error())
	} else if key != nil {
		s.printer.Warn(fmt.Sprintf("%s is now the key of %s, for diff and for release notes", strings.Join(key, ", "), id))
	}
}

func addFeatures(t *output.Table, r *changes.Report) {
	by := "by " + cmp.Or(strings.Join(r.Key, ", "), "content; --key would find the changed ones")
	t.Add(output.Plain, "", "features", describeFeatures(r.Features)+" ("+by+")")
	if r.Geometry > 0 {
		t.Add(output.Plain, "", "geometry changed", "in "+words.Count(r.Geometry, "feature"))
	}
	for _, c := range r.Columns {
		t.Add(output.Plain, "", "values changed", c.Name+", in "+words.Count(c.Changed, "feature"))
	}
	if r.BBox != nil {
		t.Add(output.Plain, "", "extent of change", showBox(*r.BBox))
	}
}

func describeFeatures(f backend.Features) string {
	return fmt.Sprintf("%s added, %s removed, %s changed, %s unchanged",
		humanize.Comma(f.Added), humanize.Comma(f.Removed), humanize.Comma(f.Changed), humanize.Comma(f.Unchanged))
}
