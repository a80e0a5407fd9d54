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
}

// Downloads returns a collection's files, other than its thumbnail, its styles and its table's metadata. Those
// that the setting downloads made come first, and then the data. Each is at its fixed address if it has one.
func (o Outline) Downloads() []Download {
	var all []Download
	for _, a := range o.Assets() {
		forMaps := slices.Contains(a.Roles, "thumbnail") || slices.Contains(a.Roles, "style")
		if !forMaps && !strings.Contains(a.Type, "iceberg") {
			all = append(all, o.downloadOf(a))
		}
	}
	slices.SortStableFunc(all, func(a, b Download) int { return a.rank() - b.rank() })
	return all
}

// madeOrder is the order of the made files, by extension.
var madeOrder = []string{".gpkg", ".geojson", ".csv", ".csvt", ".prj", ".parquet", ".pmtiles"}

func (d Download) rank() int {
	if !d.Made {
		return len(madeOrder)
	}
	return slices.Index(madeOrder, path.Ext(d.Name))
}

var sha256Checksum = regexp.MustCompile(`^` + SHA256Prefix + `([0-9a-f]{64})$`)

func (o Outline) downloadOf(a Asset) Download {
	members, _ := o.doc["assets"].(object)
	file, _ := members[a.Key].(object)
	latest, hasLatest := file[LatestField].(object)
	if hasLatest {
		file = latest
	}
	d := Download{Key: a.Key, Name: a.Title, Href: Text(file, "href"), MediaType: a.Type, Size: -1}
	number, _ := file["file:size"].(json.Number)
	if size, err := number.Int64(); err == nil {
		d.Size = size
	}
	if match := sha256Checksum.FindStringSubmatch(Text(file, "file:checksum")); match != nil {
		d.SHA256 = match[1]
	}

	name, relative := relativePath(d.Href)
	d.Made = relative && layout.IsDownload(name)
	d.Latest = d.Made || hasLatest || (relative && name == a.Key && d.SHA256 != "")
	switch {
	case d.Latest && !d.Made:
		d.Name = name
	case storedFile.MatchString(d.Href), path.Ext(name) != "" && path.Ext(name) == path.Ext(a.Key):
		d.Name = storedName(a.Key, members)
	case path.Ext(name) != "" && !strings.ContainsAny(d.Href, "?#"):
		d.Name = path.Base(name)
	}
	d.Format, d.Note = o.formatOf(d), noteOf(a, d)
	return d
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

func noteOf(a Asset, d Download) string {
	switch {
	case d.Made:
		return madeNotes[path.Ext(d.Name)]
	case slices.Contains(a.Roles, "source"):
		return "original"
	case !slices.Contains(a.Roles, "data"):
		return strings.Join(a.Roles, ", ")
	}
	return ""
}

// IsDownloadLink reports whether a link leads to a file that the setting downloads made.
func IsDownloadLink(link any) bool {
	name, relative := relativePath(Text(link, "href"))
	return relative && layout.IsDownload(name) && Text(link, "rel") == "pmtiles"
}
