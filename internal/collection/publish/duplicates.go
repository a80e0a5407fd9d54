package publish

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/collection/state"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
)

// duplicates looks for a new asset that is an old one under a new name, which would double
// the table's rows. A release has the rows that the engine left, whatever they are.
func (p *Plan) duplicates(ctx context.Context) (reasons []string, err error) {
	if p.Writes != nil || p.Options.Replace || len(p.Base.Assets) == 0 {
		return nil, nil
	}
	added, beside := p.newcomers()
	if len(added) == 0 || len(beside) == 0 {
		return nil, nil
	}
	names := namesOf(beside)

	var others []state.Asset
	var rows []dataset.Set
	for _, a := range added {
		if old := names.byStem[state.Stem(a.Name)]; old != "" {
			reasons = append(reasons, fmt.Sprintf("%s differs from the asset %s only in its extension, and the table "+
				"would hold the rows of both; %s", a.Name, old, p.remedy(old, "--raw to store it without its rows")))
			continue
		}
		others = append(others, a)
		rows = append(rows, p.next.Glance([]state.Asset{a}))
	}
	overlaps, err := featurediff.Repeats(ctx, rows, p.next.Glance(beside), p.job.key())
	if err != nil {
		return nil, fmt.Errorf("compare the new assets with the others: %w", err)
	}
	for i, a := range others {
		if overlap := overlaps[i]; 2*overlap.Rows > overlap.Of {
			reasons = append(reasons, p.describeOverlap(a, overlap))
		} else {
			p.adviseLookalike(a, names)
		}
	}
	return reasons, nil
}

// newcomers returns the tabular assets that the version adds, and those beside which it puts them.
func (p *Plan) newcomers() (added, beside []state.Asset) {
	for _, a := range p.made.Assets {
		switch {
		case !a.Tabular:
		case !p.Base.Assets.Has(a.Name):
			added = append(added, a)
		case p.Donor == nil || !p.Donor.Record.Assets.Has(a.Name): // Otherwise the two were judged together there.
			beside = append(beside, a)
		}
	}
	return added, beside
}

func (p *Plan) describeOverlap(a state.Asset, overlap featurediff.Overlap) string {
	rename := ""
	if strings.EqualFold(path.Ext(a.Name), path.Ext(overlap.Asset)) { // A name must fit the file's format.
		rename = fmt.Sprintf("name it as NAME=FILE (%s)", p.asUpdate(a, overlap.Asset))
	}
	return fmt.Sprintf("%d%% of the rows or keys of the new asset %s are in %s already, and the table would hold "+
		"them twice; %s", 100*overlap.Rows/overlap.Of, a.Name, overlap.Asset, p.remedy(overlap.Asset, rename))
}

// asUpdate returns the argument that would publish a new asset's file in the place of an old asset.
func (p *Plan) asUpdate(a state.Asset, old string) string {
	if a.Set != nil && state.Stem(a.Source) == state.Stem(a.Name) { // An export's name keeps its own extension.
		old = strings.TrimSuffix(old, path.Ext(old)) + path.Ext(a.Source)
	}
	return old + "=" + cmp.Or(p.Options.Assets[a.Source], p.Options.Assets[a.Name], a.Name)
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

// oldNames finds the names of old assets by what a new one may have in common with them. Of several, it
// has the last.
type oldNames struct{ byStem, bySource, byPattern map[string]string }

func namesOf(assets []state.Asset) oldNames {
	names := oldNames{map[string]string{}, map[string]string{}, map[string]string{}}
	for _, a := range assets {
		names.byStem[state.Stem(a.Name)] = a.Name
		names.bySource[a.Source] = a.Name
		names.byPattern[patternOf(a.Name)] = a.Name
	}
	return names
}

var digits = regexp.MustCompile(`\d+`)

// patternOf is the same for names that differ only in their numbers, as dated exports do.
func patternOf(name string) string { return digits.ReplaceAllString(layout.Fold(name), "") }

// adviseLookalike speaks up about a new asset with other rows, but a name or a source like an old one's.
func (p *Plan) adviseLookalike(a state.Asset, names oldNames) {
	const both = "so the table holds the rows of both"
	var whole, sibling, dated string
	if a.Source != "" {
		whole, sibling = names.byStem[state.Stem(a.Source)], names.bySource[a.Source]
	}
	if p.Donor == nil {
		dated = names.byPattern[patternOf(a.Name)]
	}
	switch max(whole, sibling, dated) {
	case "":
	case whole:
		p.job.Notef("%s is added beside %s, %s; if it is an update, add --remove %[2]s", a.Name, whole, both)
	case sibling:
		p.job.Notef("%s is added beside %s, another layer of %s, %s; if it should not, add --remove %[2]s",
			a.Name, sibling, a.Source, both)
	default:
		p.job.Notef("%s is added beside %s, %s; if it is an update, publish it as NAME=FILE (%s) or with --replace",
			a.Name, dated, both, p.asUpdate(a, dated))
	}
}
