package landing

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/site/stacdoc"
)

// mostChildren is the most that a catalog's page lists. It links to the document that has the rest.
const mostChildren = 10_000

var catalogFrame = NewFrame(files, "catalog")

// Catalog returns the page of the catalog in the folder dir, which is "" for the root.
func Catalog(dir string, o stacdoc.Outline) ([]byte, error) {
	var children []link
	for _, child := range o.Children {
		folder, name := path.Split(child.Path)
		to := link{
			Title: cmp.Or(child.Title, path.Clean(folder)),
			Href:  relative(folder + layout.Landing),
			Note:  strings.TrimSuffix(folder, "/"),
		}
		if name == layout.Catalog {
			to.Note += "/…"
		} else if name != layout.Collection {
			// This is the publisher's own link, to something that has no page.
			to.Href = relative(child.Path)
			to.Note = child.Path
		}
		children = append(children, to)
	}
	slices.SortStableFunc(children, func(a, b link) int {
		return cmp.Compare(strings.ToLower(a.Title), strings.ToLower(b.Title))
	})
	return catalogFrame.signed("catalog", struct {
		Head     Head
		Outline  stacdoc.Outline
		Trail    []link
		Children some[link]
	}{Head{Title: o.Title, Description: o.Description}, o, trail(dir), firstOf(children, mostChildren)})
}
