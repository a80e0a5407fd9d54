package stacdoc

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
)

const (
	// LatestField is the member of an asset that has the href, size and checksum of its fixed address.
	LatestField = "portolan:latest"
	// SHA256Prefix starts a file:checksum that is a SHA-256.
	SHA256Prefix = "1220"
)

// Download is a file that a document offers to people.
type Download struct {
	Key       string // Key is that of its asset.
	Name      string // Name is what to save it as.
	Href      string // Href is escaped, and is relative to the document or absolute.
	Format    string // Format is a name for people, such as "GeoPackage".
	MediaType string
	Note      string // Note says what it is, unless it is simply the data.
	Size      int64  // Size is negative if it is not given.
	SHA256    string // SHA256 is of exactly the bytes at Href. It may be empty.
	Latest    bool   // Href is a fixed address, which has the next version when there is one.
	Made      bool   // The setting downloads made it.

	title string // These two are its asset's.
	roles []string
}

// Downloads returns a collection's files, other than its thumbnail, its styles and its table's metadata. Those
// that the setting downloads made come first, and then the data. Each is at its fixed address if it has one.
func (o Outline) Downloads() []Download {
	assets, _ := o.doc["assets"].(object)
	var all []Download
	for key, member := range assets {
		asset, _ := member.(object)
		roles := texts(asset, "roles")
		forMaps := slices.Contains(roles, "thumbnail") || slices.Contains(roles, "style")
		if !forMaps && !strings.Contains(Text(asset, "type"), "iceberg") {
			all = append(all, o.downloadOf(key, assets))
		}
	}
	slices.SortFunc(all, func(a, b Download) int {
		return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.title, b.title), cmp.Compare(a.Href, b.Href))
	})
	return all
}

// madeOrder is the order of the made files, by extension.
var madeOrder = []string{".gpkg", ".geojson", ".csv", ".csvt", ".prj", ".parquet", ".pmtiles"}

func (d Download) rank() int {
	switch {
	case d.Made:
		return slices.Index(madeOrder, path.Ext(d.Name))
	case slices.Contains(d.roles, "data"):
		return len(madeOrder)
	}
	return len(madeOrder) + 1
}

var sha256Checksum = regexp.MustCompile(`^` + SHA256Prefix + `[0-9a-f]{64}$`)

func (o Outline) downloadOf(key string, assets object) Download {
	file, _ := assets[key].(object)
	title := cmp.Or(Text(file, "title"), key)
	d := Download{Key: key, Name: title, MediaType: Text(file, "type"), title: title, roles: texts(file, "roles")}
	latest, hasLatest := file[LatestField].(object)
	if hasLatest {
		file = latest
	}
	d.Href, d.Size = Text(file, "href"), sizeOf(file)
	checksum := Text(file, "file:checksum")
	if sha256Checksum.MatchString(checksum) {
		d.SHA256 = strings.TrimPrefix(checksum, SHA256Prefix)
	}

	name, relative := relativePath(d.Href)
	d.Made = relative && layout.IsDownload(name)
	d.Latest = d.Made || hasLatest || (relative && name == key && d.SHA256 != "")
	switch {
	case d.Latest && !d.Made:
		d.Name = name
	case storedFile.MatchString(d.Href), path.Ext(name) != "" && path.Ext(name) == path.Ext(key):
		d.Name = storedName(key, assets)
	case path.Ext(name) != "" && !strings.ContainsAny(d.Href, "?#"):
		d.Name = path.Base(name)
	}
	d.Format, d.Note = o.formatOf(d), d.note()
	return d
}

// sizeOf returns -1 if a file's size is not given.
func sizeOf(file object) int64 {
	number, _ := file["file:size"].(json.Number)
	size, err := number.Int64()
	if err != nil {
		return -1
	}
	return size
}

// storedName returns the name of the asset that a stored file has. The file's own ends in a token.
func storedName(key string, assets object) string {
	original := strings.TrimSuffix(key, path.Ext(key))
	switch {
	case assets[original] == nil:
		return key
	case path.Ext(key) == ".source":
		return strings.TrimSuffix(original, path.Ext(original)) + ".source" + path.Ext(original)
	case path.Ext(key) == ".parquet":
		return strings.TrimSuffix(original, path.Ext(original)) + ".parquet"
	}
	return key
}

var formats = map[string]string{
	".geoparquet": "GeoParquet", ".geojson": "GeoJSON", ".gpkg": "GeoPackage", ".shp": "Shapefile",
	".fgb": "FlatGeobuf", ".tif": "TIFF", ".pmtiles": "PMTiles", ".md": "Markdown", ".txt": "Text", ".xlsx": "Excel",
}

func (o Outline) formatOf(d Download) string {
	extension := strings.ToLower(path.Ext(d.Name))
	switch {
	case d.MediaType == mediatype.Parquet && Text(o.doc, "table:primary_geometry") != "":
		return "GeoParquet"
	case d.MediaType == mediatype.Parquet:
		return "Parquet"
	case len(extension) < 2 || strings.Contains(extension, " "):
		return d.MediaType
	}
	return cmp.Or(formats[extension], strings.ToUpper(extension[1:]))
}

var madeNotes = map[string]string{".csvt": "column types of the CSV", ".prj": "CRS of the CSV", ".pmtiles": "map tiles"}

func (d Download) note() string {
	switch {
	case d.Made:
		return madeNotes[path.Ext(d.Name)]
	case slices.Contains(d.roles, "source"):
		return "original"
	case !slices.Contains(d.roles, "data"):
		return strings.Join(d.roles, ", ")
	}
	return ""
}

// IsDownloadLink reports whether a link leads to a file that the setting downloads made.
func IsDownloadLink(link any) bool {
	name, relative := relativePath(Text(link, "href"))
	return relative && layout.IsDownload(name) && Text(link, "rel") == "pmtiles"
}
