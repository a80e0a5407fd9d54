package landing

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/site/stacdoc"
)

// link has no Href if its address is not safe to follow.
type link struct{ Title, Href, Note string }

// some is the start of a list.
type some[T any] struct {
	Shown []T
	Total int
}

func firstOf[T any](all []T, most int) some[T] { return some[T]{all[:min(len(all), most)], len(all)} }

// Cut reports whether the list goes on.
func (s some[T]) Cut() bool { return s.Total > len(s.Shown) }

func licenseOf(o stacdoc.Outline) link {
	href := cmp.Or(web(o.Link("license")), inSite(o.Link("license")))
	switch {
	case o.License != "other" && o.License != "":
		return link{Title: o.License, Href: cmp.Or(href, stacdoc.LicenseURL(o.License))}
	case href != "":
		return link{Title: "The publisher's terms", Href: href}
	}
	return link{Title: "Not stated"}
}

// trail returns the links to the catalogs above a folder. They are named after their
// folders, so that a new title up there does not outdate every page below.
func trail(dir string) (links []link) {
	if dir == "" {
		return nil
	}
	above := layout.Folders(dir)
	above = above[:len(above)-1]
	for i, folder := range above {
		href := strings.Repeat("../", len(above)-i) + layout.Landing
		links = append(links, link{Title: stacdoc.TitleOf(cmp.Or(folder, "catalog")), Href: href})
	}
	return links
}

func relative(file string) string { return "./" + (&url.URL{Path: file}).EscapedPath() }

// web returns an href if it is that of a web page or a mailbox, and else "".
func web(href string) string {
	u, err := url.Parse(href)
	if err != nil || !slices.Contains([]string{"http", "https", "mailto"}, u.Scheme) {
		return ""
	}
	return href
}

// inSite returns an href if it is relative, and else "".
func inSite(href string) string {
	u, err := url.Parse(href)
	if err != nil || u.Scheme != "" || strings.HasPrefix(strings.TrimSpace(href), "/") || strings.Contains(href, `\`) {
		return ""
	}
	return href
}
