package state

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/layout"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
	"portolan/internal/format/raster"
	"portolan/internal/format/sides"
	"portolan/internal/geo"
	"portolan/internal/geo/crs"
	"portolan/internal/remote/store"
	"portolan/internal/review/rowset"
)

// Asset is all that a record says of one asset.
type Asset struct {
	Name string `json:"name"`
	Brief

	Shape  int         `json:"shape,omitempty"` // an index into the record's Shapes, if it is tabular
	Extent *geo.Extent `json:"extent,omitempty"`
	Sketch int64       `json:"sketch_bytes,omitempty"` // they follow the body of its table file
	LonLat *geo.Extent `json:"wgs84,omitempty"`

	Flags    *convert.Flags `json:"input,omitempty"`       // nil if it was stored as its format was not read
	Declared crs.CRS        `json:"declared_crs,omitzero"` // what Flags.CRS overruled
	Digest   string         `json:"rows_digest,omitempty"`
	Enclosed string         `json:"enclosures_digest,omitempty"` // of what the original has beyond its rows

	// Set is nil unless the asset is incremental. It then has no stored file of its own. Its SHA256
	// is the digest of its rows, and its Source is the export that they were last read from.
	Set         *rowset.Set `json:"set,omitempty"`
	WholeSource bool        `json:"whole_source,omitempty"` // an incremental asset has all of its source, not one layer

	// Declarations stands for the declared columns under which it was converted.
	Declarations string `json:"declarations,omitempty"`
	// Sides stands for the bytes of its side files, or those of its source, where its rows do not.
	Sides string `json:"sides_digest,omitempty"`
	// Grid is nil unless it is a raster.
	Grid *raster.Grid `json:"raster,omitempty"`
	// Fetched is zero unless its data came from an address.
	Fetched backend.Fetch `json:"fetched,omitzero"`
}

// Brief is the part of an asset that a snapshot's summary repeats. The first two fields
// are the Python tool's.
type Brief struct {
	SHA256       string `json:"sha256"`
	Size         int64  `json:"size_bytes"`
	Stored       string `json:"stored,omitempty"` // a key in the table's store
	StoredSHA256 string `json:"stored_sha256,omitempty"`
	StoredSize   int64  `json:"stored_size_bytes,omitempty"`
	Tabular      bool   `json:"tabular,omitempty"`
	Rows         int64  `json:"feature_count,omitempty"`

	Converted    TableFile `json:"converted,omitzero"` // has its rows, where its own stored file cannot
	Reading      string    `json:"reading,omitempty"`  // stands for all but its bytes that shaped its rows
	PartOf       string    `json:"part_of,omitempty"`
	Source       string    `json:"source,omitempty"`
	SourceSHA256 string    `json:"source_sha256,omitempty"`
	MediaType    string    `json:"media_type,omitempty"`
	CRS          string    `json:"crs,omitempty"` // a raster's

	Tail ingest.Tail `json:"tail,omitzero"` // of its table file
}

// TableFile is a stored Parquet file with an asset's rows.
type TableFile struct {
	Key    string `json:"stored"`
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size_bytes"`
	Body   int64  `json:"sketch_offset"` // the size that it had before it was stored
}

// File returns it as a store knows it.
func (f TableFile) File() store.File { return store.File{Key: f.Key, Size: f.Size, SHA256: f.SHA256} }

// TableFile returns the file that has a tabular asset's rows.
func (a Brief) TableFile() TableFile {
	if a.Converted.Key != "" {
		return a.Converted
	}
	return TableFile{Key: a.Stored, SHA256: a.StoredSHA256, Size: a.StoredSize, Body: a.Size}
}

// Original returns the bytes that were published, which are the start of the asset's stored file.
func (a Brief) Original() store.File {
	return store.File{Key: a.Stored, Size: a.Size, SHA256: a.SHA256}
}

