package landing

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"portolan/internal/base/layout"
	"portolan/internal/base/limits"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
)

// A page lists no more than these. It links to the documents that have the rest.
const (
	mostDownloads = 100
	mostColumns   = 500
	mostVersions  = 30
	mostLabels    = 30 // This holds for keywords, and for providers.
	openVersions  = 5  // The other versions are folded away.
)

var collectionFrame = NewFrame(files, "page")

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

type collection struct {
	pages.Collection
	Head          Head
	Trail         []link
	Thumbnail     string
	License       link
	Providers     []link
	Keywords      []string
	Downloads     some[download]
	Columns       some[stacdoc.Column]
	Described     bool // Described is true if a column has a description.
	Measured      bool // Measured is true if a column has a unit.
	Recent, Older []pages.Entry
	Unlisted      bool // Unlisted is true if the page leaves out some versions.
}

type download struct {
	link
	Name, Format, Size string
}

// Collection returns a collection's page.
func Collection(c pages.Collection) ([]byte, error) {
	o, entries := c.Outline, firstOf(c.History.Entries, mostVersions)
	p := collection{
		Collection: c,
		Head:       Head{Title: o.Title, Description: o.Description},
		Trail:      trail(string(c.ID)),
		License:    licenseOf(o),
		Keywords:   firstOf(o.Keywords(), mostLabels).Shown,
		Columns:    firstOf(o.Columns(), mostColumns),
		Recent:     firstOf(entries.Shown, openVersions).Shown,
		Unlisted:   entries.Cut(),
	}
	p.Older = entries.Shown[len(p.Recent):]
	p.Described = slices.ContainsFunc(p.Columns.Shown, func(c stacdoc.Column) bool { return c.Description != "" })
	p.Measured = slices.ContainsFunc(p.Columns.Shown, func(c stacdoc.Column) bool { return c.Unit != "" })
	for _, provider := range firstOf(o.Providers, mostLabels).Shown {
		to := link{provider.Name, web(provider.URL), strings.Join(provider.Roles, ", ")}
		if to.Href == "" && provider.Email != "" {
			to.Href = "mailto:" + url.PathEscape(provider.Email)
		}
		p.Providers = append(p.Providers, to)
	}
	p.listAssets(o.Assets())
	return collectionFrame.signed("collection", p)
}

func (p *collection) listAssets(assets []stacdoc.Asset) {
	for _, a := range assets {
		switch {
		case slices.Contains(a.Roles, "thumbnail"):
			p.Thumbnail = cmp.Or(p.Thumbnail, inSite(a.Href))
		case strings.Contains(a.Type, "iceberg"):
			// The table's metadata is for engines, and the examples name it.
		default:
			p.Downloads.Total++
			if p.Downloads.Total <= mostDownloads {
				p.Downloads.Shown = append(p.Downloads.Shown, downloadOf(a))
			}
		}
	}
}

func downloadOf(a stacdoc.Asset) download {
	d := download{link: link{Title: a.Title, Href: cmp.Or(web(a.Href), inSite(a.Href))}, Format: a.Type}
	if slices.Contains(a.Roles, "source") {
		d.Note = "original"
	} else if !slices.Contains(a.Roles, "data") {
		d.Note = strings.Join(a.Roles, ", ")
	}
	extension := path.Ext(a.Href)
	if len(extension) > 1 && !strings.ContainsAny(extension, "?#") {
		d.Format = cmp.Or(formats[strings.ToLower(extension)], strings.ToUpper(extension[1:]))
		// A stored file's own name ends in a token, so it is saved under the asset's.
		name := strings.TrimSuffix(a.Key, ".source")
		if strings.EqualFold(path.Ext(name), extension) {
			d.Name = Clip(path.Base(name), limits.NamePartBytes)
		}
	}
	if a.Size >= 0 {
		d.Size = humanize.Bytes(uint64(a.Size))
	}
	return d
}

var formats = map[string]string{
	".parquet": "Parquet", ".geoparquet": "GeoParquet", ".geojson": "GeoJSON", ".gpkg": "GeoPackage",
	".shp": "Shapefile", ".fgb": "FlatGeobuf", ".tif": "TIFF", ".pmtiles": "PMTiles",
	".md": "Markdown", ".txt": "Text", ".xlsx": "Excel",
}

func licenseOf(o stacdoc.Outline) link {
	href := cmp.Or(web(o.Link("license")), inSite(o.Link("license")))
	switch {
	case o.License != "other" && o.License != "":
		return link{Title: o.License, Href: href}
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
