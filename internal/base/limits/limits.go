// Package limits holds every size that Portolan refuses to go past.
// docs/limits.md shows the same table to users, and the tests here run the program
// at and past them, under a cap on its memory.
package limits

const (
	// CollectionBytes is the longest collection name; the catalog's columns hold 255.
	CollectionBytes = 240
	// CollectionDepth is the most parts in a collection name.
	CollectionDepth = 8
	// Collections is the most collections and sub-catalogs followed on a remote.
	Collections = 100_000
	// AssetNameBytes is the longest asset name, folders included.
	AssetNameBytes = 1024
	// NamePartBytes is the longest part of an asset name, as on most file systems.
	NamePartBytes = 255
	// VersionBytes is the longest version number.
	VersionBytes = 100
	// MessageBytes is the longest message or reason.
	MessageBytes = 64 << 10
	// KeptVersions is the most versions that a prune keeps, unless it is told another number.
	KeptVersions = 5
	// Assets is the most assets in one version.
	Assets = 100_000
	// Columns is the most fields in one file, nested ones included.
	Columns = 20_000
	// RowsOfFeature is the most rows with one key that a history follows.
	RowsOfFeature = 1000
	// ListedConflicts is the most conflicting features that are listed of one asset. All are counted.
	ListedConflicts = 1000
	// MeaningBytes is the longest description or unit of a column. A file's own is cut to it.
	MeaningBytes = 4 << 10
	// MissingMarks is the most marks for a missing value in one declaration.
	MissingMarks = 100
	// ColumnDepth is how deeply Parquet groups may nest.
	ColumnDepth = 64
	// GeometryDepth is how deeply geometry collections may nest.
	GeometryDepth = 32
	// FooterBytes is the largest Parquet footer.
	FooterBytes = 100 << 20
	// PageBytes is the largest Parquet page, compressed or not.
	PageBytes = 1 << 30
	// PageHeaderBytes is the longest header of a Parquet page.
	PageHeaderBytes = 16 << 20
	// DeltaBlockValues is the most values in a block of a delta-encoded page. Writers use 128 to 2,048.
	DeltaBlockValues = 1 << 20
	// FeatureBytes is the largest feature or row in a file that is converted.
	FeatureBytes = 256 << 20
	// ComparedNumbers is the most distinct numbers of a CSV file whose spellings are compared.
	ComparedNumbers = 1 << 20
	// UnpackedBytes is the most that is unpacked from one zip.
	UnpackedBytes = 16 << 30
	// UnpackedRatio is how many times its size a zip may unpack to, past UnpackedFreely.
	UnpackedRatio = 1000
	// UnpackedFreely is what any zip may unpack to.
	UnpackedFreely = 256 << 20
	// ZipEntries is the most files in a zip that is looked into.
	ZipEntries = 100_000
	// ValueDepth is how deeply a GeoJSON value may nest.
	ValueDepth = 128
	// CRSBytes is the longest definition of a CRS.
	CRSBytes = 1 << 20
	// CRSDepth is how deeply such a definition may nest.
	CRSDepth = 32
	// SettingsBytes is the largest config, metadata, ignore or .env file.
	SettingsBytes = 4 << 20
	// RefNameBytes is the longest name of a branch or a tag.
	RefNameBytes = 255
	// RefSpecBytes is the longest way to name a commit.
	RefSpecBytes = 1024
	// KeyElements is the most parts in the name of a table, a view or a namespace.
	KeyElements = 20
	// KeyCharacters is the most characters in all those parts.
	KeyCharacters = 500
	// Operations is the most operations in one commit.
	Operations = 100_000
	// CommitBytes is the most that a commit's message, authors and properties may take.
	CommitBytes = 1 << 20
	// ContentBytes is the most that a namespace's properties or a view's text may take.
	ContentBytes = 256 << 10
	// ScriptBytes is the longest text that "sql" reads.
	ScriptBytes = 16 << 20
	// FilterBytes is the longest CEL filter.
	FilterBytes = 16 << 10
	// FilterDepth is how deeply a CEL filter may nest.
	FilterDepth = 32
	// FilterCost is the most that a CEL filter may spend on one item, in CEL's units.
	FilterCost = 1_000_000
	// RequestBytes is the largest body that the server reads, after decompression.
	RequestBytes = 16 << 20
	// RequestDepth is how deeply a request's JSON may nest.
	RequestDepth = 256
	// HeaderBytes is the most that a request's line and headers may take.
	HeaderBytes = 256 << 10
	// Requests is how many API requests the server works on at once; others wait.
	Requests = 64
	// DocumentBytes is the largest document in a catalog or on a remote, and the largest lockfile.
	DocumentBytes = 256 << 20
	// DocumentContainers is the most objects and lists in such a document.
	DocumentContainers = 5_000_000
	// DocumentValues is the most values in them.
	DocumentValues = 20_000_000
	// ManifestEntries is the most entries in an Iceberg manifest, or in a list of them.
	ManifestEntries = 1_000_000
	// ManifestRatio is how many times its size either may unpack to, past UnpackedFreely.
	ManifestRatio = 100
)

// ChangedFeatures bounds the rows in a file of changes, which are held in memory.
const ChangedFeatures = 2_000_000
