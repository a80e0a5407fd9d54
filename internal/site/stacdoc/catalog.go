package stacdoc

import (
	"cmp"
	"maps"
	"slices"
	"time"

	gostac "github.com/planetlabs/go-stac"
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
	title := cmp.Or(c.Title, Text(doc, "title"), TitleOf(c.Name))
	typed := gostac.Catalog{
		Version: Version, Id: cmp.Or(Text(doc, "id"), c.Name), Title: title,
		Description: cmp.Or(c.Description, Text(doc, "description"), CatalogDescription),
		Links:       CommonLinks(c.Path, 0), Extensions: []gostac.Extension{Profile},
	}
	for _, child := range c.Children {
		typed.Links = append(typed.Links, JSONLink("child", "./"+Escape(child.Path), child.Title))
	}
	var generated object
	if err := Convert(typed, &generated); err != nil {
		return nil, err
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
