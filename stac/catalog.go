package stac

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	gostac "github.com/planetlabs/go-stac"

	"portolan/internal/mediatype"
)

// Catalog is the root catalog, or a sub-catalog above nested collections.
type Catalog struct {
	Path     string // of its folder below the root, such as "transport"; empty for the root
	Name     string // its ID, unless the document has one
	Metadata Metadata
	Children []Child   // links to add or update; the document's other children stay
	Updated  time.Time // zero leaves it as it is
}

// Child is a link from a catalog to what it holds.
type Child struct {
	Path  string // relative to the catalog, such as "parks/collection.json"
	Title string
}

// Document returns catalog.json. existing is the present one, or nil.
func (c Catalog) Document(existing []byte) ([]byte, error) {
	doc, err := decode(existing)
	if err != nil {
		return nil, err
	}
	title := cmp.Or(c.Metadata.Title, text(doc, "title"), titleOf(c.Name))
	typed := gostac.Catalog{
		Version: stacVersion, Id: cmp.Or(text(doc, "id"), c.Name), Title: title,
		Description: cmp.Or(c.Metadata.Description, text(doc, "description"), catalogDescription),
		Links:       commonLinks(c.Path, 0), Extensions: []gostac.Extension{extension{uri: profileExtension}},
	}
	for _, child := range c.Children {
		typed.Links = append(typed.Links, &gostac.Link{Rel: "child", Href: "./" + escape(child.Path), Type: mediatype.JSON, Title: child.Title})
	}
	var generated object
	if err := convert(typed, &generated); err != nil {
		return nil, err
	}
	links := mergeLinks(generated, doc, "root", "parent", "self")
	// Sorted, so that the order of publishing does not show.
	order := func(link any) string {
		if text(link, "rel") == "child" {
			return text(link, "href")
		}
		return ""
	}
	slices.SortStableFunc(links, func(a, b any) int { return cmp.Compare(order(a), order(b)) })
	generated["links"], generated["stac_extensions"] = links, mergeExtensions(generated, doc)
	if updated := c.Updated.UTC().Format(time.RFC3339); !c.Updated.IsZero() {
		generated["updated"] = max(updated, text(doc, "updated"))
	}
	maps.Copy(doc, generated)
	return encode(doc)
}

// Outline is what other documents and pages repeat of a catalog or a collection.
type Outline struct {
	ID          string
	Title       string
	Description string
	License     string
	Providers   []Provider
	Children    []Child // those with relative links
	Thumbnail   string  // the href of the thumbnail asset
}

// ReadOutline reads a document. An empty one has an empty outline.
func ReadOutline(document []byte) (Outline, error) {
	doc, err := decode(document)
	if err != nil {
		return Outline{}, fmt.Errorf("it is not a STAC document: %w", err)
	}
	assets, _ := doc["assets"].(object)
	o := Outline{
		ID: text(doc, "id"), Title: text(doc, "title"), Description: text(doc, "description"), License: text(doc, "license"),
		Providers: providersOf(doc), Thumbnail: text(assets[thumbnailKey], "href"),
	}
	for _, link := range list(doc, "links") {
		if path, relative := relativePath(text(link, "href")); relative && text(link, "rel") == "child" {
			o.Children = append(o.Children, Child{Path: path, Title: text(link, "title")})
		}
	}
	return o, nil
}

func providersOf(doc object) (providers []Provider) {
	_ = convert(doc["providers"], &providers) // whatever the publisher wrote there stays as it is
	return providers
}

// relativePath returns the path that an href names below its document's folder.
func relativePath(href string) (string, bool) {
	path, err := url.PathUnescape(strings.TrimPrefix(href, "./"))
	return path, err == nil && !strings.Contains(href, "://") && !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "../")
}

// MirrorCatalog returns the document to pass to Document for a mirror: the local
// one, but with the children that the mirror has. Those are the ones that have been
// uploaded, by this publisher or by another. mirrored may be nil.
func MirrorCatalog(local, mirrored []byte) ([]byte, error) {
	doc, err := decode(local)
	if err != nil {
		return nil, err
	}
	theirs, _ := decode(mirrored) // one that cannot be read is replaced
	isOwnChild := func(link any) bool {
		_, relative := relativePath(text(link, "href"))
		return relative && text(link, "rel") == "child"
	}
	doc["links"] = slices.DeleteFunc(list(doc, "links"), isOwnChild)
	doc["links"] = mergeLinks(doc, theirs)
	if updated := text(theirs, "updated"); updated != "" {
		doc["updated"] = max(updated, text(doc, "updated"))
	}
	keepExtras(doc, theirs)
	return encode(doc)
}
