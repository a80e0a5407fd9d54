package stac

import (
	"cmp"
	"path"
	"slices"
	"strings"

	gostac "github.com/planetlabs/go-stac"

	"portolan/backend"
	"portolan/internal/digest"
	"portolan/internal/layout"
	"portolan/internal/mediatype"
	"portolan/internal/stacdoc"
)

func fileFields(sha256 string, size int64) []gostac.Extension {
	const sha256Multihash = "1220"
	return []gostac.Extension{extension{fileExtension, object{"file:size": size, "file:checksum": sha256Multihash + sha256}}}
}

// storedHref returns the href of one of the table's files from a document that
// lies nested folders below the collection's.
func (c Collection) storedHref(key string, nested int) string {
	if strings.HasPrefix(c.TableDir, "https://") {
		return c.TableDir + "/" + escape(key)
	}
	if below, own := strings.CutPrefix(c.TableDir, string(c.ID)+"/"); own {
		return up(nested) + escape(below+"/"+key)
	}
	return up(depth(string(c.ID))+nested) + escape(c.TableDir+"/"+key)
}

// dataAssets describes the version's assets by their stored files. One that has no
// stored file within reach is described by its file in the collection's folder, if
// that is there.
func (c Collection) dataAssets(r backend.Release, nested int) map[string]*gostac.Asset {
	onlyDocuments := !slices.ContainsFunc(r.Assets, func(a backend.Asset) bool { return !mediatype.IsDocument(a.Name) })
	assets, names, sources := map[string]*gostac.Asset{}, map[string]bool{}, map[string]bool{}
	for _, a := range r.Assets {
		names[a.Name], sources[a.Source] = true, a.Source != a.Name
	}
	for _, a := range r.Assets {
		asset := &gostac.Asset{Title: a.Name, Type: cmp.Or(a.MediaType, mediatype.Of(a.Name)), Roles: []string{"data"}}
		switch {
		case a.Converted.Path != "" || a.PartOf != "" || sources[a.Name]:
			asset.Roles = []string{"source"}
		case a.Tabular:
			asset.Type = mediatype.Parquet
		case mediatype.IsDocument(a.Name) && !onlyDocuments:
			asset.Roles = []string{"documentation"}
		}
		switch {
		case a.Stored.Path != "" && c.TableDir != "":
			asset.Href, asset.Extensions = c.storedHref(a.Stored.Path, nested), fileFields(a.Stored.SHA256, a.Stored.Size)
		case nested == 0 && c.InFolder[a.Name]:
			asset.Href, asset.Extensions = "./"+escape(a.Name), fileFields(a.SHA256, a.Size)
		default:
			continue
		}
		if assets[a.Name] = asset; a.CRS != "" {
			asset.Extensions = append(asset.Extensions, extension{projectionExtension, object{"proj:code": a.CRS}})
		}
		if a.Converted.Path != "" && c.TableDir != "" {
			c.addConverted(assets, names, a, nested)
		}
	}
	return assets
}

// addConverted lists the GeoParquet beside its original. A key that ends in .parquet
// always leads to the rows, so an original that is Parquet gives up its key.
func (c Collection) addConverted(assets map[string]*gostac.Asset, taken map[string]bool, a backend.Asset, nested int) {
	original, converted := assets[a.Name], &gostac.Asset{
		Title: a.Name + " as GeoParquet", Type: mediatype.Parquet, Roles: []string{"data"},
		Href: c.storedHref(a.Converted.Path, nested), Extensions: fileFields(a.Converted.SHA256, a.Converted.Size),
	}
	key, other := a.Name+".parquet", converted
	if original.Type == mediatype.Parquet {
		converted.Title, original.Title = a.Name, a.Name+" as it was published"
		assets[a.Name], key, other = converted, a.Name+".source", original
	}
	for taken[key] {
		key = "_" + key
	}
	assets[key], taken[key] = other, true
}

// addOwnAssets adds the assets that only the current version's document has.
func (c Collection) addOwnAssets(assets map[string]*gostac.Asset, r backend.Release) {
	if r.Table != nil && r.Table.Iceberg != nil && c.TableDir != "" {
		asset := &gostac.Asset{
			Title: "Iceberg table metadata", Type: "application/vnd.apache.iceberg+json", Roles: []string{"metadata"},
			Href: c.storedHref("metadata/"+path.Base(r.Table.Iceberg.MetadataLocation), 0),
		}
		if c.TableMetadata != nil {
			asset.Extensions = fileFields(digest.Bytes(c.TableMetadata), int64(len(c.TableMetadata)))
		}
		assets[stacdoc.IcebergKey] = asset
	}
	if c.Thumbnail != nil {
		key := stacdoc.ThumbnailKey
		if assets[key] != nil {
			key = layout.Thumbnail
		}
		assets[key] = &gostac.Asset{
			Title: "Thumbnail", Type: mediatype.PNG, Roles: []string{"thumbnail"}, Href: "./" + layout.Thumbnail,
			Extensions: fileFields(digest.Bytes(c.Thumbnail), int64(len(c.Thumbnail))),
		}
	}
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
		if same, regenerated := assets[key].(object); regenerated {
			keepAssetNotes(same, asset)
		} else if !stacdoc.WasGenerated(key, asset, published) {
			assets[key] = asset
		}
	}
	return assets
}

func keepAssetNotes(generated object, existing any) {
	for _, key := range []string{"file:size", "file:checksum"} {
		if members, ok := existing.(object); ok {
			delete(members, key)
		}
	}
	stacdoc.KeepExtras(generated, existing)
	if title := stacdoc.Text(existing, "title"); title != "" {
		generated["title"] = title
	}
}
