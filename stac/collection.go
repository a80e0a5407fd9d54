package stac

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	gostac "github.com/planetlabs/go-stac"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/site/stacdoc"
)

// Collection is a collection as it appears in one catalog or on one remote.
type Collection struct {
	ID       backend.CollectionID
	Metadata Metadata
	Versions []backend.Version // Versions has the kept ones, oldest first.

	// TableDir is the folder of the table's files: a path from the catalog's root,
	// or an https URL. It is empty if readers of the documents cannot reach it.
	TableDir string
	// TableMetadata is the table's metadata file, for its checksum. It may be nil.
	TableMetadata []byte
	// InFolder names the current assets that are files in the collection's folder.
	InFolder map[string]bool
	// Made has the files in the collection's folder that were made from the current version, by their
	// paths there: its downloads, and its incremental assets put together.
	Made map[string]backend.StoredFile
	// Thumbnail is the collection's thumbnail.png, or nil if it has none.
	Thumbnail []byte
	// Retired is nil unless the collection is.
	Retired *backend.Retirement

	// These two are of the one version that VersionDocument is called for.

	// VersionTerms take the place of the collection's, unless they are nil.
	VersionTerms *Terms
	// VersionMetadata is the Iceberg metadata that has only that version, or nil if there is none.
	VersionMetadata []byte
}

// Document returns collection.json. existing is the present one, or nil.
func (c Collection) Document(current backend.Release, existing []byte) ([]byte, error) {
	doc, err := stacdoc.Decode(existing)
	if err != nil {
		return nil, err
	}
	// A publisher may give the CRS of a collection whose files have none. That of an earlier version must go.
	hadCRS := doc["table:primary_geometry"] != nil || hasField(doc["assets"], "proj:code")
	if hadCRS || projectionFields(current.Table) != nil {
		for _, key := range []string{"proj:code", "proj:projjson", "proj:wkt2"} {
			delete(doc, key)
		}
	}
	typed := c.typed(current, 0)
	assets := c.dataAssets(current, 0)
	c.addOwnAssets(assets, current)
	tiles := c.addDownloads(assets)
	extend(&typed, icebergExtension, icebergFields(current))
	var generated object
	if err := stacdoc.Convert(typed, &generated); err != nil {
		return nil, err
	}
	addAssets(generated, assets)
	c.describe(generated, doc, current)
	stacdoc.KeepColumnNotes(generated, doc)
	generated["assets"] = c.mergeAssets(generated, doc)
	generated["stac_extensions"] = stacdoc.MergeExtensions(generated, doc, pythonIcebergExtension, icebergExtension)
	stacdoc.DropLinks(doc, func(link any) bool { return c.Metadata.supersedes(link, stacdoc.Text(doc, "license")) })
	owned := append([]string{"root", "parent"}, stacdoc.VersionRelations...)
	generated["links"] = stacdoc.MergeLinks(generated, doc, owned...)
	for _, key := range append([]string{stacdoc.WithdrawnField, stacdoc.RetiredField}, stacdoc.OwnedFields...) {
		delete(doc, key)
	}
	maps.Copy(doc, generated)
	linkTiles(doc, tiles)
	dropIfUnused(doc, projectionExtension, "proj:")
	dropIfUnused(doc, fileExtension, "file:")
	return stacdoc.Encode(doc)
}

// dropIfUnused takes an extension off a document's list if none of its fields is left.
func dropIfUnused(doc object, extension, prefix string) {
	if !hasField(doc, prefix) {
		isIt := func(uri any) bool { return uri == extension }
		doc["stac_extensions"] = slices.DeleteFunc(stacdoc.List(doc, "stac_extensions"), isIt)
	}
}

// hasField reports whether a name at any depth of a JSON value starts with prefix.
func hasField(value any, prefix string) bool {
	if items, isList := value.([]any); isList {
		return slices.ContainsFunc(items, func(item any) bool { return hasField(item, prefix) })
	}
	members, _ := value.(object)
	for name, member := range members {
		if strings.HasPrefix(name, prefix) || hasField(member, prefix) {
			return true
		}
	}
	return false
}

// VersionDocument returns versions/<number>.json. It takes its title and providers
// from collection, which is the result of Document.
func (c Collection) VersionDocument(r backend.Release, collection []byte) ([]byte, error) {
	doc, err := stacdoc.Decode(collection)
	if err != nil {
		return nil, err
	}
	if c.VersionTerms != nil {
		c.Metadata = c.Metadata.under(*c.VersionTerms)
	}
	typed := c.typed(r, 1)
	assets := c.dataAssets(r, 1)
	if c.VersionMetadata != nil {
		extend(&typed, icebergExtension, icebergFields(r))
		href := stacdoc.Up(0) + stacdoc.Escape(strings.TrimPrefix(layout.VersionMetadata(r.Number), layout.VersionsDir+"/"))
		assets[stacdoc.IcebergKey] = metadataAsset(href, c.VersionMetadata)
	}
	var generated object
	if err := stacdoc.Convert(typed, &generated); err != nil {
		return nil, err
	}
	addAssets(generated, assets)
	c.describe(generated, doc, r)
	stacdoc.KeepColumnNotes(generated, doc)
	if c.VersionTerms != nil {
		stacdoc.SetLicensors(generated, c.VersionTerms.Licensors)
		if c.VersionTerms.Attribution != "" {
			generated[stacdoc.AttributionField] = c.VersionTerms.Attribution
		}
	}
	return stacdoc.Encode(generated)
}

