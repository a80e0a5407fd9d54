package raster

import (
	"bytes"
	"encoding/xml"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"strconv"
	"strings"

	"portolan/internal/base/mediatype"
	"portolan/internal/format/rows"
)

// This file places an image by the files beside it. As in GDAL, an .aux.xml overrules the image's
// own header, and a world file counts only where neither says anything.

// readPicture describes a PNG, a JPEG or a GIF. It returns nil for any other file.
func readPicture(r io.Reader, magic []byte) (*Info, error) {
	decode, extension := png.DecodeConfig, ".png"
	switch {
	case bytes.HasPrefix(magic, []byte("\x89PNG")):
	case bytes.HasPrefix(magic, []byte("\xff\xd8\xff")):
		decode, extension = jpeg.DecodeConfig, ".jpg"
	case bytes.HasPrefix(magic, []byte("GIF8")):
		decode, extension = gif.DecodeConfig, ".gif"
	default:
		return nil, nil
	}
	config, err := decode(r)
	if err != nil {
		return nil, rows.NotDataf("it is neither a TIFF nor a picture whose header can be read (%v)", err)
	}
	info := &Info{MediaType: mediatype.Of(extension)}
	info.Width, info.Height = uint64(config.Width), uint64(config.Height)
	info.Bands, info.Type = 1, "uint8"
	switch config.ColorModel {
	case color.Gray16Model:
		info.Type = "uint16"
	case color.RGBAModel, color.YCbCrModel:
		info.Bands = 3
	case color.NRGBAModel, color.CMYKModel:
		info.Bands = 4
	case color.RGBA64Model:
		info.Bands, info.Type = 3, "uint16"
	case color.NRGBA64Model:
		info.Bands, info.Type = 4, "uint16"
	}
	return info, nil
}

// UseWorldFile places an image that has no place yet.
func (info *Info) UseWorldFile(text []byte) error {
	if info.Box != nil || info.Width == 0 {
		return nil
	}
	// Programs in some countries write a decimal comma.
	v, ok := sixNumbers(strings.Fields(strings.ReplaceAll(string(text), ",", ".")))
	if !ok || !info.place(affine{{v[0], v[2], v[4]}, {v[1], v[3], v[5]}}, -0.5) {
		return rows.Invalidf("a world file has six numbers that place the pixels, each on its own line; " +
			"correct it, or remove it")
	}
	return nil
}

// UseAuxiliary takes the place from GDAL's .aux.xml, and returns the definition of its CRS, if it has one.
func (info *Info) UseAuxiliary(text []byte) (definition string, _ error) {
	var document struct{ SRS, GeoTransform string }
	decoder := xml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(text, nil)))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if err := decoder.Decode(&document); err != nil {
		return "", rows.Invalidf("it cannot be read as XML (%v); correct it, or remove it", err)
	}
	if document.GeoTransform == "" || info.Width == 0 {
		return strings.TrimSpace(document.SRS), nil
	}
	v, ok := sixNumbers(strings.Split(document.GeoTransform, ","))
	if !ok || !info.place(affine{{v[1], v[2], v[0]}, {v[4], v[5], v[3]}}, 0) {
		return "", rows.Invalidf("its GeoTransform is not six numbers that place the pixels; correct it, or remove it")
	}
	return strings.TrimSpace(document.SRS), nil
}

func sixNumbers(texts []string) (v [6]float64, ok bool) {
	if len(texts) < len(v) {
		return v, false
	}
	for i := range v {
		var err error
		v[i], err = strconv.ParseFloat(strings.TrimSpace(texts[i]), 64)
		if err != nil {
			return v, false
		}
	}
	return v, true
}

// place reports whether a placement gives the image an area.
func (info *Info) place(p affine, edge float64) bool {
	info.Box = p.box(info.Width, info.Height, edge)
	return info.Box != nil && math.Abs(p[0][0]*p[1][1]-p[0][1]*p[1][0]) > 0
}
