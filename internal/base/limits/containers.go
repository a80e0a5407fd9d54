package limits

const (
	// TIFFDirectories is the most images, overviews and masks in a TIFF.
	TIFFDirectories = 100_000
	// TIFFTagValues is the most values in one of a TIFF's georeferencing tags.
	TIFFTagValues = 1 << 20
	// SideFileBytes is the largest world file, .prj, .aux.xml or .csvt beside a raster or a CSV file.
	SideFileBytes = 64 << 20
	// Layers is the most layers in a GeoPackage.
	Layers = 100_000
	// LayersBytes is the most that one query about them may return.
	LayersBytes = 100 << 20
	// ViewRatio is how many times its file's size a GeoPackage view may yield, past UnpackedFreely.
	ViewRatio = 20
	// QuerySeconds is how long a query of a GeoPackage may run, plus a second for each MiB of the file.
	QuerySeconds = 60
)
