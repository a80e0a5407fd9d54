package publish

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
)

// duplicates looks for a new asset that is an old one under a new name, which would double
// the table's rows. A release has the rows that the engine left, whatever they are.
func (p *Plan) duplicates(ctx context.Context, next *contents.Version) (reasons []string, err error) {
	if p.Writes != nil || p.Options.Replace {
		return nil, nil
	}
	added, beside := p.newcomers()
	if len(added) == 0 || len(beside) == 0 {
		return nil, nil
	}
	byStem := map[string]string{}
	for _, a := range beside {
		byStem[state.Stem(a.Name)] = a.Name
	}

	var others []state.Asset
	var rows []dataset.Set
	for _, a := range added {
		if old := byStem[state.Stem(a.Name)]; old != "" {
			reasons = append(reasons, fmt.Sprintf("%s differs from the asset %s only in its extension, and the table "+
				"would hold the rows of both; %s", a.Name, old, p.remedy(old, "--raw to store it without its rows")))
		} else {
			others, rows = append(others, a), append(rows, next.Glance([]state.Asset{a}))
		}
	}
	overlaps, err := featurediff.Repeats(ctx, rows, next.Glance(beside), p.job.key())
	if err != nil {
		return nil, fmt.Errorf("compare the new assets with the others: %w", err)
	}
	patterns := make([]string, len(beside))
	for i, old := range beside {
		patterns[i] = patternOf(old.Name)
	}
	for i, a := range others {
		overlap := overlaps[i]
		if 2*overlap.Rows <= overlap.Of {
			p.adviseLookalike(a, beside, patterns)
			continue
		}
		rename := ""
		if strings.EqualFold(path.Ext(a.Name), path.Ext(overlap.Asset)) { // a name must fit the file's format
			rename = fmt.Sprintf("name it as NAME=FILE (%s=%s)", overlap.Asset, cmp.Or(p.Options.Assets[a.Name], a.Name))
		}
		percent := 100 * overlap.Rows / overlap.Of
		reasons = append(reasons, fmt.Sprintf("%d%% of the rows or keys of the new asset %s are in %s already, and the "+
			"table would hold them twice; %s", percent, a.Name, overlap.Asset, p.remedy(overlap.Asset, rename)))
	}
	return reasons, nil
}

// newcomers returns the tabular assets that the version adds, and those beside which it puts them.
func (p *Plan) newcomers() (added, beside []state.Asset) {
	for _, a := range p.made.Assets {
		if !a.Tabular {
			continue
		}
		if _, old := p.Base.Assets.Find(a.Name); !old {
			added = append(added, a)
			continue
		}
		if p.Donor != nil {
			if _, met := p.Donor.Record.Assets.Find(a.Name); met { // the two were judged together there
				continue
			}
		}
		beside = append(beside, a)
	}
	return added, beside
}

func (p *Plan) remedy(old, otherwise string) string {
	if p.Donor != nil {
		return "remove one of them first"
	}
	advice := fmt.Sprintf("if it is an update, add --remove %s or --replace", old)
	if otherwise == "" {
		return advice
	}
	return advice + ", or " + otherwise
}

var digits = regexp.MustCompile(`\d+`)

func patternOf(name string) string { return digits.ReplaceAllString(layout.Fold(name), "") }

// adviseLookalike speaks up about a new asset with other rows, but a name like an old one's.
// patterns has what patternOf gives for each of those.
func (p *Plan) adviseLookalike(a state.Asset, beside []state.Asset, patterns []string) {
	const both = "so the table holds the rows of both"
	wanted := patternOf(a.Name)
	for i, old := range slices.Backward(beside) {
		switch {
		case a.Source != "" && state.Stem(old.Name) == state.Stem(a.Source):
			p.job.Notef("%s is added beside %s, %s; if it is an update, add --remove %[2]s", a.Name, old.Name, both)
		case a.Source != "" && old.Source == a.Source:
			p.job.Notef("%s is added beside %s, another layer of %s, %s; if it should not, add --remove %[2]s",
				a.Name, old.Name, a.Source, both)
		case p.Donor == nil && patterns[i] == wanted:
			p.job.Notef("%s is added beside %s, %s; if it is an update, publish it as NAME=FILE (%[2]s=%[4]s) or with --replace",
				a.Name, old.Name, both, cmp.Or(p.Options.Assets[a.Source], p.Options.Assets[a.Name]))
		default:
			continue
		}
		return
	}
}
