//go:build linux && !race

package limits_test

import (
	"archive/zip"
	"strings"
	"testing"

	"portolan/internal/base/limits"
	"portolan/internal/test/testenv"
)

func TestWorkbooksCurvesAndEsriJSON(t *testing.T) {
	testenv.Slow(t)
	each(t, map[string]func(*world){
		"a workbook that unpacks to too much": func(w *world) {
			part := zip.FileHeader{Name: "xl/worksheets/sheet1.xml", Method: zip.Deflate, UncompressedSize64: limits.UnpackedFreely + 1}
			w.refusesFile(zipOf(w, "a.xlsx", part), "the limit for a zip")
		},
		"a workbook's links": func(w *world) {
			part := zip.FileHeader{Name: "_rels/.rels", Method: zip.Deflate, UncompressedSize64: limits.WorkbookPartBytes + 1}
			w.refusesFile(zipOf(w, "a.xlsx", part), "limit of 32 MiB")
		},
		"curves": func(w *world) {
			w.memory = ampleMemory // The vertices up to the limit are made, and their slice grows many times.
			circles := strings.Repeat(",60 0,0 0", 100_000)
			w.refusesFile(w.write("a.csv", "id,wkt\n1,\"CIRCULARSTRING(0 0"+circles+")\"\n"), "limit of 1048576 vertices")
		},
		"Esri JSON columns": func(w *world) {
			attributes := numbered(`"c#":1`, ",", limits.Columns+1)
			w.refusesFile(w.write("a.json", `{"features":[{"attributes":{`+attributes+`}}]}`), "limit of 20000")
		},
	})
}
