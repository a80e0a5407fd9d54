package raster

import (
	"fmt"

	"portolan/internal/geo/crs"
)

// Grid is what a reader of a raster relies on. A part that is not known is zero.
type Grid struct {
	CRS   crs.CRS `json:"crs,omitzero"`
	Bands int     `json:"bands,omitempty"`
	Type  string  `json:"data_type,omitempty"` // such as uint8 or float32

	// These count pixels, and are only shown.
	Width  uint64 `json:"width,omitempty"`
	Height uint64 `json:"height,omitempty"`
}

// Breaks returns the ways in which a raster with the next grid breaks readers of one with g.
func (g Grid) Breaks(next Grid, name string) (breaks []string) {
	if g.CRS.Known() && !g.CRS.Equal(next.CRS) {
		breaks = append(breaks, fmt.Sprintf("the CRS of %s changed from %s to %s", name, g.CRS, next.CRS))
	}
	if g.Bands != 0 && next.Bands != 0 && g.Bands != next.Bands {
		breaks = append(breaks, fmt.Sprintf("the count of bands in %s changed from %d to %d", name, g.Bands, next.Bands))
	}
	if g.Type != "" && next.Type != "" && g.Type != next.Type {
		breaks = append(breaks, fmt.Sprintf("the data type of %s changed from %s to %s", name, g.Type, next.Type))
	}
	return breaks
}

// sampleKinds has the names of a TIFF's sample formats, by their numbers.
var sampleKinds = map[uint64]string{1: "uint", 2: "int", 3: "float", 4: "uint", 5: "cint", 6: "cfloat"}

// samples returns the count of an image's bands, and their type.
func (t *tiff) samples(d *directory) (bands int, kind string, _ error) {
	values := [3]uint64{1, 1, 1} // These are TIFF's defaults.
	for i, tag := range []uint16{tagSamples, tagSampleBits, tagSampleFormat} {
		given, err := t.uints(d.fields[tag].part(0, 1))
		if err != nil {
			return 0, "", err
		}
		copy(values[i:], given)
	}
	return int(values[0]), fmt.Sprint(sampleKinds[values[2]], values[1]), nil
}
