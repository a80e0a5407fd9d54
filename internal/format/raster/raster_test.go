package raster

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
	"portolan/internal/test/testenv"
)

// tags holds []uint16, []uint32, []float64 or []byte values.
type tags map[uint16]any

// encode writes a 10 by 20 image of one strip, or one tile, after its directory.
func encode(order binary.ByteOrder, big bool, extra tags) []byte {
	const valuesAt, pixelsAt = 300, 900
	all := tags{tagWidth: []uint16{10}, tagHeight: []uint32{20}, tagStripOffsets: []uint32{pixelsAt}, tagStripBytes: []uint16{100}}
	maps.Copy(all, extra)
	put := func(out []byte, v any) []byte {
		out, _ = binary.Append(out, order, v) // of fixed sizes only
		return out
	}
	word := func(n int) []byte { return put(nil, uint32(n)) }
	out := []byte(map[bool]string{true: "MM", false: "II"}[order == binary.BigEndian])
	if big {
		word = func(n int) []byte { return put(nil, uint64(n)) }
		out = slices.Concat(put(out, []uint16{43, 8, 0}), word(16), word(len(all)))
	} else {
		out = put(append(put(out, uint16(42)), word(8)...), uint16(len(all)))
	}
	var values []byte
	for _, tag := range slices.Sorted(maps.Keys(all)) {
		data, count := put(nil, all[tag]), reflect.ValueOf(all[tag]).Len()
		out = append(put(out, []uint16{tag, map[int]uint16{1: 2, 2: 3, 4: 4, 8: typeDouble}[len(data)/count]}), word(count)...)
		slot := word(0)
		if copy(slot, data) < len(data) {
			slot, values = word(valuesAt+len(values)), append(values, data...)
		}
		out = append(out, slot...)
	}
	file := make([]byte, pixelsAt+100)
	copy(file, out)
	copy(file[valuesAt:], values)
	return file
}

// keyed returns the tags of a placed image, with keys whose values are int, float64 or string.
func keyed(keys map[uint16]any) tags {
	words, doubles, text := []uint16{1, 1, 0, uint16(len(keys))}, []float64{0}, []byte("|")
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		switch v := keys[key].(type) {
		case int:
			words = append(words, key, 0, 1, uint16(v))
		case float64:
			words, doubles = append(words, key, tagGeoDoubles, 1, uint16(len(doubles))), append(doubles, v)
		case string:
			words, text = append(words, key, tagGeoText, uint16(len(v)), uint16(len(text))), append(text, v...)
		}
	}
	return tags{tagGeoKeys: words, tagGeoDoubles: doubles, tagGeoText: text, tagPixelScale: []float64{2, 3, 0}, tagTiepoints: []float64{1, 1, 0, 102, 197, 0}}
}

func read(data []byte) (*Info, error) { return Read(bytes.NewReader(data), int64(len(data))) }

func mustRead(t *testing.T, data []byte) *Info {
	t.Helper()
	info, err := read(data)
	testenv.Must(t, err)
	return info
}

func TestBoxes(t *testing.T) {
	tiled := keyed(nil)
	maps.Copy(tiled, tags{tagTileWidth: []uint16{32}, tagTileOffsets: []uint32{900}, tagTileBytes: []uint32{100}})
	for name, c := range map[string]struct {
		tags      tags
		mediaType string
		box       *[4]float64
	}{
		"plain":     {nil, tiffType, nil},
		"scale":     {keyed(nil), geotiffType, &[4]float64{100, 140, 120, 200}},
		"tiled":     {tiled, cogType, &[4]float64{100, 140, 120, 200}},
		"points":    {keyed(map[uint16]any{keyRasterType: 2}), geotiffType, &[4]float64{99, 141.5, 119, 201.5}},
		"rotated":   {tags{tagMatrix: []float64{1, -1, 0, 50, 1, 1, 0, 60, 15: 1}}, geotiffType, &[4]float64{30, 60, 60, 90}},
		"tiepoints": {tags{tagTiepoints: []float64{0, 0, 0, 5, 9, 0, 3, 0, 0, 8, 9, 0, 0, 3, 0, 5, 6, 0}}, geotiffType, &[4]float64{5, -11, 15, 9}},
		"one point": {tags{tagTiepoints: []float64{0, 0, 0, 5, 9, 0}}, tiffType, nil},
	} {
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			for _, big := range []bool{false, true} {
				got := mustRead(t, encode(order, big, c.tags))
				got.Width, got.Height = 0, 0
				testenv.Equal(t, name, got, &Info{MediaType: c.mediaType, Grid: Grid{Bands: 1, Type: "uint1"}, Box: c.box})
			}
		}
	}
}

