package stac

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/site/stacdoc"
)

// asset is an entry of a document's assets.
type asset struct {
	title, mediaType, role, href string

	sha256 string // If sha256 is empty, the size is not known either.
	size   int64
	crs    string

	latest *asset // It is the same asset at its fixed address, or nil.
}

// file returns the members that say where an asset's bytes are, and what they are.
func (a *asset) file() object {
	fields := object{"href": a.href}
	if a.sha256 != "" {
		fields["file:size"] = a.size
		fields["file:checksum"] = stacdoc.SHA256Prefix + a.sha256
	}
	return fields
}

// addAssets puts the assets in a document, and declares the extensions that they use.
func addAssets(doc object, assets map[string]*asset) {
	members := make(object, len(assets))
	used := map[string]bool{}
	for _, uri := range stacdoc.List(doc, "stac_extensions") {
		used[uri.(string)] = true
	}
	for key, a := range assets {
		fields := a.file()
		fields["title"], fields["type"], fields["roles"] = a.title, a.mediaType, []any{a.role}
		if a.sha256 != "" {
			used[fileExtension] = true
		}
		if a.latest != nil {
			fields[stacdoc.LatestField] = a.latest.file()
		}
		if a.crs != "" {
			fields["proj:code"] = a.crs
			used[projectionExtension] = true
		}
		members[key] = fields
	}
	var uris []any
	for _, uri := range slices.Sorted(maps.Keys(used)) {
		uris = append(uris, uri)
	}
	doc["stac_extensions"] = uris
	if len(members) > 0 {
		doc["assets"] = members
	}
}

// storedHref returns the href of one of the table's files from a document that
// lies nested folders below the collection's.
func (c Collection) storedHref(key string, nested int) string {
	if strings.HasPrefix(c.TableDir, "https://") {
		return c.TableDir + "/" + stacdoc.Escape(key)
	}
	below, own := strings.CutPrefix(c.TableDir, string(c.ID)+"/")
	if own {
		return stacdoc.Up(nested) + stacdoc.Escape(below+"/"+key)
	}
	return stacdoc.Up(stacdoc.Depth(string(c.ID))+nested) + stacdoc.Escape(c.TableDir+"/"+key)
}

// dataAssets describes the version's assets by their stored files. One that has no
// stored file within reach is described by its file in the collection's folder, if
// that is there.
func (c Collection) dataAssets(r backend.Release, nested int) map[string]*asset {
	onlyDocuments := !slices.ContainsFunc(r.Assets, func(a backend.Asset) bool { return !mediatype.IsDocument(a.Name) })
	assets := map[string]*asset{}
	names := map[string]bool{}
	sources := map[string]bool{}
	for _, a := range r.Assets {
		names[a.Name] = true
		sources[a.Source] = a.Source != a.Name
	}
	for _, a := range r.Assets {
		entry := &asset{title: a.Name, mediaType: cmp.Or(a.MediaType, mediatype.Of(a.Name)), role: "data", crs: a.CRS}
		switch {
		case a.Converted.Path != "" || a.PartOf != "" || sources[a.Name]:
			entry.role = "source"
		case a.Tabular:
			entry.mediaType = mediatype.Parquet
		case mediatype.IsDocument(a.Name) && !onlyDocuments:
			entry.role = "documentation"
		}
		var latest *asset
		if nested == 0 {
			latest = c.inFolder(a)
		}
		switch {
		case a.Stored.Path != "" && c.TableDir != "":
			entry.href = c.storedHref(a.Stored.Path, nested)
			entry.sha256, entry.size, entry.latest = a.Stored.SHA256, a.Stored.Size, latest
		case latest != nil:
			entry.href, entry.sha256, entry.size = latest.href, latest.sha256, latest.size
		default:
			continue
		}
		assets[a.Name] = entry
		if a.Converted.Path != "" && c.TableDir != "" {
			c.addConverted(assets, names, a, nested)
		}
	}
	return assets
}

// inFolder describes the file that a current asset has in the collection's folder, or returns nil.
func (c Collection) inFolder(a backend.Asset) *asset {
	if !c.InFolder[a.Name] {
		return nil
	}
	file := &asset{href: "./" + stacdoc.Escape(a.Name), sha256: a.SHA256, size: a.Size}
	if a.Incremental { // Its own hash is that of its rows, and not of a file.
		file.sha256, file.size = c.Made[a.Name].SHA256, c.Made[a.Name].Size
	}
	return file
}

// addConverted lists the GeoParquet beside its original. A key that ends in .parquet
// always leads to the rows, so an original that is Parquet gives up its key.
func (c Collection) addConverted(assets map[string]*asset, taken map[string]bool, a backend.Asset, nested int) {
	original := assets[a.Name]
	converted := &asset{
		title: a.Name + " as GeoParquet", mediaType: mediatype.Parquet, role: "data",
		href: c.storedHref(a.Converted.Path, nested), sha256: a.Converted.SHA256, size: a.Converted.Size,
	}
	key, other := a.Name+".parquet", converted
	if original.mediaType == mediatype.Parquet {
		converted.title = a.Name
		original.title = a.Name + " as it was published"
		assets[a.Name] = converted
		key = a.Name + ".source"
		other = original
	}
	for taken[key] {
		key = "_" + key
	}
	assets[key] = other
	taken[key] = true
}

// addOwnAssets adds the assets that only the current version's document has.
func (c Collection) addOwnAssets(assets map[string]*asset, r backend.Release) {
	if r.Table != nil && r.Table.Iceberg != nil && c.TableDir != "" {
		href := c.storedHref(layout.MetadataKey(r.Table.Iceberg.MetadataLocation), 0)
		assets[stacdoc.IcebergKey] = metadataAsset(href, c.TableMetadata)
	}
	if c.Thumbnail != nil {
		key := stacdoc.ThumbnailKey
		if assets[key] != nil {
			key = layout.Thumbnail
		}
		assets[key] = &asset{
			title: "Thumbnail", mediaType: mediatype.PNG, role: "thumbnail", href: "./" + layout.Thumbnail,
			sha256: digest.Bytes(c.Thumbnail), size: int64(len(c.Thumbnail)),
		}
	}
}

// metadataAsset describes an Iceberg metadata file. Its content may be nil.
func metadataAsset(href string, content []byte) *asset {
	a := &asset{
		title: "Iceberg table metadata", mediaType: "application/vnd.apache.iceberg+json", role: "metadata", href: href,
	}
	if content != nil {
		a.sha256 = digest.Bytes(content)
		a.size = int64(len(content))
	}
	return a
}

// mergeAssets returns the generated assets and those that the publisher added.
func (c Collection) mergeAssets(generated, existing object) object {
	assets, _ := generated["assets"].(object)
	if assets == nil {
		assets = object{}
	}
	published := map[string]bool{}
	for _, v := range c.Versions {
		for _, name := range v.Changes {
			published[name] = true
		}
	}
	old, _ := existing["assets"].(object)
	for key, asset := range old {
		same, regenerated := assets[key].(object)
		if regenerated {
			keepAssetNotes(same, asset)
		} else if !stacdoc.WasGenerated(key, asset, published) {
			assets[key] = asset
		}
	}
	return assets
}

// keepAssetNotes carries over what the publisher added to an asset, but not an old checksum.
func keepAssetNotes(generated object, existing any) {
	members, _ := existing.(object)
	delete(members, "file:size")
	delete(members, "file:checksum")
	delete(members, stacdoc.LatestField)
	stacdoc.KeepExtras(generated, existing)
	title := stacdoc.Text(existing, "title")
	if title != "" {
		generated["title"] = title
	}
}
