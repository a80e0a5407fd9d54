package layout

// These files are generated only on a remote, so their names are not reserved. A collection's folder
// has a feed too, unless an asset has that name.
const (
	Feed    = "feed.xml"
	Sitemap = "sitemap.xml"
	DCATUS  = "data.json"
	DCATAP  = "catalog.jsonld"
)
