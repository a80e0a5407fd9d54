package listing

import (
	"fmt"
	"slices"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/site/stacdoc"
)

const (
	usSchema = "https://project-open-data.cio.gov/v1.1/schema"
	usStart  = `{"identifier":"`
)

// DCATUS is data.json, in DCAT-US 1.1. That has no relative addresses, so it links to nothing unless
// the catalog's address is known.
var DCATUS = Format{
	Name: layout.DCATUS, MediaType: mediatype.JSON,
	Lists: []List{{Start: Always(usStart), Lines: usDataset}},
	Frame: func(c Catalog, lists [][][]byte) ([]byte, error) {
		return OpenJSON(Object{
			"@context": usSchema + "/catalog.jsonld", "@type": "dcat:Catalog", "@id": Web(c.Own(layout.DCATUS)),
			"conformsTo": usSchema, "describedBy": usSchema + "/catalog.json",
		}, "dataset", lists[0])
	},
}

func usDataset(in Catalog, c Collection) ([][]byte, error) {
	_, offered := c.Current()
	if !offered {
		return nil, nil
	}
	page := Web(in.Href(c.Path(layout.Landing)))
	contact, mailto := c.contact()
	dataset := Object{
		"@type": "dcat:Dataset", "title": c.Title(), "description": c.description(), "keyword": c.keywords(),
		"issued": c.issued().Format(timeFormat), "modified": c.Modified().Format(timeFormat),
		"publisher":    node("org:Organization", "name", Object{"name": c.provider("producer", "host").Name}),
		"contactPoint": node("vcard:Contact", "fn", Object{"fn": contact, "hasEmail": mailto}),
		"accessLevel":  "public", "license": Web(c.license(in)), "landingPage": page,
		"distribution": usDistributions(in, c, page),
	}
	if len(c.keywords()) == 0 { // The schema demands one.
		dataset["keyword"] = slices.Compact(slices.Sorted(strings.SplitSeq(string(c.ID), "/")))
	}
	box := c.Outline.BBox()
	if box != nil {
		dataset["spatial"] = fmt.Sprintf("%f,%f,%f,%f", box[0], box[1], box[2], box[3])
		dataset["theme"] = []string{"geospatial"}
	}
	start, end := c.Outline.Period()
	if start != "" && end != "" {
		dataset["temporal"] = start + "/" + end
	}
	return JSONLine(usStart, c.ID, dataset)
}

func usDistributions(in Catalog, c Collection, page string) (all []Object) {
	for _, d := range c.downloads(in) {
		if Web(d.Href) != "" {
			all = append(all, stacdoc.Filled(Object{
				"@type": "dcat:Distribution", "title": d.Name, "downloadURL": d.Href, "mediaType": d.MediaType, "format": d.Format,
			}))
		}
	}
	if len(all) == 0 && page != "" {
		all = append(all, Object{"@type": "dcat:Distribution", "title": "How to get the data", "accessURL": page})
	}
	return all
}
