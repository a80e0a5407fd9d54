package limits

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
	// KMLBytes is the most KML in a file or a KMZ.
	KMLBytes = 1 << 30
	// XMLTextBytes is the longest text or tag in KML, or before the first element of other XML.
	XMLTextBytes = 64 << 20
	// GDALSeconds is how long one of GDAL's programs may run, plus a second for each MiB of its input.
	GDALSeconds = 120
	// GDALListBytes is the most that GDAL may say of a file's layers.
	GDALListBytes = 64 << 20
)

// Unpacked returns the most bytes that a zip of some size may unpack to.
func Unpacked(size int64) int64 { return min(UnpackedBytes, max(UnpackedFreely, size*UnpackedRatio)) }
