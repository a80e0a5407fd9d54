// Package limits holds every size that Portolan refuses to go past. docs/limits.md shows them to users,
// and internal/test/limits runs the program at and past them.
package limits

// These bound collections and their versions.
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
	// MeaningBytes is the longest description or unit of a column. A file's own is cut to it.
	MeaningBytes = 4 << 10
	// MissingMarks is the most marks for a missing value in one declaration.
	MissingMarks = 100
	// TracedAssets is how many of a pruned version's changed assets its ledger entry lists.
	TracedAssets = 1000
	// PurgedRows is the most rows that a purge remembers one by one. Past it, only whole
	// assets are recognised.
	PurgedRows = 1000
)

// These bound what is compared, merged and reviewed.
const (
	// RowsOfFeature is the most rows with one key that a history follows.
	RowsOfFeature = 1000
	// ListedConflicts is the most conflicting features that are listed of one asset. All are counted.
	ListedConflicts = 1000
	// ChangedFeatures bounds the rows in a file of changes, which are held in memory.
	ChangedFeatures = 2_000_000
	// ReviewMapBytes is the most that the maps on the review of a branch may take. Later collections have none.
	ReviewMapBytes = 200 << 20
	// ReviewCommits is the most commits that the review of a branch lists.
	ReviewCommits = 100
)

// These bound the documents that are read whole.
const (
	// SettingsBytes is the largest config, metadata, ignore or .env file.
	SettingsBytes = 4 << 20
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
