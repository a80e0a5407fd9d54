package pages

import "github.com/dustin/go-humanize"

// Raster is what a page says of one. A part that is not known is zero.
type Raster struct {
	Name, Type, CRS string
	Width, Height   uint64
	Bands           int
	Size            int64
}

// Pixels returns its width and its height.
func (r Raster) Pixels() string {
	if r.Width == 0 {
		return "unknown"
	}
	return humanize.Comma(int64(r.Width)) + " × " + humanize.Comma(int64(r.Height))
}

// Bytes returns the size of its file.
func (r Raster) Bytes() string { return humanize.Bytes(uint64(r.Size)) }
