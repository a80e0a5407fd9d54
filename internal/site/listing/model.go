package listing

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/ledger"
	"portolan/internal/site/stacdoc"
)

// Catalog is the root catalog, or a sub-catalog.
type Catalog struct {
	Stamp
	Dir     string // Dir is empty for the root.
	Outline stacdoc.Outline
	Remote  bool // Remote is false in the publisher's own folder, which has only the pages.
}

// Href returns the address of a file, given its escaped path from the root. It is relative to the
// catalog's folder if the catalog's address is not known.
func (c Catalog) Href(file string) string {
	if c.Address != "" {
		return c.Address + "/" + file
	}
	return c.Relative(file)
}

// Own is Href for a file in the catalog's own folder.
func (c Catalog) Own(name string) string { return c.Href(stacdoc.Escape(path.Join(c.Dir, name))) }

// Relative is Href for a link that must hold wherever the files are. The file is below the catalog's folder.
func (c Catalog) Relative(file string) string {
	return "./" + strings.TrimPrefix(strings.TrimPrefix(file, stacdoc.Escape(c.Dir)), "/")
}

// Collection is what the lists say of a collection. It has only what collection.json and versions.json
// do, so that whoever lists it writes the same lines.
type Collection struct {
	ID        backend.CollectionID
	Outline   stacdoc.Outline
	Versions  []backend.Version // Versions has the kept ones, oldest first.
	Ledger    ledger.Ledger
	Rollbacks []ledger.Rollback
	Marks     ledger.Marks
	Assets    []backend.Asset // Assets are the current version's.
	// Paged says that each version has a page, which is not so where an earlier release last uploaded.
	Paged bool
}

// Current returns the current version. There is none if all are withdrawn.
func (c Collection) Current() (backend.Version, bool) {
	at := slices.IndexFunc(c.Versions, func(v backend.Version) bool { return v.Current })
	if at < 0 {
		return backend.Version{}, false
	}
	return c.Versions[at], true
}

// Path returns the escaped path from the root of a file in the collection's folder.
func (c Collection) Path(name string) string { return stacdoc.Escape(c.ID.Href(name)) }

// Title returns the collection's title, of a length that suits a list.
func (c Collection) Title() string { return clip(cmp.Or(c.Outline.Title, string(c.ID)), titleRunes) }

// Retirement says in a sentence or two that the collection is retired, or is "".
func (c Collection) Retirement() string {
	r := c.Marks.Retirement()
	if r == nil {
		return ""
	}
	text := labelled("Retired", r.Reason)
	if r.Successor != "" {
		text += " Its successor is " + string(r.Successor) + "."
	}
	return text
}

// resolve returns the address of what an href in collection.json leads to, or "" if that is not safe to follow.
func (c Collection) resolve(in Catalog, href string) string {
	u, err := url.Parse(href)
	if err != nil || href == "" || u.Scheme != "" || u.Host != "" || strings.HasPrefix(u.Path, "/") {
		return Web(href)
	}
	folder := url.URL{Path: "/" + c.ID.Href("")}
	return in.Href(unsafeInIRI.Replace(folder.ResolveReference(u).String()[1:]))
}

// unsafeInIRI escapes what net/url lets stand in a query, and RDF does not.
var unsafeInIRI = strings.NewReplacer(
	" ", "%20", "<", "%3C", ">", "%3E", `"`, "%22", "{", "%7B", "}", "%7D", "|", "%7C", `\`, "%5C", "^", "%5E", "`", "%60")

// Web returns an address if it is on the web, and else "".
func Web(address string) string {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" {
		return ""
	}
	return unsafeInIRI.Replace(u.String())
}

// HasFeed reports whether a collection whose current version has those assets gets a feed. Only a remote
// has feeds, and its address is not empty.
func HasFeed(remote string, assets []backend.Asset) bool {
	return remote != "" && !slices.ContainsFunc(assets, func(a backend.Asset) bool {
		first, _, _ := strings.Cut(a.Name, "/")
		return strings.EqualFold(first, layout.Feed)
	})
}

// provider returns the first provider that has one of the roles, trying those in their order.
func (c Collection) provider(roles ...string) stacdoc.Provider {
	for _, role := range roles {
		for _, p := range c.Outline.Providers {
			if p.Is(role) {
				p.Name = clip(p.Name, titleRunes)
				return p
			}
		}
	}
	return stacdoc.Provider{}
}

// A list has no more of a text than these.
const (
	titleRunes = 300
	textRunes  = 5_000
)

func clip(text string, runes int) string {
	start := fmt.Sprintf("%.*s", runes, text)
	if len(start) < len(text) {
		return start + "…"
	}
	return text
}

// labelled returns a sentence such as "Withdrawn: wrong projection."
func labelled(label, reason string) string {
	if reason == "" {
		return label + "."
	}
	return label + ": " + strings.TrimSuffix(clip(reason, textRunes), ".") + "."
}
