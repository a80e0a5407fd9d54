package raster

import (
	"encoding/binary"
	"fmt"

	"portolan/internal/geo/crs"
)

const pmtilesType = "application/vnd.pmtiles"

func readPMTiles(f *file, version byte) (*Info, error) {
	const headerBytes, sectionsAt, boundsAt = 127, 8, 102
	if version != 3 {
		return &Info{MediaType: pmtilesType}, nil
	}
	header, err := f.read("the header", 0, headerBytes)
	if err != nil {
		return nil, err
	}
	sections := []string{"the root directory", "the metadata", "the section of leaf directories", "the tile data"}
	for i, what := range sections {
		section := header[sectionsAt+16*i:]
		at, length := binary.LittleEndian.Uint64(section), binary.LittleEndian.Uint64(section[8:])
		if length > 0 && !f.holds(at, length) {
			return nil, f.cutShort(what, at, length)
		}
	}
	var box [4]float64
	for i, limit := range []float64{180, 90, 180, 90} {
		// Tilers add a buffer, which can reach past the edge of the world.
		box[i] = min(max(float64(int32(binary.LittleEndian.Uint32(header[boundsAt+4*i:])))/1e7, -limit), limit)
	}
	if box[1] > box[3] {
		return nil, damaged(boundsAt, fmt.Sprintf("its south edge, %g, is north of its north edge, %g", box[1], box[3]))
	}
	info := &Info{MediaType: pmtilesType, Grid: Grid{CRS: crs.CRS{Code: "EPSG:3857"}}}
	if box != [4]float64{} {
		info.Box, info.Degrees = &box, true
	}
	return info, nil
}
