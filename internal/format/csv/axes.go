package csv

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
)

// family is a way to name the two coordinates. The first word that matches counts, so "long" is listed before "lon".
type family struct {
	words   [2][]string // for x and y
	degrees bool
	vague   bool // the words have other meanings, so only noise may go with them
}

var families = []family{
	{degrees: true, words: [2][]string{
		{"longitudine", "longitude", "longitud", "laengengrad", "langengrad", "lengtegraad", "long", "lng", "lon"},
		{"latitudine", "latitude", "latitud", "breitengrad", "breedtegraad", "lat"}, //nolint:misspell // Italian
	}},
	{words: [2][]string{{"easting", "rechtswert", "ostwert"}, {"northing", "hochwert", "nordwert"}}},
	{vague: true, words: [2][]string{{"x"}, {"y"}}},
	{vague: true, words: [2][]string{{"east", "este", "ost"}, {"north", "norte", "nord"}}},
	{vague: true, degrees: true, words: [2][]string{{"laenge", "lange", "lengte"}, {"breite", "breedte"}}},
}

// noise is what may surround the word in a coordinate's name without changing its meaning.
var noise = regexp.MustCompile(`^(coordinates?|coordinaat|coordonnees?|coordenadas?|coords?|koordinaten?|koord|wert|` +
	`point|punto|position|pos|location|loc|centroid|center|centre|geogra(ph|f)ische|geogr|geom|geo|gps|map|` +
	`decimal|dec|dd|degrees?|deg|grad|` +
	`wgs|epsg|etrs|utm|rd|bng|osgb|lv|lambert|l93|stateplane|metres|meters|feet|ft|east|north|[men]|\d\d+)*$`)

// squash returns a name's letters and digits, in lower case and without accents.
func squash(name []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(string(name)))
}

// These say how well a name fits a family.
const (
	exact = iota
	noisy
	qualified // as in stop_lat
)

// match returns how well a squashed name fits an axis, and what its partner must share with it.
func (f family) match(name string, axis int) (fit int, stem string, ok bool) {
	for _, word := range f.words[axis] {
		before, after, found := strings.Cut(name, word)
		switch {
		case !found:
		case name == word:
			return exact, "", true
		case noise.MatchString(before) && noise.MatchString(after):
			return noisy, strings.Trim(before+"|"+after, "|en"), true
		default:
			return qualified, before + "|" + after, !f.vague
		}
	}
	return 0, "", false
}

// pair is two columns that may be coordinates. The lowest rank is the likeliest.
type pair struct {
	place
	rank int
}

// pairs returns the candidates in a header, the likeliest first.
func pairs(header *record, sample []*record, opts rows.Options) (found []pair) {
	const longestName = 100
	type key struct {
		family, fit int
		stem        string
	}
	groups := map[key][2][]int{}
	for i, cell := range header.cells {
		if len(cell) > longestName {
			continue
		}
		name := squash(cell)
		for n, f := range families {
			for axis := range f.words {
				if fit, stem, ok := f.match(name, axis); ok {
					group := groups[key{n, fit, stem}]
					group[axis] = append(group[axis], i)
					groups[key{n, fit, stem}] = group
				}
			}
		}
	}
	for k, group := range groups {
		for _, x := range group[0][:min(len(group[0]), 2)] { // Two are enough to show a tie.
			for _, y := range group[1][:min(len(group[1]), 2)] {
				p, ok := families[k.family].weigh(x, y, k.fit, sample, opts)
				if ok && x != y {
					found = append(found, p)
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b pair) int { return cmp.Or(a.rank-b.rank, slices.Compare(a.axes, b.axes)) })
	return found
}

// weigh ranks a pair, and rejects one whose names are doubtful and whose values do not help.
func (f family) weigh(x, y, fit int, sample []*record, opts rows.Options) (p pair, ok bool) {
	const wrongUnits, unsure, unused = 2, 4, 8
	p.place = place{axes: []int{x, y}, degrees: f.degrees}
	p.rank = [...]int{exact: 0, noisy: 1, qualified: unsure}[fit]
	if f.degrees == projected(opts) {
		p.rank += wrongUnits
	}
	var given, numeric, inRange int
	var m positions
	for _, r := range sample {
		if len(r.cell(x)) == 0 || infer.Missing(r.cell(x)) {
			continue
		}
		given++
		for _, notation := range notations {
			vx, okX := m.read(r.cell(x), 0, notation)
			vy, okY := m.read(r.cell(y), 1, notation)
			if okX && okY {
				numeric++
				if fitsDegrees(vx, vy) {
					inRange++
				}
				break
			}
		}
	}
	if f.vague && f.degrees { // These words also mean length and width.
		p.rank, numeric = p.rank+unsure, inRange
	}
	if numeric == 0 {
		p.rank += unused
	}
	return p, !f.vague && fit != qualified || numeric*2 >= given
}

// FindCoordinates returns the two columns whose names are the likeliest to be those of coordinates.
func FindCoordinates(names []string) (x, y string, found bool) {
	all := pairs(headerOf(names), nil, rows.Options{})
	if len(all) == 0 {
		return "", "", false
	}
	return names[all[0].axes[0]], names[all[0].axes[1]], true
}
