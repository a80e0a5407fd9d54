package stacdoc

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	gostac "github.com/planetlabs/go-stac"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
)

// Version is the version of STAC that the documents follow.
const Version = "1.1.0"

// profiles starts the address of every version of the Portolan profile. A document declares only one.
const profiles = "https://schemas.portolan-sdi.org/portolan/"

// Profile is the extension that every document declares.
var Profile = Extension{Address: profiles + "v0.2.0/schema.json"}

// Extension is a set of fields in the form that go-stac takes.
type Extension struct {
	Address string
	Fields  object
}

func (e Extension) URI() string           { return e.Address }
func (e Extension) Decode(object) error   { return gostac.ErrExtensionDoesNotApply }
func (e Extension) Encode(o object) error { maps.Copy(o, e.Fields); return nil }

// MergeExtensions returns the generated extensions and those that the publisher added.
func MergeExtensions(generated, existing object, owned ...string) []any {
	all := List(generated, "stac_extensions")
	for _, uri := range List(existing, "stac_extensions") {
		s, ok := uri.(string)
		if ok && !strings.HasPrefix(s, profiles) && !slices.Contains(owned, s) && !slices.Contains(all, uri) {
			all = append(all, uri)
		}
	}
	return all
}

// Escape percent-encodes a relative path for use as an href.
func Escape(path string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	return strings.Join(parts, "/")
}

// Up returns the prefix that climbs that many folders.
func Up(levels int) string { return cmp.Or(strings.Repeat("../", levels), "./") }

// Depth returns how many folders lie between the catalog's root and a path's end.
func Depth(path string) int {
	if path == "" {
		return 0
	}
	return strings.Count(path, "/") + 1
}

// CommonLinks returns the links of a document that lies nested folders below the
// folder of the catalog or collection at path.
func CommonLinks(path string, nested int) []*gostac.Link {
	links := []*gostac.Link{JSONLink("root", Up(Depth(path)+nested)+layout.Catalog, "Root catalog")}
	if path != "" {
		links = append(links, JSONLink("parent", Up(1+nested)+layout.Catalog, "Parent catalog"))
	}
	return append(links,
		MarkdownLink("describedby", Up(nested)+layout.Readme, "Description"),
		MarkdownLink("agents", Up(nested)+layout.Agents, "Guide for agents"))
}

// JSONLink returns a link to a JSON document.
func JSONLink(rel, href, title string) *gostac.Link {
	return &gostac.Link{Rel: rel, Href: href, Type: mediatype.JSON, Title: title}
}

// MarkdownLink returns a link to a Markdown page.
func MarkdownLink(rel, href, title string) *gostac.Link {
	return &gostac.Link{Rel: rel, Href: href, Type: mediatype.Markdown, Title: title}
}
