package listing

import (
	"encoding/xml"
	"fmt"
	"html"

	"portolan/internal/base/layout"
)

// mostInSitemap is the protocol's limit, less the catalog's own page.
const mostInSitemap = 50_000 - 1

// Sitemap leads search engines to each collection's page. It needs the catalog's address.
var Sitemap = Format{
	Name: layout.Sitemap, MediaType: "application/xml",
	Lists: []List{{Start: sitemapStart, Lines: sitemapLines}},
	Frame: func(c Catalog, lists [][][]byte) ([]byte, error) {
		head := xml.Header + `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">` +
			sitemapStart(c) + layout.Landing + "</loc></url>"
		return Between(head, lists[0][:min(len(lists[0]), mostInSitemap)], "", "</urlset>\n"), nil
	},
}

func sitemapStart(c Catalog) string { return "<url><loc>" + html.EscapeString(c.Address) + "/" }

func sitemapLines(in Catalog, c Collection) ([][]byte, error) {
	_, offered := c.Current()
	if !offered {
		return nil, nil
	}
	modified := c.Modified().Format(timeFormat)
	text := fmt.Appendf(nil, "%s%s</loc><lastmod>%s</lastmod></url>", sitemapStart(in), c.Path(layout.Landing), modified)
	return [][]byte{text}, nil
}