// Files returns all the asset's stored files.
func (a Asset) Files() (files []store.File) {
	if a.Set != nil {
		for _, f := range a.Set.Files() {
			files = append(files, StoreFile(f))
		}
	}
	if a.Stored != "" {
		files = append(files, store.File{Key: a.Stored, Size: a.StoredSize, SHA256: a.StoredSHA256})
	}
	if a.Converted.Key != "" {
		files = append(files, a.Converted.File())
	}
	return files
}

// StoreFile returns a file of an incremental asset as a store knows it.
func StoreFile(f rowset.File) store.File {
	return store.File{Key: f.Key, Size: f.Size, SHA256: f.SHA256}
}

// DataFiles returns those of the asset's files that are data files of the table.
func (a Asset) DataFiles() []rowset.Piece {
	if a.Set != nil {
		return a.Set.Pieces
	}
	if !a.InTable() {
		return nil
	}
	f := a.TableFile()
	whole := rowset.File{Key: f.Key, SHA256: f.SHA256, Size: f.Size}
	return []rowset.Piece{{File: whole, Rows: a.Rows, Body: f.Body, Sketch: a.Sketch}}
}

// Unstored reports whether the Python tool published the asset, and so kept no copy of it.
func (a Asset) Unstored() bool { return a.Stored == "" && a.Set == nil }

// InTable reports whether the asset's table file is one of the table's data files.
func (a Brief) InTable() bool { return a.Tabular && a.Rows > 0 && a.Stored != "" }

// Identity is the same for assets that have the same bytes, read in the same way.
func (a Brief) Identity() string { return a.SHA256 + a.Reading }

// MainName returns the name of the asset that it travels with, or else its own.
func (a Asset) MainName() string { return cmp.Or(a.PartOf, a.Name) }

// IsPage reports whether it is a generated page, which the Python tool lists among the assets.
func (a Asset) IsPage() bool { return a.Stored == "" && layout.Generated(a.Name) }

// Content stands for the asset's data, whatever its name, and through a re-export.
func (a Asset) Content() string {
	converted := a.Source != "" || convert.Named(a.Name).Converted()
	if a.Tabular && converted && a.Reading != "" {
		return a.Reading
	}
	return ShortHash(a.SHA256) + a.Reading
}

// Hashes returns what the asset is known by once it is gone: its bytes, its data, and the key
// by which engines' snapshots name its table file.
func (a Asset) Hashes() []string {
	hashes := slices.Compact([]string{ShortHash(a.SHA256), ShortHash(a.Content())})
	if sides.Dataset(a.Name) != a.Name { // Its own bytes only list the tables, and say nothing of their data.
		hashes = []string{ShortHash(digest.Bytes([]byte(a.Content())))}
	}
	if a.InTable() {
		hashes = append(hashes, KeyHash(a.TableFile().Key))
	}
	return hashes
}

// KeyHash returns what marks and the ledger keep of a stored file's key.
func KeyHash(key string) string { return ShortHash(digest.Bytes([]byte(key))) }

// ShortHash returns the start of a hash, as marks and the ledger keep it.
func ShortHash(hash string) string { return hash[:min(len(hash), 16)] }

// Public returns the asset as the library shows it.
func (a Asset) Public() backend.Asset {
	public := backend.Asset{
		Name: a.Name, SHA256: a.SHA256, Size: a.Size, Tabular: a.Tabular, Rows: a.Rows, Incremental: a.Set != nil,
		Stored:    backend.StoredFile{Path: a.Stored, SHA256: a.StoredSHA256, Size: a.StoredSize},
		Converted: backend.StoredFile{Path: a.Converted.Key, SHA256: a.Converted.SHA256, Size: a.Converted.Size},
		PartOf:    a.PartOf, Source: a.Source, SourceSHA256: a.SourceSHA256, MediaType: a.MediaType, CRS: a.CRS,
		TailSize: a.Tail.Size, TailSHA256: a.Tail.SHA256, Fetched: a.Fetched,
	}
	if a.Set != nil {
		public.Reading = a.Reading
	}
	return public
}

// Stem returns a name without its extension, spelt as on any file system.
func Stem(name string) string { return layout.Fold(strings.TrimSuffix(name, path.Ext(name))) }
