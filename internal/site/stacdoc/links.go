package stacdoc

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
)

// profiles starts the address of every version of the Portolan profile. A document declares only one.
const profiles = "https://schemas.portolan-sdi.org/portolan/"

// Profile is the extension that every document declares.
const Profile = profiles + "v0.2.0/schema.json"

// New returns what every document of a type has. It lies nested folders below the folder of the catalog or
// the collection at path.
func New(kind, path string, nested int) object {
	links := []any{JSONLink("root", Up(Depth(path)+nested)+layout.Catalog, "Root catalog")}
	if path != "" {
		links = append(links, JSONLink("parent", Up(1+nested)+layout.Catalog, "Parent catalog"))
	}
	links = append(links,
		Link("describedby", Up(nested)+layout.Readme, mediatype.Markdown, "Description"),
		Link("agents", Up(nested)+layout.Agents, mediatype.Markdown, "Guide for agents"))
	return object{"type": kind, "stac_version": "1.1.0", "stac_extensions": []any{Profile}, "links": links}
}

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

// Link returns a link. Its media type and its title may be empty.
func Link(rel, href, mediaType, title string) object {
	return Filled(object{"rel": rel, "href": href, "type": mediaType, "title": title})
}

// JSONLink returns a link to a JSON document.
func JSONLink(rel, href, title string) object { return Link(rel, href, mediatype.JSON, title) }

// AddLinks adds links after those that a document has.
func AddLinks(doc object, links ...any) { doc["links"] = append(List(doc, "links"), links...) }

// MergeLinks returns the generated links, and then the existing ones that are not among
// them. It drops an existing link that was generated with one of the owned relations.
func MergeLinks(generated, existing object, owned ...string) []any {
	links := List(generated, "links")
	byTarget := map[string]object{}
	target := func(link any) string { return Text(link, "rel") + " " + strings.TrimPrefix(Text(link, "href"), "./") }
	for _, link := range links {
		byTarget[target(link)], _ = link.(object)
	}
	for _, link := range List(existing, "links") {
		same := byTarget[target(link)]
		if same != nil {
			KeepExtras(same, link)
		} else if !isGeneratedLink(link, owned) {
			links = append(links, link)
		}
	}
	return links
}

// isGeneratedLink reports whether a link has one of the relations and could be Portolan's
// own. Those are all relative, so a link to a web address is the publisher's.
func isGeneratedLink(link any, relations []string) bool {
	href := Text(link, "href")
	isWeb := strings.HasPrefix(href, "https://") || strings.HasPrefix(href, "http://")
	return !isWeb && slices.Contains(relations, Text(link, "rel"))
}

// DropLinks removes the links of a document for which unwanted is true.
func DropLinks(doc object, unwanted func(link any) bool) {
	doc["links"] = slices.DeleteFunc(List(doc, "links"), unwanted)
}
