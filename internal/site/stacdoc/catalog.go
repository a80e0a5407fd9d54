package stacdoc

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"portolan/internal/base/layout"
)

// Catalog is the root catalog, or a sub-catalog above nested collections.
type Catalog struct {
	Path string // Path is that of its folder, such as "transport". It is empty for the root.
	Name string // Name is its ID, unless the document has one.
	// An empty title or description leaves the document's own value alone.
	Title, Description string
	Children           []Child   // Children are added or updated. The document's other children stay.
	Updated            time.Time // A zero time leaves the document's as it is.
}

// Document returns catalog.json. existing is the present one, or nil.
func (c Catalog) Document(existing []byte) ([]byte, error) {
	doc, err := Decode(existing)
	if err != nil {
		return nil, err
	}
	generated := New("Catalog", c.Path, 0)
	generated["id"] = cmp.Or(Text(doc, "id"), c.Name)
	generated["title"] = cmp.Or(c.Title, Text(doc, "title"), TitleOf(c.Name))
	generated["description"] = cmp.Or(c.Description, Text(doc, "description"), catalogDescription)
	for _, child := range c.Children {
		AddLinks(generated, JSONLink("child", "./"+Escape(child.Path), child.Title))
	}
	owned := []string{"root"}
	if c.Path != "" {
		owned = append(owned, "parent")
	}
	links := MergeLinks(generated, doc, owned...)
	// The children are sorted, so that the order of publishing does not show.
	order := func(link any) string {
		if Text(link, "rel") == "child" {
			return Text(link, "href")
		}
		return ""
	}
	slices.SortStableFunc(links, func(a, b any) int { return cmp.Compare(order(a), order(b)) })
	generated["links"] = links
	generated["stac_extensions"] = MergeExtensions(generated, doc)
	if !c.Updated.IsZero() {
		updated := c.Updated.UTC().Format(time.RFC3339)
		generated["updated"] = max(updated, Text(doc, "updated"))
	}
	maps.Copy(doc, generated)
	return Encode(doc)
}

// Archives is the relation of a catalog to a collection whose versions are all
// withdrawn. Browsers do not follow it, but a clone does.
const Archives = "archives"

func isArchived(link any) bool {
	return Text(link, "rel") == Archives && strings.HasSuffix(Text(link, "href"), "/"+layout.Collection)
}

// Archive turns a catalog's links to some children, which are given by their paths, into archived ones. For
// a child that is false, it removes the archived link instead, since the catalog has the child's again.
func Archive(catalog []byte, children map[string]bool) ([]byte, error) {
	doc, err := Decode(catalog)
	if err != nil {
		return nil, err
	}
	var links []any
	for _, link := range List(doc, "links") {
		path, _ := relativePath(Text(link, "href"))
		archived, given := children[path]
		if given && isArchived(link) {
			continue
		}
		if archived && Text(link, "rel") == "child" {
			link.(object)["rel"] = Archives
		}
		links = append(links, link)
	}
	// The children come last, as the catalog's writer leaves them.
	rank := func(link any) string {
		if Text(link, "rel") == "child" {
			return "2"
		}
		if isArchived(link) {
			return "1" + Text(link, "href")
		}
		return ""
	}
	slices.SortStableFunc(links, func(a, b any) int { return strings.Compare(rank(a), rank(b)) })
	doc["links"] = links
	return Encode(doc)
}

// MirrorCatalog returns the document to pass to Document for a mirror: the local
// one, but with the children that the mirror has. Those are the ones that have been
// uploaded, by this publisher or by another. mirrored may be nil.
func MirrorCatalog(local, mirrored []byte) ([]byte, error) {
	doc, err := Decode(local)
	if err != nil {
		return nil, err
	}
	theirs, err := Decode(mirrored)
	if err != nil {
		// A document that cannot be read is replaced.
		theirs = object{}
	}
	isOwnChild := func(link any) bool {
		_, relative := relativePath(Text(link, "href"))
		return relative && (Text(link, "rel") == "child" || isArchived(link))
	}
	DropLinks(doc, isOwnChild)
	// A document has one address, so a new self link replaces the old one.
	isSelf := func(link any) bool { return Text(link, "rel") == "self" }
	if slices.ContainsFunc(List(doc, "links"), isSelf) {
		DropLinks(theirs, isSelf)
	}
	doc["links"] = MergeLinks(doc, theirs)
	updated := Text(theirs, "updated")
	if updated != "" {
		doc["updated"] = max(updated, Text(doc, "updated"))
	}
	KeepExtras(doc, theirs)
	return Encode(doc)
}
