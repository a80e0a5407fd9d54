package limits

// These bound the tables and the geometries of any format.
const (
	// Columns is the most fields in one file, nested ones included.
	Columns = 20_000
	// FeatureBytes is the largest feature or row in a file that is converted.
	FeatureBytes = 256 << 20
	// GeometryDepth is how deeply geometry collections may nest.
	GeometryDepth = 32
	// RingSteps is the most comparisons spent on finding the holes of one polygon.
	RingSteps = 1 << 30
	// CurveVertices is the most vertices that stand for the curves of one geometry.
	CurveVertices = 1 << 20
	// CRSBytes is the longest definition of a CRS.
	CRSBytes = 1 << 20
	// CRSDepth is how deeply such a definition may nest.
	CRSDepth = 32
	// SideFileBytes is the largest world file, .prj, .aux.xml or .csvt beside a raster or a CSV file.
	SideFileBytes = 64 << 20
)

// These bound a Parquet file.
const (
	// ColumnDepth is how deeply Parquet groups may nest.
	ColumnDepth = 64
	// FooterBytes is the largest Parquet footer.
	FooterBytes = 100 << 20
	// PageBytes is the largest Parquet page, compressed or not.
	PageBytes = 1 << 30
	// PageHeaderBytes is the longest header of a Parquet page.
	PageHeaderBytes = 16 << 20
	// DeltaBlockValues is the most values in a block of a delta-encoded page. Writers use 128 to 2,048.
	DeltaBlockValues = 1 << 20
)

// These bound CSV and JSON files.
const (
	// ComparedNumbers is the most distinct numbers of a CSV file whose spellings are compared.
	ComparedNumbers = 1 << 20
	// TitleRows is the most rows of titles above a CSV file's header, or of remarks below its data.
	TitleRows = 200
	// SniffBytes is how far into a JSON file a sign of GeoJSON is looked for.
	SniffBytes = 16 << 20
	// ValueDepth is how deeply a GeoJSON value may nest.
	ValueDepth = 128
)

// These bound a zip.
const (
	// UnpackedBytes is the most that is unpacked from one zip.
	UnpackedBytes = 16 << 30
	// UnpackedRatio is how many times its size a zip may unpack to, past UnpackedFreely.
	UnpackedRatio = 1000
	// UnpackedFreely is what any zip may unpack to.
	UnpackedFreely = 256 << 20
	// ZipEntries is the most files in a zip that is looked into.
	ZipEntries = 100_000
)

// Unpacked returns the most bytes that a zip of some size may unpack to.
func Unpacked(size int64) int64 { return min(UnpackedBytes, max(UnpackedFreely, size*UnpackedRatio)) }

// These bound a GeoPackage and a TIFF.
const (
	// Layers is the most layers in a GeoPackage.
	Layers = 100_000
	// LayersBytes is the most that one query about them may return.
	LayersBytes = 100 << 20
	// ViewRatio is how many times its file's size a GeoPackage view may yield, past UnpackedFreely.
	ViewRatio = 20
	// QuerySeconds is how long a query of a GeoPackage may run, plus a second for each MiB of the file.
	QuerySeconds = 60
	// TIFFDirectories is the most images, overviews and masks in a TIFF.
	TIFFDirectories = 100_000
	// TIFFTagValues is the most values in one of a TIFF's georeferencing tags.
	TIFFTagValues = 1 << 20
)

// These bound a workbook.
const (
	// WorkbookPartBytes is the largest list of sheets, styles or links in a workbook.
	WorkbookPartBytes = 32 << 20
	// SharedTextBytes is the most that the distinct texts of a workbook may take, at 8 bytes more than each has.
	SharedTextBytes = 512 << 20
	// CellBytes is the longest cell, or XML tag, in a workbook.
	CellBytes = 16 << 20
	// SheetCells is the most rows times columns of a sheet. Those that are empty do not count.
	SheetCells = 1 << 29
	// MergedRanges is the most merged ranges of several rows in a sheet.
	MergedRanges = 1 << 21
)

// These bound what GDAL reads.
const (
	// KMLBytes is the most KML in a file or a KMZ.
	KMLBytes = 1 << 30
	// XMLTextBytes is the longest text or tag in KML, or before the first element of other XML.
	XMLTextBytes = 64 << 20
	// GDALSeconds is how long one of GDAL's programs may run, plus a second for each MiB of its input.
	GDALSeconds = 120
	// GDALListBytes is the most that GDAL may say of a file's layers.
	GDALListBytes = 64 << 20
)
