package layout

import "path"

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