func TestCloudOptimized(t *testing.T) {
	full := image{at: 8, dataAt: 900, width: 1000, height: 1000, tileWidth: 256}
	overview := func(at, dataAt uint64) image {
		return image{at: at, dataAt: dataAt, subfile: reducedImage, width: 500, height: 500, tileWidth: 256}
	}
	testenv.Equal(t, "in order", cloudOptimized([]image{full, overview(200, 500)}), true)
	testenv.Equal(t, "no overviews", cloudOptimized([]image{full}), false)
	testenv.Equal(t, "directory last", cloudOptimized([]image{full, overview(2000, 500)}), false)
	testenv.Equal(t, "overview last", cloudOptimized([]image{full, overview(200, 2000)}), false)
}

func TestCRS(t *testing.T) {
	const esri = `GEOGCS["Own",DATUM["D_Own",SPHEROID["Own",6371000.0,0.0]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]`
	for _, c := range []struct {
		keys map[uint16]any
		code string
		wkt  string
	}{
		{map[uint16]any{keyModelType: 1, keyGeographic: 4289, keyProjected: 28992}, "EPSG:28992", ""},
		{map[uint16]any{keyModelType: 2, keyGeographic: 4258}, "EPSG:4258", ""},
		{map[uint16]any{keyModelType: 1, keyGeographic: 4326}, "", ""},
		{map[uint16]any{keyGeographic: 4326, keyMethod: 99, keyLinearUnit: 9001}, "", ""},
		{map[uint16]any{keyMethod: 1, keyLinearUnit: 9001, keyOriginLongitude: 9.0}, "", ""},
		{map[uint16]any{keyGeographic: 4326, keyMethod: 7, keyLinearUnit: 9001, keyOriginLongitude: 0.0, keyCitation: "Pseudo-Mercator"}, "", ""},
		{map[uint16]any{keyModelType: userDefined, keyProjectedCitation: "ESRI PE String = " + esri + "|"}, "", esri},
		{map[uint16]any{keyDatum: 6326, keyProjection: 16133, keyLinearUnit: 9036}, "", `["central_meridian",15],PARAMETER["scale_factor",0.9996],PARAMETER["false_easting",500],PARAMETER["false_northing",10000]`},
		{map[uint16]any{keySemiMajor: 6e6, keySemiMinor: 5.9e6, keyMethod: 10, keyLinearUnit: 9002, keyCenterLongitude: 9.5}, "", `SPHEROID["unknown",6000000,60]`},
	} {
		data := encode(binary.LittleEndian, false, keyed(c.keys))
		got := mustRead(t, data).CRS
		if c.wkt == "" {
			testenv.Equal(t, "code", got.String(), cmp.Or(c.code, "an unknown CRS"))
			continue
		}
		file := &tiff{file: &file{r: bytes.NewReader(data), size: uint64(len(data))}, order: binary.LittleEndian, word: 4}
		d, err := file.directory(1, 8)
		testenv.Must(t, err)
		keys, err := file.geoKeys(d)
		testenv.Must(t, err)
		if wkt := keys.esriWKT() + keys.projectedWKT(); !got.Known() || !strings.Contains(wkt, c.wkt) {
			t.Errorf("%v gave %s from %s, want %s", c.keys, got, wkt, c.wkt)
		}
	}
}

func pmtiles() []byte {
	data := append([]byte("PMTiles\x03"), make([]byte, 142)...)
	data[56], data[64] = 127, 23
	_, _ = binary.Encode(data[102:], binary.LittleEndian, []int32{-15e6, -2e7, 3e7, 45e6})
	return data
}

