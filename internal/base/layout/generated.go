package layout

import (
	"path"
	"slices"
	"strings"
)

// These are generated in the folder of a catalog or a collection.
const (
	Catalog     = "catalog.json"
	Collection  = "collection.json"
	Versions    = "versions.json"
	Readme      = "README.md"
	Agents      = "AGENTS.md"
	Changelog   = "CHANGELOG.md"
	Landing     = "index.html"
	Thumbnail   = "thumbnail.png"
	VersionsDir = "versions"
	IcebergDir  = "iceberg"
)

// VersionMetadataDir is the deepest generated folder in a collection's folder.
const VersionMetadataDir = VersionsDir + "/metadata"

// reserved lists the names that no asset may have. Adding one would break a collection that uses it.
var reserved = []string{
	Catalog, Collection, Versions, Readme, Agents, Changelog, Landing, Thumbnail, VersionsDir, IcebergDir,
}

// Reserved reports whether a path in a collection's folder is Portolan's own.
func Reserved(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return slices.ContainsFunc(reserved, func(r string) bool { return strings.EqualFold(r, first) })
}

// Generated reports whether a name is exactly that of a generated file.
func Generated(name string) bool {
	return slices.Contains(reserved, name) && strings.Contains(name, ".")
}

// VersionDocument returns the path of a version's STAC document in its collection's folder.
func VersionDocument(number string) string { return VersionsDir + "/" + number + ".json" }

// VersionMetadata returns the path, in its collection's folder, of the Iceberg metadata that has
// only one version.
func VersionMetadata(number string) string {
	return VersionMetadataDir + "/" + number + ".metadata.json"
}

// These files are generated only on a remote, so their names are not reserved. A collection's folder
// has a feed too, unless an asset has that name.
const (
	Feed    = "feed.xml"
	Sitemap = "sitemap.xml"
	DCATUS  = "data.json"
	DCATAP  = "catalog.jsonld"
)

// VersionPage returns the path of a version's web page in its collection's folder.
func VersionPage(number string) string { return VersionsDir + "/" + number + ".html" }

// MapsDir has the data that a collection's web pages show. It is apart from them, so that a purge
// also reaches a page that somebody has edited.
const MapsDir = VersionsDir + "/maps"

// Preview is the path of the current version's sample in its collection's folder.
const Preview = MapsDir + "/current.js"

// CheckpointPreview has the most of a large incremental asset's sample, so that a release need not upload it.
const CheckpointPreview = MapsDir + "/checkpoint.js"

// A collection's page and its versions' pages link to these, so that a release need not upload them.
const (
	CollectionScript = MapsDir + "/collection.js"
	CollectionStyle  = MapsDir + "/collection.css"
	VersionScript    = MapsDir + "/version.js"
	VersionStyle     = MapsDir + "/version.css"
)

// VersionMap returns the path, in its collection's folder, of what a version changed.
func VersionMap(number string) string { return MapsDir + "/" + number + ".js" }

// IsVersionPage reports whether a path is that of a version's web page.
func IsVersionPage(name string) bool {
	return path.Base(path.Dir(name)) == VersionsDir && path.Ext(name) == ".html"
}
