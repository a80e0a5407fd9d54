// Package limits holds every size that Portolan refuses to go past.
// docs/limits.md shows the same table to users.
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
	// Assets is the most assets in one version.
	Assets = 100_000
	// Columns is the most fields in one file, nested ones included.
	Columns = 20_000
	// ColumnDepth is how deeply Parquet groups may nest.
	ColumnDepth = 64
	// GeometryDepth is how deeply geometry collections may nest.
	GeometryDepth = 32
	// FooterBytes is the largest Parquet footer.
	FooterBytes = 100 << 20
	// PageBytes is the largest Parquet page, compressed or not.
	PageBytes = 1 << 30
	// SettingsBytes is the largest config, metadata, ignore or .env file.
	SettingsBytes = 4 << 20
	// DocumentBytes is the largest JSON document read from a catalog or a remote.
	DocumentBytes = 256 << 20
)
