// Package raster reads the extent, CRS and media type of rasters and tile archives
// from their headers.
package raster

import (
	"bytes"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"portolan/internal/format/rows"
)

// Info is what a file's headers say.
type Info struct {
	MediaType string
	Grid
	Box     *[4]float64 // native minX, minY, maxX, maxY; nil if not georeferenced
	Degrees bool        // Box is WGS84 west, south, east, north, whatever CRS is
}

// Named reports whether a file's name says that it is one for Read.
func Named(name string) bool {
	return slices.Contains([]string{".tif", ".tiff", ".geotiff", ".cog", ".pmtiles"}, strings.ToLower(path.Ext(name)))
}

// Read describes a TIFF, a picture or a PMTiles archive, which it tells apart by their first bytes.
func Read(r io.ReaderAt, size int64) (*Info, error) {
	f := &file{r: r, size: uint64(max(size, 0))}
	magic := make([]byte, 8)
	length, err := r.ReadAt(magic, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	beginsAs := func(start string) bool { return bytes.HasPrefix([]byte(start), magic[:min(length, 2)]) }
	if length < len(magic) && slices.ContainsFunc([]string{"II", "MM", "PM"}, beginsAs) {
		_, err := f.read("the header", 0, 8)
		return nil, err
	}
	switch string(magic[:4]) {
	case "II*\x00", "MM\x00*", "II+\x00", "MM\x00+":
		return readTIFF(f, magic)
	case "PM\x01\x00", "PM\x02\x00":
		return &Info{MediaType: pmtilesType}, nil
	}
	if bytes.HasPrefix(magic, []byte("PMTiles")) {
		return readPMTiles(f, magic[7])
	}
	info, err := readPicture(io.NewSectionReader(r, 0, size), magic)
	if info != nil || err != nil {
		return info, err
	}
	return nil, rows.NotDataf("it starts with %q, so it is neither a TIFF nor PMTiles", magic[:length])
}

const remedy = "copy or export it again, or publish it as it is with --raw"

func damaged(at uint64, cause string) error {
	return rows.Invalidf("byte %d: the file is damaged: %s; %s", at, cause, remedy)
}

// file checks every read against the file's size.
type file struct {
	r           io.ReaderAt
	size, spent uint64
}

func (f *file) holds(at, length uint64) bool { return at <= f.size && length <= f.size-at }

func (f *file) cutShort(what string, at, length uint64) error {
	return rows.Invalidf("the file is cut short: it ends at byte %d, but %s takes %d bytes from byte %d; %s",
		f.size, what, length, at, remedy)
}

func (f *file) read(what string, at, length uint64) ([]byte, error) {
	if !f.holds(at, length) {
		return nil, f.cutShort(what, at, length)
	}
	// Headers that point at the same bytes over and over would take quadratic time.
	f.spent += length
	if f.spent/4 > f.size+1<<20 {
		return nil, damaged(at, "its directories overlap")
	}
	data := make([]byte, length)
	n, err := f.r.ReadAt(data, int64(at))
	switch {
	case n == len(data):
		return data, nil
	case errors.Is(err, io.EOF):
		return nil, damaged(at+uint64(n), "it ends early")
	default:
		return nil, err
	}
}
