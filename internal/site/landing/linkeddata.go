package landing

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/site/stacdoc"
)

type thing = map[string]any

// newThing returns a thing of schema.org, without the properties that are empty.
func newThing(kind string, properties thing) thing {
	properties["@type"] = kind
	return stacdoc.Filled(properties)
}

// linkedData describes the dataset for search engines. Its links are relative unless the remote's
// web address is known.
func (d *dataset) linkedData(page string) thing {
	o, released := d.Outline, d.Current.Created.UTC().Format(time.RFC3339)
	base, _ := url.Parse(d.address(page))
	absolute := func(href string) string {
		target, err := url.Parse(href)
		if href == "" || err != nil || base == nil || !base.IsAbs() {
			return href
		}
		return base.ResolveReference(target).String()
	}
	var files, columns []thing
	for _, file := range d.Downloads.Shown {
		// The warehouse in the catalog's own folder is no place to send a search engine.
		if file.Href != "" && !strings.Contains(file.Href, layout.Home+"/") {
			files = append(files, newThing("DataDownload", thing{
				"name": file.SaveAs, "contentUrl": absolute(file.Href), "encodingFormat": words.Clip(file.MediaType, 100),
				"contentSize": file.Bytes, "sha256": file.SHA256,
			}))
		}
	}
	for _, c := range firstOf(d.Columns.Shown, mostDownloads).Shown {
		columns = append(columns, newThing("PropertyValue", thing{
			"name": words.Clip(c.Name, 200), "description": words.Clip(c.Description, 200), "unitText": words.Clip(c.Unit, 100),
		}))
	}
	var keywords []string
	for _, keyword := range d.Keywords {
		keywords = append(keywords, words.Clip(keyword, 100))
	}
	set := newThing("Dataset", thing{
		"@context": "https://schema.org/", "name": words.Clip(o.Title, 500), "description": summary(o.Description, 4900),
		"url": d.address(page), "identifier": cmp.Or(doiAddress(d.About.DOI), d.address(page)),
		"version": d.Current.Number, "dateModified": released, "keywords": keywords,
		"license": cmp.Or(absolute(d.License.Href), stacdoc.LicenseURL(o.License)),
		"creator": organisations(o.Providers, "producer"), "publisher": organisations(o.Providers, "host"),
		"creditText": words.Clip(d.About.Attribution, 2000), "isBasedOn": web(d.About.SourceURL),
		"distribution": files, "variableMeasured": columns, "creativeWorkStatus": d.status(),
		"includedInDataCatalog": newThing("DataCatalog", thing{"url": absolute(d.Trail[0].Href)}),
	})
	if page != layout.Landing {
		set["datePublished"], set["isPartOf"] = released, absolute(d.Up+layout.Landing)
	}
	box := o.BBox()
	if box != nil {
		shape := newThing("GeoShape", thing{"box": fmt.Sprintf("%f %f %f %f", box[1], box[0], box[3], box[2])})
		set["spatialCoverage"] = newThing("Place", thing{"geo": shape})
	}
	if !d.About.Start.IsZero() || !d.About.End.IsZero() {
		start, end := o.Period()
		set["temporalCoverage"] = cmp.Or(start, "..") + "/" + cmp.Or(end, "..")
	}
	return set
}

func (d *dataset) status() string {
	switch {
	case d.Current.Withdrawn:
		return "Withdrawn"
	case d.Retired != nil:
		return "Retired"
	}
	return "Published"
}

func organisations(providers []stacdoc.Provider, role string) (all []thing) {
	for _, p := range firstOf(providers, mostLabels).Shown {
		if p.Is(role) {
			all = append(all, newThing("Organization", thing{"name": words.Clip(p.Name, 200), "url": web(p.URL)}))
		}
	}
	return all
}
