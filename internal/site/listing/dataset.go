package listing

import (
	"cmp"
	"encoding/json"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/site/stacdoc"
)

// This file has what the two kinds of DCAT share.

// A dataset has no more than these. Its page has the rest.
const (
	mostDistributions = 20
	mostKeywords      = 50
)

// Object is a JSON object.
type Object = map[string]any

// JSONLine returns an object as a line whose first member, which start opens, is a collection's name.
// It is safe inside a page's script element.
func JSONLine(start string, id backend.CollectionID, members Object) ([][]byte, error) {
	rest, err := json.Marshal(stacdoc.Filled(members))
	if err != nil {
		return nil, err
	}
	return [][]byte{append([]byte(start+string(id)+`",`), rest[1:]...)}, nil
}

// OpenJSON returns an object whose last member is a list of lines. It lacks its closing brace.
func OpenJSON(members Object, list string, lines [][]byte) ([]byte, error) {
	head, err := json.Marshal(stacdoc.Filled(members))
	if err != nil {
		return nil, err
	}
	return Between(strings.TrimSuffix(string(head), "}")+`,"`+list+`":[`, lines, ",", "]"), nil
}

// node returns an object of a type, or nil if the member that it cannot do without is empty.
func node(kind, needed string, members Object) Object {
	if members[needed] == "" {
		return nil
	}
	members["@type"] = kind
	return stacdoc.Filled(members)
}

func (c Collection) description() string {
	text := clip(cmp.Or(c.Outline.Description, c.Title()), textRunes)
	return strings.TrimSpace(c.Retirement() + "\n\n" + text)
}

func (c Collection) keywords() (keywords []string) {
	for _, keyword := range c.Outline.Keywords() {
		keyword = clip(strings.TrimSpace(keyword), titleRunes)
		if keyword != "" && len(keywords) < mostKeywords && !slices.Contains(keywords, keyword) {
			keywords = append(keywords, keyword)
		}
	}
	return keywords
}

func (c Collection) license(in Catalog) string {
	return cmp.Or(c.resolve(in, c.Outline.Link("license")), stacdoc.LicenseURL(c.Outline.License))
}

// contact returns the name and the mailto: address of the host, or else of the first provider that has one.
func (c Collection) contact() (name, mailto string) {
	for _, p := range append([]stacdoc.Provider{c.provider("host")}, c.Outline.Providers...) {
		address, err := mail.ParseAddress(strings.TrimPrefix(p.Email, "mailto:"))
		if err == nil {
			return clip(p.Name, titleRunes), "mailto:" + url.PathEscape(address.Address)
		}
	}
	return c.provider("host").Name, ""
}

var plainMediaType = regexp.MustCompile(`^[-\w]+/[-\w.+]+`)

// downloads returns the files with their addresses, and with media types that have no parameters.
func (c Collection) downloads(in Catalog) (all []stacdoc.Download) {
	for _, d := range c.Outline.Downloads() {
		d.Name = clip(d.Name, titleRunes)
		d.Href = c.resolve(in, d.Href)
		d.MediaType = cmp.Or(plainMediaType.FindString(d.MediaType), "application/octet-stream")
		if d.Href != "" && len(all) < mostDistributions {
			all = append(all, d)
		}
	}
	return all
}
