package raster

import (
	"bytes"
	pictures "image"
	"image/png"
	"testing"

	"portolan/internal/test/testenv"
)

func picture(t testing.TB) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := png.Encode(&out, pictures.NewGray16(pictures.Rect(0, 0, 4, 2))); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestAnAuxiliaryFileOverrulesAWorldFile(t *testing.T) {
	info := mustRead(t, picture(t))
	testenv.Equal(t, "grid", info.Grid, Grid{Bands: 1, Type: "uint16", Width: 4, Height: 2})
	testenv.Equal(t, "error", info.UseWorldFile([]byte("2\n0\n0\n-2\n101,0\n49\n")), nil)
	testenv.Equal(t, "world file", info.Box, &[4]float64{100, 46, 108, 50})

	const document = `<?xml version="1.0" encoding="ISO-8859-1"?>
		<PAMDataset><SRS> EPSG:4326 </SRS><GeoTransform> 1e0, 1, 0, 9, 0, -1</GeoTransform></PAMDataset>`
	definition, err := info.UseAuxiliary([]byte(document))
	testenv.Equal(t, "CRS", []any{definition, err}, []any{"EPSG:4326", nil})
	testenv.Equal(t, "error", info.UseWorldFile([]byte("2 0 0 -2 101 49")), nil)
	testenv.Equal(t, "auxiliary file", info.Box, &[4]float64{1, 7, 5, 9})
}

func FuzzSideFiles(f *testing.F) {
	for _, seed := range []string{"1 0 0 -1 5", "0 0 0 0 0 0", "NaN 0 0 1 0 0", "<a><GeoTransform>0,1,0,0,0,1</GeoTransform></a>"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		world, auxiliary := &Info{Grid: Grid{Width: 1, Height: 1}}, &Info{Grid: Grid{Width: 1, Height: 1}}
		_, err := auxiliary.UseAuxiliary(text)
		for info, err := range map[*Info]error{auxiliary: err, world: world.UseWorldFile(text)} {
			if err == nil && info.Box != nil && !(info.Box[0] <= info.Box[2] && info.Box[1] <= info.Box[3]) {
				t.Errorf("the box is %v", info.Box)
			}
		}
	})
}
