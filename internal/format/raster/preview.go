package raster

import (
	"errors"
	goimage "image"
	"image/color"
	"io"
	"math"
	"slices"
)

// errNoPreview marks a raster that is too large, or stored in too unusual a way, to be shown.
var errNoPreview = errors.New("it cannot be previewed")

// previewPixels is the most that a preview decodes of a PNG, a JPEG or a GIF.
const previewPixels = 25 << 20

// Preview returns a picture of a raster. That of a TIFF is at most side pixels each way.
func Preview(r io.ReaderAt, size int64, side int) (goimage.Image, error) {
	magic := make([]byte, 8)
	if _, err := r.ReadAt(magic, 0); err != nil {
		return nil, err
	}
	if string(magic[:2]) == "II" || string(magic[:2]) == "MM" {
		p, err := openPixels(newTIFF(&file{r: r, size: uint64(size)}, magic), uint64(side))
		if err != nil {
			return nil, err
		}
		return p.picture(uint64(side))
	}
	info, _ := readPicture(io.NewSectionReader(r, 0, size), magic)
	if info == nil || info.Width*info.Height > previewPixels {
		return nil, errNoPreview
	}
	picture, _, err := goimage.Decode(io.NewSectionReader(r, 0, size))
	return picture, err
}

// picture shows three bands as red, green and blue, and else the first band.
func (p *pixels) picture(side uint64) (goimage.Image, error) {
	longest := max(p.width, p.height, side)
	width, height := max(1, p.width*side/longest), max(1, p.height*side/longest)
	bands := make([][]float64, 1)
	if p.bands >= 3 {
		bands = make([][]float64, 3)
	}
	if p.bands >= 4 && p.hasAlpha {
		bands = make([][]float64, 4)
	}
	if err := p.sample(bands, width, height); err != nil {
		return nil, err
	}
	shade := p.shading(bands)
	out := goimage.NewNRGBA(goimage.Rect(0, 0, int(width), int(height)))
	for i := range int(width * height) {
		shows := func(band []float64) bool { return p.isData(band[i]) }
		if slices.ContainsFunc(bands, shows) && (len(bands) < 4 || bands[3][i] > 0) {
			out.SetNRGBA(i%int(width), i/int(width), shade(i))
		}
	}
	return out, nil
}

func (p *pixels) isData(v float64) bool { return v != p.noData && math.Abs(v) < 1e30 }

// ramp shades one band from its low values to its high ones.
var ramp = [][3]float64{{20, 42, 98}, {28, 120, 150}, {110, 190, 130}, {250, 235, 130}}

func (p *pixels) shading(bands [][]float64) func(pixel int) color.NRGBA {
	low, high := p.stretch(bands[:min(3, len(bands))])
	share := func(v float64) float64 {
		if v > low {
			return min(1, (v-low)/(high-low))
		}
		return 0
	}
	return func(i int) color.NRGBA {
		var rgb [3]uint8
		for c := range rgb {
			entries := len(p.palette) / 3
			switch {
			case len(bands) > 1:
				rgb[c] = uint8(255 * share(bands[c][i]))
			case bands[0][i] >= 0 && bands[0][i] < float64(entries):
				rgb[c] = uint8(p.palette[c*entries+int(bands[0][i])] >> 8)
			default:
				along := share(bands[0][i]) * float64(len(ramp)-1)
				from := min(int(along), len(ramp)-2)
				rgb[c] = uint8(ramp[from][c] + (along-float64(from))*(ramp[from+1][c]-ramp[from][c]))
			}
		}
		return color.NRGBA{R: rgb[0], G: rgb[1], B: rgb[2], A: 0xff}
	}
}

// stretch returns the values that are shown darkest and lightest. It passes over a few outliers.
func (p *pixels) stretch(bands [][]float64) (low, high float64) {
	const mostValues, outliers = 5000, 50
	var values []float64
	for _, band := range bands {
		for i := 0; i < len(band); i += len(band)/mostValues | 1 {
			if p.isData(band[i]) {
				values = append(values, band[i])
			}
		}
	}
	if len(values) == 0 || (len(bands) > 1 && p.bits == 8) {
		return 0, 255
	}
	slices.Sort(values)
	low, high = values[len(values)/outliers], values[len(values)-1-len(values)/outliers]
	if low == high { // The outliers are all that there is to see.
		return values[0], values[len(values)-1]
	}
	return low, high
}
