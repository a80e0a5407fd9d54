package stac

import (
	"cmp"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/site/stacdoc"
)

// This file puts a publisher's metadata in a document.

// These titles mark the links that are made from the metadata.
const (
	licenseTitle = "Licence"
	sourceTitle  = "Source"
)

// supersedes reports whether a link was made from earlier metadata, which had
// formerLicense, and is no longer true.
func (m Metadata) supersedes(link any, formerLicense string) bool {
	rel := stacdoc.Text(link, "rel")
	title := stacdoc.Text(link, "title")
	href := stacdoc.Text(link, "href")
	switch {
	case rel == "license" && title == licenseTitle:
		changed := m.License != "" && m.License != formerLicense
		return href != m.LicenseURL && (changed || m.LicenseURL != "")
	case rel == "via" && title == sourceTitle:
		return href != m.SourceURL && m.SourceURL != ""
	}
	return false
}

// describe sets the fields that the metadata, or else the existing document, supplies.
func (c Collection) describe(generated, existing object) {
	m := c.Metadata
	generated["title"] = cmp.Or(m.Title, stacdoc.Text(existing, "title"), stacdoc.TitleOf(string(c.ID)))
	standard := stacdoc.CollectionDescription + string(c.ID) + "."
	generated["description"] = cmp.Or(m.Description, stacdoc.Text(existing, "description"), standard)
	generated["license"] = cmp.Or(m.License, stacdoc.Text(existing, "license"), "other")
	for _, key := range []string{"providers", "keywords"} {
		value, set := existing[key]
		if set {
			generated[key] = value
		}
	}
	if len(m.Providers) > 0 {
		generated["providers"] = hostLast(m.Providers)
	}
	if len(m.Keywords) > 0 {
		generated["keywords"] = m.Keywords
	}
	citing := object{"sci:citation": m.Citation, "sci:doi": strings.TrimPrefix(m.DOI, "https://doi.org/")}
	extend(generated, scientificExtension, stacdoc.Filled(citing))
	if m.LicenseURL != "" {
		stacdoc.AddLinks(generated, stacdoc.Link("license", m.LicenseURL, "", licenseTitle))
	}
	if m.SourceURL != "" && isMirror(m.Providers) {
		stacdoc.AddLinks(generated, stacdoc.Link("via", m.SourceURL, "text/html", sourceTitle))
	}
}

type extent struct {
	Spatial struct {
		Bbox [][]float64 `json:"bbox"`
	} `json:"spatial"`
	Temporal struct {
		Interval [][]any `json:"interval"`
	} `json:"temporal"`
}

// extent is the whole world where it is not known, because STAC requires one. A
// collection with no geometry column keeps a box that its publisher wrote.
func (c Collection) extent(r backend.Release, existing object) extent {
	var e extent
	_ = stacdoc.Convert(existing["extent"], &e) // An extent that cannot be read is replaced.
	t := r.Table
	isEmptied := r.AssetCount == 0 && len(c.Versions) == 0
	hasOwnBox := len(e.Spatial.Bbox) > 0 && onGlobe(e.Spatial.Bbox[0]) && (t == nil || t.GeometryColumn == "")
	switch {
	case t != nil && t.BBox != nil:
		e.Spatial.Bbox = [][]float64{t.BBox[:]}
	case isEmptied || !hasOwnBox:
		e.Spatial.Bbox = [][]float64{{-180, -90, 180, 90}}
	}
	start, end := c.Metadata.Start, c.Metadata.End
	if !start.IsZero() || !end.IsZero() || len(e.Temporal.Interval) == 0 {
		e.Temporal.Interval = [][]any{{timeOrNull(start), timeOrNull(end)}}
	}
	return e
}

func onGlobe(box []float64) bool {
	if len(box) != 4 {
		return false
	}
	west, east := box[0], box[2]
	south, north := box[1], box[3]
	return max(west, -west, east, -east) <= 180 && -90 <= south && south <= north && north <= 90
}

func timeOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UTC().Format(time.RFC3339)
}
