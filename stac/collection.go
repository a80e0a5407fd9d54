package stac

import (
	"maps"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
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
	assets := c.dataAssets(current, 0)
	c.addOwnAssets(assets, current)
	tiles := c.addDownloads(assets)
	generated := c.generate(current, 0, doc)
	extend(generated, icebergExtension, icebergFields(current))
	addAssets(generated, assets)
	generated["assets"] = c.mergeAssets(generated, doc)
	generated["stac_extensions"] = stacdoc.MergeExtensions(generated, doc, pythonIcebergExtension, icebergExtension)
	stacdoc.DropLinks(doc, func(link any) bool { return c.Metadata.supersedes(link, stacdoc.Text(doc, "license")) })
	owned := append([]string{"root", "parent"}, stacdoc.VersionRelations...)
	generated["links"] = stacdoc.MergeLinks(generated, doc, owned...)
	for _, key := range stacdoc.OwnedFields {
		delete(doc, key)
	}
	maps.Copy(doc, generated)
	linkTiles(doc, tiles)
	dropIfUnused(doc, projectionExtension, "proj:")
	dropIfUnused(doc, fileExtension, "file:")
	return stacdoc.Encode(doc)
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
	generated := c.generate(r, 1, doc)
	assets := c.dataAssets(r, 1)
	if c.VersionMetadata != nil {
		extend(generated, icebergExtension, icebergFields(r))
		href := stacdoc.Up(0) + stacdoc.Escape(strings.TrimPrefix(layout.VersionMetadata(r.Number), layout.VersionsDir+"/"))
		assets[stacdoc.IcebergKey] = metadataAsset(href, c.VersionMetadata)
	}
	addAssets(generated, assets)
	if c.VersionTerms != nil {
		stacdoc.SetLicensors(generated, c.VersionTerms.Licensors)
		if c.VersionTerms.Attribution != "" {
			generated[stacdoc.AttributionField] = c.VersionTerms.Attribution
		}
	}
	return stacdoc.Encode(generated)
}

// generate builds what a version's document and collection.json share. The document lies nested
// folders below the collection's, and takes from existing what the metadata does not say.
func (c Collection) generate(r backend.Release, nested int, existing object) object {
	doc := stacdoc.New("Collection", string(c.ID), nested)
	doc["id"] = string(c.ID)
	c.addVersion(doc, r.Version, nested)
	extend(doc, tableExtension, tableFields(r))
	stacdoc.KeepColumnNotes(doc, existing)
	extend(doc, projectionExtension, projectionFields(r.Table))
	c.describe(doc, existing)
	doc["extent"] = c.extent(r, existing)
	fetches := fetchesOf(r)
	if fetches != nil {
		doc[stacdoc.FetchedField] = fetches
	}
	return doc
}

// addVersion says which version a document describes, and links to the others.
func (c Collection) addVersion(doc object, v backend.Version, nested int) {
	up := stacdoc.Up(nested)
	stacdoc.AddLinks(doc, stacdoc.JSONLink("version-history", up+layout.Versions, "All versions"))
	if nested == 0 && len(c.Versions) > 0 {
		stacdoc.AddLinks(doc, stacdoc.VersionLink("latest-version", v.Number, 0),
			stacdoc.Link("version-history", up+layout.Changelog, mediatype.Markdown, "Release notes"))
	} else {
		stacdoc.AddLinks(doc, stacdoc.JSONLink("latest-version", up+layout.Collection, "Current version"))
	}
	state := stacdoc.StateOf(c.Versions, v)
	stacdoc.AddLinks(doc, state.Links(nested)...)
	extend(doc, versionExtension, state.Fields())
	doc["version"], doc["updated"] = v.Number, v.Created.UTC().Format(time.RFC3339)
	if c.Retired == nil || nested > 0 {
		return
	}
	doc["deprecated"], doc[stacdoc.RetiredField] = true, c.Retired.Reason
	next := c.Retired.Successor
	if next != "" {
		href := stacdoc.Up(stacdoc.Depth(string(c.ID))) + stacdoc.Escape(next.Href(layout.Collection))
		stacdoc.AddLinks(doc, stacdoc.JSONLink("successor-version", href, "Succeeded by "+string(next)))
	}
}
