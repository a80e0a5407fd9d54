package landing

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"portolan/internal/base/layout"
	"portolan/internal/base/limits"
	"portolan/internal/base/mediatype"
	"portolan/internal/base/words"
	"portolan/internal/site/listing"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/webmap"
)

// A page lists no more than these. It links to the documents that have the rest.
const (
	mostDownloads = 100
	mostColumns   = 500
	mostVersions  = 30
	mostLabels    = 30 // This holds for keywords, and for providers.
	openVersions  = 5  // The other versions are folded away.

	leadBytes = 320 // A longer description has a section of its own.
)

var (
	collectionFrame = newFrame(collectionLinks, files, "dataset collection", webmap.Map, webmap.PreviewViewer)
	versionFrame    = newFrame(versionLinks, files, "dataset version", webmap.Map, webmap.ChangeViewer)
	// Every version that was ever pruned has a page, so that has only a few rules of style.
	goneFrame = newFrame(links{OnlyStyle: "gone.css"}, files, "dataset gone")

	collectionLinks = links{Style: "./" + layout.CollectionStyle, Script: "./" + layout.CollectionScript}
	versionLinks    = links{Style: "../" + layout.VersionStyle, Script: "../" + layout.VersionScript}
)

// LinkedFiles returns the files that a collection's pages need, by their paths in its folder.
func LinkedFiles() map[string]string {
	return map[string]string{
		layout.CollectionStyle: collectionFrame.style(), layout.CollectionScript: collectionFrame.script(),
		layout.VersionStyle: versionFrame.style(), layout.VersionScript: versionFrame.script(),
	}
}

// dataset is what the pages of a collection and of its versions share.
type dataset struct {
	pages.Collection
	Head     Head
	Trail    []link
	Here     string // Here ends the trail.
	Up       string // Up leads from the page's folder to the collection's.
	Document string // Document is the name of the STAC document beside the page.

	Canvas    *webmap.Canvas // Canvas is nil if there is nothing to map.
	License   link
	Providers []link
	Keywords  []string
	Downloads some[download]
	Columns   some[stacdoc.Column]
	Rasters   some[pages.Raster]
	Citation  citation
}

type download struct {
	stacdoc.Download
	SaveAs, Bytes string
}

// datasetOf describes the version in c.Current. page is its page's path in the collection's folder.
func datasetOf(c pages.Collection, page string) dataset {
	o := c.Outline
	d := dataset{
		Collection: c, Head: Head{Title: o.Title, Description: o.Description},
		Trail: trail(string(c.ID)), Here: o.Title, Up: "./", Document: layout.Collection,
		License:  licenseOf(o),
		Keywords: firstOf(o.Keywords(), mostLabels).Shown,
		Columns:  firstOf(o.Columns(), mostColumns),
		Rasters:  firstOf(c.Rasters, mostDownloads),
	}
	if page != layout.Landing {
		d.descend(c.Current.Number)
	} else if listing.HasFeed(c.Remote, c.Current.Assets) {
		d.Head.Feed = d.Up + layout.Feed
	}
	for _, provider := range firstOf(o.Providers, mostLabels).Shown {
		to := link{provider.Name, web(provider.URL), strings.Join(provider.Roles, ", ")}
		if to.Href == "" && provider.Email != "" {
			to.Href = "mailto:" + url.PathEscape(provider.Email)
		}
		d.Providers = append(d.Providers, to)
	}
	t := c.Current.Table
	if t != nil && (t.GeometryColumn != "" || t.BBox != nil) {
		d.Canvas = &webmap.Canvas{Basemap: c.About.Basemap, Credit: c.About.BasemapAttribution}
		d.Head.Basemap = originOf(c.About.Basemap)
	}
	d.listDownloads(o.Downloads())
	d.Citation = citationOf(c, d.address(layout.VersionPage(c.Current.Number)))
	d.Head.LinkedData = d.linkedData(page)
	return d
}

// descend moves the page to the folder of versions.
func (d *dataset) descend(number string) {
	for i := range d.Trail {
		d.Trail[i].Href = "../" + d.Trail[i].Href
	}
	d.Up, d.Here, d.Document = "../", "Version "+number, number+".json"
	d.Trail = append(d.Trail, link{Title: d.Outline.Title, Href: d.Up + layout.Landing})
	d.Head.Title = words.Clip(d.Outline.Title, 150) + ", version " + number
}

// address returns the web address of a file in the collection's folder, or "" if that is not known.
func (d *dataset) address(name string) string {
	root := listing.Web(d.Remote)
	if root == "" {
		return ""
	}
	return strings.TrimSuffix(root, "/") + strings.TrimPrefix(relative(d.ID.Href(name)), ".")
}

func originOf(tiles string) string {
	host, _, _ := strings.Cut(tiles, "{")
	u, err := url.Parse(host)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

func (d *dataset) listDownloads(all []stacdoc.Download) {
	d.Downloads.Total = len(all)
	for _, file := range firstOf(all, mostDownloads).Shown {
		file.Href = cmp.Or(web(file.Href), inSite(file.Href))
		listed := download{Download: file, SaveAs: words.Clip(path.Base(file.Name), limits.NamePartBytes)}
		if file.Size >= 0 {
			listed.Bytes = humanize.Bytes(uint64(file.Size))
		}
		d.Downloads.Shown = append(d.Downloads.Shown, listed)
		if file.Made && file.MediaType == mediatype.PMTiles && d.Canvas != nil {
			d.Canvas.Tiles = file.Href + "?v=" + file.SHA256[:min(12, len(file.SHA256))] // A cache must not mix two.
		}
	}
}

// HasLatest reports whether a download is at a fixed address.
func (d dataset) HasLatest() bool {
	return slices.ContainsFunc(d.Downloads.Shown, func(file download) bool { return file.Latest })
}

// Described reports whether a column has a description.
func (d dataset) Described() bool {
	return slices.ContainsFunc(d.Columns.Shown, func(c stacdoc.Column) bool { return c.Description != "" })
}

// Measured reports whether a column has a unit.
func (d dataset) Measured() bool {
	return slices.ContainsFunc(d.Columns.Shown, func(c stacdoc.Column) bool { return c.Unit != "" })
}

// Heir returns the link to the collection that follows a retired one.
func (d dataset) Heir() link {
	up := d.Up + strings.Repeat("../", stacdoc.Depth(string(d.ID)))
	href := up + strings.TrimPrefix(relative(d.Retired.Successor.Href(layout.Landing)), "./")
	return link{Title: string(d.Retired.Successor), Href: href}
}

// Day spells a date as the pages do.
func (dataset) Day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Collection returns a collection's page.
func Collection(c pages.Collection) ([]byte, error) {
	entries := firstOf(c.History.Entries, mostVersions)
	recent := firstOf(entries.Shown, openVersions).Shown
	return collectionFrame.signed("collection", struct {
		dataset
		Thumbnail     string
		Brief         bool // Brief is true if the whole description fits under the title.
		Recent, Older []pages.Entry
		Unlisted      bool // Unlisted is true if the page leaves out some versions.
		Gone          some[pages.Gone]
	}{
		datasetOf(c, layout.Landing), inSite(c.Outline.Thumbnail), len(c.Outline.Description) <= leadBytes,
		recent, entries.Shown[len(recent):], entries.Cut(), firstOf(c.History.Gone, mostVersions),
	})
}
