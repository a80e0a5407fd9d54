package layout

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
