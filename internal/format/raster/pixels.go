package raster

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"image/color"
	"image/jpeg"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/image/tiff/lzw"
)

const (
	tagCompression  = 259
	tagRowsPerStrip = 278
	tagPlanar       = 284
	tagPredictor    = 317
	tagPalette      = 320
	tagTileHeight   = 323
	tagExtraSamples = 338
	tagJPEGTables   = 347
	tagNoData       = 42113

	uncompressed, byLZW, byJPEG, byDeflate, byOldDeflate, byZstd = 1, 5, 7, 8, 32946, 50000

	// A preview unpacks no more than these.
	previewBlockBytes = 64 << 20
	previewBytes      = 256 << 20
)

// pixels is one image of a TIFF, which is stored in blocks: strips or tiles.
type pixels struct {
	*tiff
	width, height, blockWidth, blockHeight      uint64
	bands, bits, format, compression, predictor uint64
	planar, hasAlpha                            bool

	noData           float64
	palette          []uint64
	offsets, lengths field
	jpegTables       []byte
	unpacked         uint64
}

// openPixels chooses the smallest overview that is at least side pixels long.
func openPixels(t *tiff, side uint64) (*pixels, error) {
	first, images, err := t.images()
	if err != nil {
		return nil, err
	}
	chosen := images[0]
	for _, m := range images {
		if m.subfile == reducedImage && m.width < chosen.width && max(m.width, m.height) >= side {
			chosen = m
		}
	}
	d, err := t.directory(1, chosen.at)
	if err != nil {
		return nil, err
	}
	// A tag that cannot be read counts as absent.
	tag := func(number uint16, absent uint64) uint64 {
		values, _ := t.uints(d.fields[number].part(0, 1))
		return cmp.Or(append(values, absent)...)
	}
	p := &pixels{
		tiff: t, width: chosen.width, height: chosen.height, noData: math.NaN(),
		blockWidth: tag(tagTileWidth, chosen.width), blockHeight: tag(tagTileHeight, tag(tagRowsPerStrip, chosen.height)),
		bands: tag(tagSamples, 1), bits: tag(tagSampleBits, 1), format: tag(tagSampleFormat, 1),
		compression: tag(tagCompression, uncompressed), predictor: tag(tagPredictor, 1),
		planar: tag(tagPlanar, 1) == 2, hasAlpha: tag(tagExtraSamples, 0) > 0,
		offsets: cmp.Or(d.fields[tagTileOffsets], d.fields[tagStripOffsets]),
		lengths: cmp.Or(d.fields[tagTileBytes], d.fields[tagStripBytes]),
	}
	p.palette, _ = t.uints(first.fields[tagPalette])
	p.jpegTables, _ = t.bytes(d.fields[tagJPEGTables])
	text, _ := t.bytes(first.fields[tagNoData])
	noData, err := strconv.ParseFloat(strings.Trim(string(text), "\x00 "), 64)
	if err == nil {
		p.noData = noData
	}
	if p.format == 3 && p.bits == 32 {
		p.noData = float64(float32(p.noData))
	}
	const longest = 1 << 24
	known := slices.Contains([]uint64{8, 16, 32, 64}, p.bits) && (p.format < 3 || (p.format == 3 && p.bits >= 32))
	if !known || max(p.width, p.height, p.blockWidth, p.bands) > longest {
		return nil, errNoPreview
	}
	return p, nil
}

// perPixel returns how many samples a block has for each pixel.
func (p *pixels) perPixel() uint64 {
	if p.planar {
		return 1
	}
	return p.bands
}

func (p *pixels) rowBytes() uint64 { return p.blockWidth * p.perPixel() * p.bits / 8 }

// sample fills the first bands with an even grid of their values. A block that is left out gives NaN.
func (p *pixels) sample(bands [][]float64, width, height uint64) error {
	across, down := (p.width-1)/p.blockWidth+1, (p.height-1)/p.blockHeight+1
	for b := range bands {
		bands[b] = slices.Repeat([]float64{math.NaN()}, int(width*height))
	}
	for plane := range min(uint64(len(bands)), p.bands/p.perPixel()) {
		for left, right := uint64(0), uint64(0); left < width; left = right {
			column := left * p.width / width / p.blockWidth
			for right < width && right*p.width/width/p.blockWidth == column {
				right++
			}
			var current block
			for y := range height {
				line := y * p.height / height
				row, err := p.row(&current, (plane*down+line/p.blockHeight)*across+column, line%p.blockHeight)
				if err != nil {
					return err
				}
				for x := left; row != nil && x < right; x++ {
					for b := range min(uint64(len(bands)), p.perPixel()) {
						bands[plane+b][y*width+x] = p.value(row, x*p.width/width%p.blockWidth*p.perPixel()+b)
					}
				}
			}
		}
	}
	return nil
}

