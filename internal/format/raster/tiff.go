package raster

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
)

const (
	tiffType    = "image/tiff"
	geotiffType = tiffType + "; application=geotiff"
	cogType     = geotiffType + "; profile=cloud-optimized"
)

// These are the bits of a subfile type.
const (
	reducedImage = 1
	maskImage    = 4
)

// image is the layout of one directory's pixels.
type image struct {
	at, dataAt                        uint64 // dataAt is zero if every block is left out
	subfile, width, height, tileWidth uint64
}

func newTIFF(f *file, magic []byte) *tiff {
	t := &tiff{file: f, order: binary.LittleEndian, word: 4}
	if magic[0] == 'M' {
		t.order = binary.BigEndian
	}
	if t.order.Uint16(magic[2:]) == '+' {
		t.word = 8
	}
	return t
}

func readTIFF(f *file, magic []byte) (*Info, error) {
	t := newTIFF(f, magic)
	first, images, err := t.images()
	if err != nil {
		return nil, err
	}
	keys, err := t.geoKeys(first)
	if err != nil {
		return nil, err
	}
	info := &Info{MediaType: geotiffType, Grid: Grid{CRS: keys.crs(), Width: images[0].width, Height: images[0].height}}
	info.Bands, info.Type, err = t.samples(first)
	if err != nil {
		return nil, err
	}
	info.Box, err = t.box(first, images[0], keys.code(keyRasterType) == pixelIsPoint)
	if err != nil {
		return nil, err
	}
	if info.Box == nil && !info.CRS.Known() {
		info.MediaType = tiffType
	} else if cloudOptimized(images) {
		info.MediaType = cogType
	}
	return info, nil
}

// images checks every directory, and returns the first.
func (t *tiff) images() (first *directory, images []image, _ error) {
	header, err := t.read("the header", t.word, t.word)
	if err != nil {
		return nil, nil, err
	}
	start := t.uint(header)
	if start == 0 {
		return nil, nil, damaged(t.word, "it has no directory, as when writing was not finished")
	}
	seen := map[uint64]bool{}
	for queue := []uint64{start}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		switch {
		case at == 0:
			continue
		case seen[at]:
			return nil, nil, damaged(at, "its directories form a loop")
		case len(seen)+len(queue) > limits.TIFFDirectories:
			return nil, nil, rows.Invalidf("byte %d: it has more than the limit of %d directories; "+
				"publish it as it is with --raw", at, limits.TIFFDirectories)
		}
		seen[at] = true
		d, err := t.directory(len(seen), at)
		if err != nil {
			return nil, nil, err
		}
		m, err := t.image(len(seen), d)
		if err != nil {
			return nil, nil, err
		}
		children, err := t.uints(d.fields[tagSubIFDs])
		if err != nil {
			return nil, nil, err
		}
		first = cmp.Or(first, d)
		images = append(images, m)
		queue = append(append(queue, children...), d.next)
	}
	return first, images, nil
}

func (t *tiff) image(number int, d *directory) (m image, err error) {
	m.at = d.at
	for i, into := range []*uint64{&m.subfile, &m.width, &m.height, &m.tileWidth} {
		tag := [...]uint16{tagSubfileType, tagWidth, tagHeight, tagTileWidth}[i]
		values, err := t.uints(d.fields[tag].part(0, 1))
		if err != nil {
			return m, err
		}
		*into = cmp.Or(values...)
	}
	block := "strip"
	offsets, lengths := d.fields[tagStripOffsets], d.fields[tagStripBytes]
	if tiles, tiled := d.fields[tagTileOffsets]; tiled {
		block = "tile"
		offsets, lengths = tiles, d.fields[tagTileBytes]
	}
	switch {
	case m.width == 0 || m.height == 0 || offsets.count == 0:
		return m, damaged(d.at, fmt.Sprintf("directory %d has no size or no pixels", number))
	case offsets.count != lengths.count:
		cause := fmt.Sprintf("directory %d has %d %s offsets but %d lengths", number, offsets.count, block, lengths.count)
		return m, damaged(d.at, cause)
	}
	name := func(i uint64) string { return fmt.Sprintf("%s %d of directory %d", block, i+1, number) }
	m.dataAt, err = t.checkBlocks(offsets, lengths, name)
	return m, err
}

// checkBlocks sees that every strip or tile is inside the file, and returns the lowest offset.
func (t *tiff) checkBlocks(offsets, lengths field, name func(uint64) string) (lowest uint64, _ error) {
	const chunk = 32 << 10
	for first := uint64(0); first < offsets.count; first += chunk {
		starts, err := t.uints(offsets.part(first, chunk))
		if err != nil {
			return 0, err
		}
		sizes, err := t.uints(lengths.part(first, chunk))
		if err != nil {
			return 0, err
		}
		for i, at := range starts {
			if sizes[i] == 0 { // A sparse file leaves empty blocks out.
				continue
			}
			if !t.holds(at, sizes[i]) {
				return 0, t.cutShort(name(first+uint64(i)), at, sizes[i])
			}
			lowest = min(cmp.Or(lowest, at), at)
		}
	}
	return lowest, nil
}

// cloudOptimized reports whether the images are tiled, have their directories before
// any pixels and the pixels of coarse levels first, and have overviews if they are large.
func cloudOptimized(images []image) bool {
	const small = 512
	var lastDirectory uint64
	for _, m := range images {
		lastDirectory = max(lastDirectory, m.at)
	}
	full, finer := images[0], images[0]
	overviews := false
	for i, m := range images {
		if m.tileWidth == 0 || m.dataAt != 0 && m.dataAt < lastDirectory {
			return false
		}
		if i == 0 || m.subfile&maskImage != 0 {
			continue
		}
		isOverview := m.subfile&reducedImage != 0 && m.width <= finer.width
		isInOrder := m.at >= finer.at && (finer.dataAt == 0 || m.dataAt <= finer.dataAt)
		if !isOverview || !isInOrder {
			return false
		}
		finer, overviews = m, true
	}
	return overviews || min(full.width, full.height) <= max(small, full.tileWidth)
}
