package backend

import "time"

// Version is one entry in a collection's history.
type Version struct {
	Number     string // a semantic version, such as "1.2.0"
	Created    time.Time
	Breaking   bool
	Message    string
	Author     string   // empty if it was not recorded
	Changes    []string // the assets that it added or changed, sorted
	AssetCount int
	Rows       int64
	SnapshotID int64 // zero if the backend has no snapshots

	Current         bool
	Withdrawn       bool   // readable by its exact number, skipped by ranges
	WithdrawnReason string // may be empty
	Held            bool   // Prune passes it over
	SkippedGates    bool   // it was published without its gates being run

	Incremental bool   // it has an incremental asset
	Redacted    string // why features were purged from it; empty if none were
}

// Release is a version together with what it holds.
type Release struct {
	Version
	Assets  []Asset      // sorted by name
	Reasons []string     // the breaks that were detected when it was published
	Schema  *Fingerprint // as passed to Publish; nil if none was
	Table   *Table       // nil if the backend keeps no table
}

// Asset is a named file in a version.
type Asset struct {
	Name    string
	SHA256  string // of the published bytes, in hex
	Size    int64
	Tabular bool // its rows are in the table
	Rows    int64
	Stored  StoredFile // zero if the backend keeps no such file

	// Incremental says that the asset is a set of rows, and comes back as GeoParquet with other
	// bytes. SHA256 is then a digest of the rows, Size is about that of the file, and Stored is zero.
	Incremental bool
	Reading     string // of an incremental asset, a hash of its rows and columns together

	// Converted is the GeoParquet file that has the asset's rows, where Stored does not.
	// It does not start with the asset's bytes.
	Converted StoredFile
	PartOf    string // the asset that it travels with, as a .dbf does with its .shp

	// An asset that is one layer of a file has that file's name and hash.
	Source, SourceSHA256 string

	Fetched Fetch // zero unless its data came from an address

	// A raster has what its header says. CRS is an authority and a code.
	MediaType, CRS string

	// The tail of the file that has the asset's rows holds the sums by which any part of that file
	// can be checked. TailSize is zero if the file is small, or an earlier release stored it.
	TailSize   int64
	TailSHA256 string
}

// StoredFile is an immutable file. As [Asset.Stored], it starts with the asset's bytes.
type StoredFile struct {
	Path   string // relative to the table's location, with forward slashes
	SHA256 string // of the whole file, in hex
	Size   int64
}

// Table describes the rows of a version.
type Table struct {
	Columns        []Column
	GeometryColumn string   // empty if there is no geometry
	GeometryTypes  []string // single and multi forms count as one: "Polygon", "Point Z"
	CRS            string   // such as "EPSG:28992", or empty; with no geometry, that of the rasters
	CRSDefinition  string   // PROJJSON or WKT, as the data gave it; may be empty
	BBox           *BBox    // nil if unknown

	Iceberg *IcebergTable // nil if it is not an Iceberg table
}

// Column is a top-level column. Type is a name such as "int64" or "datetime".
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`

	// These are as the publisher has declared them, or else as a file gives them. Either may be empty.
	Description string `json:"description,omitempty"`
	Unit        string `json:"unit,omitempty"`
}

// BBox is west, south, east and north in WGS84 degrees. West is greater than
// east if the box crosses the antimeridian.
type BBox [4]float64

// IcebergTable says where engines find a collection.
type IcebergTable struct {
	CatalogType      string // "sql", "rest", "glue", "hive", "nessie" or "static"
	CatalogURI       string // without credentials; empty if others cannot reach it
	ID               string // such as "portolake.transport.roads"
	Location         string
	MetadataLocation string // the table's current metadata file
	FormatVersion    int
	PartitionSpec    []PartitionField
}

// PartitionField is one field of an Iceberg partition spec.
type PartitionField struct {
	Name      string `json:"name"`
	Transform string `json:"transform"`
	SourceID  int    `json:"source-id"`
	FieldID   int    `json:"field-id"`
}

// Fingerprint is a caller's own account of a schema. It is recorded with the
// version and has no effect: breaks are detected from the files.
type Fingerprint struct {
	Hash    string
	Columns []string
	Types   map[string]string
}

// Batch is what a hook is told of a change.
type Batch struct {
	Collection CollectionID
	Version    string  // the version that is, or is about to be, current
	Assets     []Asset // that version's assets

	// Files has the path of each asset that a publish was given, by name.
	Files map[string]string
}