func TestPMTiles(t *testing.T) {
	testenv.Equal(t, "version 3", mustRead(t, pmtiles()), &Info{MediaType: pmtilesType, Grid: Grid{CRS: crs.CRS{Code: "EPSG:3857"}}, Box: &[4]float64{-1.5, -2, 3, 4.5}, Degrees: true})
	testenv.Equal(t, "version 2", mustRead(t, []byte("PM\x02\x00\x00\x00\x00\x00\x00\x00")), &Info{MediaType: pmtilesType})
	testenv.Equal(t, "named", []bool{Named("a/b.PMTiles"), Named("b.TIF"), Named("b.tif.ovr")}, []bool{true, true, false})
}

func TestDamage(t *testing.T) {
	plain, big := encode(binary.LittleEndian, false, nil), encode(binary.LittleEndian, true, nil)
	with := func(data []byte, at int, patch string) []byte {
		return slices.Concat(data[:at], []byte(patch), data[at+len(patch):])
	}
	for want, data := range map[string][]byte{
		"the header":              nil,
		"strip 1 of directory 1":  plain[:999],
		"directory 1 takes":       plain[:30],
		"byte 8: ":                with(plain, 10+4*12, "\x08"),
		"loop":                    encode(binary.BigEndian, false, tags{tagSubIFDs: []uint32{8}}),
		"claims 4294967300 tags":  with(big, 20, "\x01"),
		"tag 256 of directory 1":  with(plain, 14, "\xff\xff\xff\xff"),
		"fewer GeoTIFF keys":      encode(binary.BigEndian, false, tags{tagGeoKeys: []uint16{1, 1, 0, 9}}),
		"not finite":              encode(binary.BigEndian, false, tags{tagMatrix: []float64{math.NaN(), 15: 1}}),
		"the tile data takes 23 ": pmtiles()[:149],
	} {
		_, err := read(data)
		testenv.Fails(t, err, backend.ErrInvalid, want)
	}
	for _, other := range []string{"\x89PNG\r\n\x1a\n", "text"} {
		_, err := read([]byte(other))
		testenv.Fails(t, err, rows.ErrNotData, "neither a TIFF")
	}
}

func TestCorpus(t *testing.T) {
	corpus := testenv.ThirdParty(t, "corpus")
	data, err := os.ReadFile(filepath.Join(corpus, "expected.json"))
	testenv.Must(t, err)
	var entries []struct {
		File, CRS string
		COG       bool
		Native    []float64 `json:"bbox_native"`
		WGS84     []float64 `json:"bbox_wgs84"`
	}
	testenv.Must(t, json.Unmarshal(data, &entries))
	for _, want := range entries {
		if !Named(want.File) {
			continue
		}
		data, err := os.ReadFile(filepath.Join(corpus, want.File))
		testenv.Must(t, err)
		info := mustRead(t, data)
		testenv.Equal(t, "CRS", info.CRS.Code, want.CRS)
		testenv.Equal(t, "COG", info.MediaType == cogType, want.COG)
		testenv.Equal(t, "box", info.Box[:], map[bool][]float64{false: want.Native, true: want.WGS84}[info.Degrees])
	}
}

func FuzzRead(f *testing.F) {
	custom := keyed(map[uint16]any{keyGeographic: 4326, keyMethod: 1, keyLinearUnit: 9001, keyOriginLongitude: 9.0, keyCitation: "x|"})
	f.Add(encode(binary.LittleEndian, false, custom))
	f.Add(encode(binary.BigEndian, true, custom))
	f.Add(pmtiles())
	f.Add(encode(binary.LittleEndian, false, tags{tagSampleBits: []uint16{8}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = Preview(bytes.NewReader(data), int64(len(data)), 16) // It must only not crash or hang.
		if info, err := read(data); err != nil {
			testenv.Fails(t, err, backend.ErrInvalid, "")
		} else if info.Box != nil && !(info.Box[1] <= info.Box[3]) {
			t.Errorf("the box is %v", *info.Box)
		}
	})
}
