package landing

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"portolan/internal/base/words"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
)

// citation is how to cite one version.
type citation struct {
	Text string
	// BibTeX is an entry without its closing brace, so that a browser can add the address.
	BibTeX string
	// Unaddressed says that the version's address was not known.
	Unaddressed bool
}

func namesOf(providers []stacdoc.Provider, role string) (names []string) {
	for _, p := range firstOf(providers, mostLabels).Shown {
		if p.Is(role) {
			names = append(names, unbroken(p.Name))
		}
	}
	return names
}

func unbroken(text string) string { return strings.Join(strings.Fields(words.Clip(text, 2000)), " ") }

func citationOf(c pages.Collection, address string) citation {
	title, year, number := unbroken(c.Outline.Title), c.Current.Created.UTC().Format("2006"), c.Current.Number
	hosts := namesOf(c.Outline.Providers, "host")
	authors := namesOf(c.Outline.Providers, "producer")
	work := fmt.Sprintf("%s (version %s) [Data set]", title, number)
	parts := []string{work + " (" + year + ")"}
	if len(authors) > 0 {
		parts = []string{strings.Join(authors, ", ") + " (" + year + ")", work}
	}
	if !slices.Equal(hosts, authors) {
		parts = append(parts, hosts...)
	}
	if c.About.Citation != "" { // The publisher's own wording lacks only the version.
		parts = []string{strings.TrimSuffix(unbroken(c.About.Citation), "."), "Version " + number}
	}
	cited := citation{Text: strings.Join(parts, ". ") + ".", Unaddressed: address == ""}
	for _, identifier := range []string{doiAddress(c.About.DOI), address} {
		cited.Text = strings.TrimSpace(cited.Text + " " + identifier)
	}

	var groups []string
	for _, name := range authors { // Braces keep an organisation's name from being taken for a person's.
		groups = append(groups, "{"+inTeX.Replace(name)+"}")
	}
	cited.BibTeX = "@misc{" + notInKey.ReplaceAllString(string(c.ID)+"_"+number, "_") + ","
	for _, field := range [][2]string{
		{"author", strings.Join(groups, " and ")}, {"title", "{" + inTeX.Replace(title) + "}"}, {"year", year},
		{"version", inTeX.Replace(number)}, {"publisher", inTeX.Replace(strings.Join(hosts, ", "))},
		{"note", "Data set, version " + inTeX.Replace(number)},
		{"doi", inAddress.Replace(unbroken(c.About.DOI))}, {"url", inAddress.Replace(address)},
	} {
		if field[1] != "" {
			cited.BibTeX += fmt.Sprintf("\n  %s = {%s},", field[0], field[1])
		}
	}
	return cited
}

func doiAddress(doi string) string {
	if doi == "" {
		return ""
	}
	return cmp.Or(web(doi), "https://doi.org/"+inAddress.Replace(unbroken(doi)))
}

var (
	notInKey = regexp.MustCompile(`[^A-Za-z0-9.-]+`)
	// BibTeX counts braces even after a backslash, so they are spelt out.
	inTeX = strings.NewReplacer(`\`, `\textbackslash{}`, "{", `\textbraceleft{}`, "}", `\textbraceright{}`,
		"$", `\$`, "&", `\&`, "#", `\#`, "%", `\%`, "_", `\_`, "~", `\textasciitilde{}`, "^", `\textasciicircum{}`,
		"<", `\textless{}`, ">", `\textgreater{}`, "|", `\textbar{}`, `"`, `{\textquotedbl}`, "@", "{@}")
	inAddress = strings.NewReplacer(`\`, "%5C", "{", "%7B", "}", "%7D", " ", "%20", "^", "%5E", "$", "%24")
)