// typed builds what a version's document and collection.json share. The document
// lies nested folders below the collection's.
func (c Collection) typed(r backend.Release, nested int) gostac.Collection {
	state := stacdoc.StateOf(c.Versions, r.Version)
	typed := gostac.Collection{
		Version: stacdoc.Version, Id: string(c.ID), Extensions: []gostac.Extension{stacdoc.Profile},
		Links: slices.Concat(
			stacdoc.CommonLinks(string(c.ID), nested), c.versionLinks(r.Number, nested), state.Links(nested)),
	}
	version := state.Fields()
	version["version"], version["updated"] = r.Number, r.Created.UTC().Format(time.RFC3339)
	if c.Retired != nil && nested == 0 {
		version["deprecated"] = true
		version[stacdoc.RetiredField] = c.Retired.Reason
		next := c.Retired.Successor
		if next != "" {
			href := stacdoc.Up(stacdoc.Depth(string(c.ID))) + stacdoc.Escape(next.Href(layout.Collection))
			typed.Links = append(typed.Links, stacdoc.JSONLink("successor-version", href, "Succeeded by "+string(next)))
		}
	}
	extend(&typed, versionExtension, version)
	extend(&typed, tableExtension, tableFields(r))
	extend(&typed, projectionExtension, projectionFields(r.Table))
	extend(&typed, scientificExtension, c.Metadata.scientificFields())
	if c.Metadata.LicenseURL != "" {
		license := &gostac.Link{Rel: "license", Href: c.Metadata.LicenseURL, Title: licenseTitle}
		typed.Links = append(typed.Links, license)
	}
	if c.Metadata.SourceURL != "" && isMirror(c.Metadata.Providers) {
		via := &gostac.Link{Rel: "via", Href: c.Metadata.SourceURL, Type: "text/html", Title: sourceTitle}
		typed.Links = append(typed.Links, via)
	}
	return typed
}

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

func (m Metadata) scientificFields() object {
	fields := object{"sci:citation": m.Citation, "sci:doi": strings.TrimPrefix(m.DOI, "https://doi.org/")}
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == "" })
	return fields
}

func (c Collection) versionLinks(number string, nested int) []*gostac.Link {
	links := []*gostac.Link{
		stacdoc.JSONLink("version-history", stacdoc.Up(nested)+layout.Versions, "All versions"),
		stacdoc.JSONLink("latest-version", stacdoc.Up(nested)+layout.Collection, "Current version"),
	}
	if nested == 0 && len(c.Versions) > 0 {
		links[1] = stacdoc.VersionLink("latest-version", number, 0)
		links = append(links, stacdoc.MarkdownLink("version-history", stacdoc.Up(0)+layout.Changelog, "Release notes"))
	}
	return links
}

// describe sets the fields that the metadata, or else the existing document, supplies.
func (c Collection) describe(generated, existing object, r backend.Release) {
	describeFetches(generated, existing, r)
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
	generated["extent"] = c.extent(r, existing)
}

// extent is the whole world where it is not known, because STAC requires one. A
// collection with no geometry column keeps a box that its publisher wrote.
func (c Collection) extent(r backend.Release, existing object) gostac.Extent {
	var old gostac.Extent
	_ = stacdoc.Convert(existing["extent"], &old) // An extent that cannot be read is replaced.
	extent := gostac.Extent{
		Spatial:  &gostac.SpatialExtent{Bbox: [][]float64{{-180, -90, 180, 90}}},
		Temporal: &gostac.TemporalExtent{Interval: [][]any{{timeOrNull(c.Metadata.Start), timeOrNull(c.Metadata.End)}}},
	}
	t := r.Table
	hasOldBox := old.Spatial != nil && len(old.Spatial.Bbox) > 0 && onGlobe(old.Spatial.Bbox[0])
	switch {
	case t != nil && t.BBox != nil:
		extent.Spatial.Bbox = [][]float64{t.BBox[:]}
	case r.AssetCount == 0 && len(c.Versions) == 0:
		// The old box is of data that is gone.
	case (t == nil || t.GeometryColumn == "") && hasOldBox:
		extent.Spatial = old.Spatial
	}
	if c.Metadata.Start.IsZero() && c.Metadata.End.IsZero() && old.Temporal != nil && len(old.Temporal.Interval) > 0 {
		extent.Temporal = old.Temporal
	}
	return extent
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
