package stacdoc

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Child is a link from a catalog to what it holds.
type Child struct {
	Path  string // Path is relative to the catalog.
	Title string
}

// Provider is an entry of a collection's providers.
type Provider struct {
	Name  string   `json:"name"`
	Roles []string `json:"roles,omitempty"` // Each is producer, licensor, processor or host.
	URL   string   `json:"url,omitempty"`
	Email string   `json:"email,omitempty"`
}

// Is reports whether the provider has a role.
func (p Provider) Is(role string) bool { return slices.Contains(p.Roles, role) }

// Outline is what other documents and pages repeat of a catalog or a collection.
type Outline struct {
	ID          string
	Title       string
	Description string
	License     string
	Providers   []Provider
	Children    []Child // Children has only those with relative links.
	Archived    []Child // Archived has the collections whose versions are all withdrawn.
	Thumbnail   string  // Thumbnail is the href of the thumbnail asset.

	doc object
}

// ReadOutline reads a document. An empty one has an empty outline.
func ReadOutline(document []byte) (Outline, error) {
	doc, err := Decode(document)
	if err != nil {
		return Outline{}, fmt.Errorf("it is not a STAC document: %w", err)
	}
	assets, _ := doc["assets"].(object)
	o := Outline{
		ID: Text(doc, "id"), Title: Text(doc, "title"), Description: Text(doc, "description"),
		License: Text(doc, "license"), Providers: providersOf(doc),
		Thumbnail: Text(assets[ThumbnailKey], "href"), doc: doc,
	}
	for _, link := range List(doc, "links") {
		path, relative := relativePath(Text(link, "href"))
		if relative && Text(link, "rel") == "child" {
			o.Children = append(o.Children, Child{Path: path, Title: Text(link, "title")})
		} else if relative && isArchived(link) {
			o.Archived = append(o.Archived, Child{Path: path, Title: Text(link, "title")})
		}
	}
	return o, nil
}

// AllChildren returns a catalog's children, and then its archived collections.
func (o Outline) AllChildren() []Child { return slices.Concat(o.Children, o.Archived) }

func providersOf(doc object) (providers []Provider) {
	_ = Convert(doc["providers"], &providers) // Providers that cannot be read are only left off the pages.
	return providers
}

// relativePath returns the path that an href names below its document's folder.
func relativePath(href string) (string, bool) {
	path, err := url.PathUnescape(strings.TrimPrefix(href, "./"))
	leaves := strings.Contains(href, "://") || strings.HasPrefix(path, "/") || strings.HasPrefix(path, "../")
	return path, err == nil && !leaves
}

// WithoutAssets returns the document, less what makes a large collection's slow to read.
func (o Outline) WithoutAssets() ([]byte, error) {
	doc := maps.Clone(o.doc)
	delete(doc, "assets")
	return Encode(doc)
}