// block is the one that was last unpacked.
type block struct {
	index uint64
	data  []byte
}

// row returns one row of a block, or nil if the file leaves the block out.
func (p *pixels) row(last *block, index, line uint64) ([]byte, error) {
	size := p.rowBytes()
	if last.data == nil || last.index != index {
		offsets, _ := p.uints(p.offsets.part(index, 1))
		lengths, err := p.uints(p.lengths.part(index, 1))
		if err != nil || len(offsets) == 0 || lengths[0] == 0 {
			return nil, err
		}
		if size > previewBlockBytes {
			return nil, errNoPreview
		}
		if p.compression == uncompressed {
			return p.read("a row", offsets[0]+line*size, size)
		}
		last.index = index
		last.data, err = p.unpack(offsets[0], lengths[0])
		if err != nil {
			return nil, err
		}
	}
	if uint64(len(last.data)) < (line+1)*size {
		return nil, errNoPreview
	}
	return p.undoPrediction(last.data[line*size:][:size]), nil
}

func (p *pixels) unpack(offset, length uint64) (_ []byte, err error) {
	size := p.rowBytes() * min(p.blockHeight, p.height)
	p.unpacked += size
	if max(size, length) > previewBlockBytes || p.unpacked > previewBytes {
		return nil, errNoPreview
	}
	packed, err := p.read("a block", offset, length)
	if err != nil {
		return nil, err
	}
	var in io.Reader
	switch p.compression {
	case byJPEG:
		return p.unpackJPEG(packed)
	case byLZW:
		in = lzw.NewReader(bytes.NewReader(packed), lzw.MSB, 8)
	case byDeflate, byOldDeflate:
		in, err = zlib.NewReader(bytes.NewReader(packed))
	case byZstd: // With one goroutine, a decoder needs no closing.
		in, err = zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1),
			zstd.WithDecoderMaxMemory(previewBytes))
	default:
		return nil, errNoPreview
	}
	if err != nil {
		return nil, errNoPreview
	}
	data := make([]byte, size)
	n, _ := io.ReadFull(in, data) // The last strip may be short, and the caller checks.
	return data[:n], nil
}

func (p *pixels) unpackJPEG(packed []byte) (data []byte, _ error) {
	const markerBytes = 2 // The tables and the block each start and end with a marker.
	if len(p.jpegTables) > 2*markerBytes && len(packed) > markerBytes {
		packed = slices.Concat(p.jpegTables[:len(p.jpegTables)-markerBytes], packed[markerBytes:])
	}
	config, err := jpeg.DecodeConfig(bytes.NewReader(packed))
	fits := uint64(config.Width) == p.blockWidth && uint64(config.Height) <= p.blockHeight
	if err != nil || !fits || config.Width*config.Height > previewPixels || p.bits != 8 || p.perPixel() > 3 {
		return nil, errNoPreview
	}
	picture, err := jpeg.Decode(bytes.NewReader(packed))
	if err != nil {
		return nil, errNoPreview
	}
	for i := range config.Width * config.Height {
		c := color.RGBAModel.Convert(picture.At(i%config.Width, i/config.Width)).(color.RGBA)
		data = append(data, []byte{c.R, c.G, c.B}[:p.perPixel()]...)
	}
	return data, nil
}

// undoPrediction adds up a row that is stored as differences. Predictor 2 has those of samples.
// Predictor 3 has those of bytes, with the highest bytes of all the samples first.
func (p *pixels) undoPrediction(row []byte) []byte {
	size, stride := int(p.bits/8), int(p.perPixel())
	out := slices.Clone(row)
	place := func(sample, significance int) int {
		if p.order == binary.BigEndian {
			significance = size - 1 - significance
		}
		return sample*size + significance
	}
	count := len(row) / size
	for i := stride; p.predictor == 2 && i < count; i++ {
		carry := 0
		for b := range size {
			carry += int(out[place(i, b)]) + int(out[place(i-stride, b)])
			out[place(i, b)] = byte(carry)
			carry >>= 8
		}
	}
	for i := 0; p.predictor == 3 && i < len(row); i++ {
		if i >= stride {
			row[i] += row[i-stride] // No row is asked for twice.
		}
		out[place(i%count, size-1-i/count)] = row[i]
	}
	return out
}

func (p *pixels) value(row []byte, sample uint64) float64 {
	word := p.uint(row[sample*p.bits/8:][:p.bits/8])
	switch {
	case p.format == 3 && p.bits == 32:
		return float64(math.Float32frombits(uint32(word)))
	case p.format == 3:
		return math.Float64frombits(word)
	case p.format == 2:
		return float64(int64(word<<(64-p.bits)) >> (64 - p.bits))
	}
	return float64(word)
}
