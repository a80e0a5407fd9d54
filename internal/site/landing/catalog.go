package landing

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/base/words"
	"portolan/internal/site/listing"
	"portolan/internal/site/stacdoc"
)

const (
	summaryBytes = 180    // A card shows this much of a description.
	columnsBytes = 20_000 // Search finds the columns whose names fit in this.
	mostFolders  = 200
	cardKeywords = 4 // A card shows this many, and search finds the others too.
)

// These start a collection's two lines in the page.
const (
	cardStart    = `<li data-id="`
	datasetStart = `{"identifier":"`
)

var catalogFrame = NewFrame(files, "catalog")

// CatalogPage is a catalog's page. It has a card for each collection at any depth below the catalog.
var CatalogPage = listing.Format{
	Name: layout.Landing, MediaType: mediatype.Of(layout.Landing), Frame: catalogPage,
	Lists: []listing.List{
		{Start: listing.Always(cardStart), Lines: cardLine, Ranked: true},
		{Start: listing.Always(datasetStart), Lines: datasetLine},
	},
}

func catalogPage(c listing.Catalog, lists [][][]byte) ([]byte, error) {
	o := c.Outline
	about := listing.Object{
		"@context": "https://schema.org/", "@type": "DataCatalog", "url": c.Own(layout.Landing),
		"name": words.Clip(o.Title, 500), "description": summary(o.Description, 5_000),
	}
	if c.Publisher != "" {
		about["publisher"] = listing.Object{"@type": "Organization", "name": c.Publisher}
	}
	linkedData, err := listing.OpenJSON(about, "dataset", lists[1])
	if err != nil {
		return nil, err
	}
	head := Head{Title: o.Title, Description: o.Description}
	if c.Remote && c.Dir == "" {
		head.Feed = "./" + layout.Feed
	}
	var page bytes.Buffer
	err = catalogFrame.Write(&page, "catalog", struct {
		listing.Catalog
		Head       Head
		Trail      []link
		Folders    []link
		Count      int
		Cards      template.HTML
		LinkedData template.JS
	}{
		c, head, trail(c.Dir), foldersOf(o), len(lists[0]),
		template.HTML(listing.Between("", lists[0], "", "")), template.JS(append(linkedData, '}')),
	})
	return page.Bytes(), err
}

// foldersOf returns the links to a catalog's sub-catalogs, and to whatever else its publisher has linked.
func foldersOf(o stacdoc.Outline) (links []link) {
	for _, child := range o.Children {
		folder, name := path.Split(child.Path)
		switch name {
		case layout.Collection:
		case layout.Catalog:
			links = append(links, link{Title: cmp.Or(child.Title, path.Clean(folder)), Href: relative(folder + layout.Landing)})
		default:
			links = append(links, link{Title: cmp.Or(child.Title, child.Path), Href: relative(child.Path)})
		}
	}
	return firstOf(links, mostFolders).Shown
}

// card is what the page shows of a collection, and what its search reads.
type card struct {
	ID, Title, Href, Thumbnail, Summary string
	License, Version, Size, Rows        string
	Updated                             time.Time
	State, Notice                       string // These are empty unless it is retired or withdrawn.
	Keywords                            []string

	Rank    string // The cards are in the order of this.
	Words   string // These words are not shown.
	Columns string
}

func cardLine(in listing.Catalog, c listing.Collection) ([][]byte, error) {
	o := c.Outline
	keywords := o.Keywords()
	shown := card{
		ID: string(c.ID), Title: c.Title(), Href: in.Relative(c.Path(layout.Landing)),
		Summary: summary(o.Description, summaryBytes), License: licenseOf(o).Title,
		Keywords: firstOf(keywords, cardKeywords).Shown, Columns: columnsOf(o),
	}
	shown.Words = wordsBeyond(shown.Summary, strings.Join(keywords, " ")+" "+summary(o.Description, markdownBytes))
	if inSite(o.Thumbnail) != "" {
		shown.Thumbnail = in.Relative(c.Path("") + strings.TrimPrefix(o.Thumbnail, "./"))
	}
	shown.describeVersion(c)
	var out bytes.Buffer
	err := catalogFrame.Write(&out, "card", shown)
	return [][]byte{[]byte(oneLine.Replace(out.String()))}, err
}

var oneLine = strings.NewReplacer("\n", " ", "\r", " ")

func (shown *card) describeVersion(c listing.Collection) {
	rank := 0
	current, offered := c.Current()
	if c.Retirement() != "" {
		rank, shown.State, shown.Notice = 1, "Retired", words.Clip(c.Retirement(), summaryBytes)
	}
	if offered {
		var size int64
		for _, a := range c.Assets {
			size += a.Size
		}
		shown.Version, shown.Size, shown.Updated = current.Number, humanize.Bytes(uint64(size)), c.Modified()
		if current.Rows > 0 {
			shown.Rows = humanize.Comma(current.Rows)
		}
	} else {
		rank, shown.State, shown.Thumbnail = 2, "Withdrawn", ""
		shown.Notice = strings.TrimSpace("No version is offered. " + shown.Notice)
	}
	shown.Rank = fmt.Sprintf("%d %.40s", rank, strings.ToLower(shown.Title))
}

func columnsOf(o stacdoc.Outline) string {
	var names []string
	for _, column := range o.Columns() {
		names = append(names, column.Name)
	}
	return words.Clip(strings.Join(names, ", "), columnsBytes)
}

// wordsBeyond returns each word of a text that another lacks, once.
func wordsBeyond(shown, text string) string {
	seen := map[string]bool{}
	for word := range strings.FieldsSeq(strings.ToLower(shown)) {
		seen[word] = true
	}
	fresh := slices.DeleteFunc(strings.Fields(strings.ToLower(text)), func(word string) bool {
		repeated := seen[word]
		seen[word] = true
		return repeated
	})
	return words.Clip(strings.Join(fresh, " "), markdownBytes)
}

// datasetLine names a collection in the page's schema.org data. Its own page says the rest.
func datasetLine(in listing.Catalog, c listing.Collection) ([][]byte, error) {
	_, offered := c.Current()
	if !offered {
		return nil, nil
	}
	description := strings.TrimSpace(c.Retirement() + " " + summary(c.Outline.Description, summaryBytes))
	return listing.JSONLine(datasetStart, c.ID, listing.Object{
		"@type": "Dataset", "name": c.Title(), "description": description, "url": in.Href(c.Path(layout.Landing)),
	})
}
