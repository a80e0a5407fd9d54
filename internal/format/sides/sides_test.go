package sides

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"portolan/internal/test/testenv"
)

func TestBeside(t *testing.T) {
	dir := t.TempDir() + string(filepath.Separator)
	for name := range strings.FieldsSeq("a.tif A.TFW a.prj a.tif.aux.xml a.tif.ovr a.txt ab.prj b.csv b.csvt b.prj b.shp c.png c.pgw") {
		if err := os.WriteFile(dir+name, nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	var finder Finder
	for main, want := range map[string]string{
		"a.tif": "A.TFW a.prj a.tif.aux.xml a.tif.ovr", "b.csv": "b.csvt", "c.png": "c.pgw", "a.txt": "",
	} {
		found, err := finder.Beside(dir + main)
		if err != nil {
			t.Fatal(err)
		}
		testenv.Equal(t, main, strings.ReplaceAll(strings.Join(found, " "), dir, ""), want)
	}
}

func TestNames(t *testing.T) {
	testenv.Equal(t, "after the stem", Rename("in/a.tfw", "in/a.tif", "x/b.tiff"), "x/b.tfw")
	testenv.Equal(t, "after the name", Rename("in/a.tif.ovr", "in/a.tif", "b.tiff"), "b.tiff.ovr")
	testenv.Equal(t, "in a folder", Rename("a.gdb/gdb", "a.gdb/"+Catalogue, "x/b.gdb/"+Catalogue), "x/b.gdb/gdb")
	testenv.Equal(t, "a folder", Folder("x/a.ZARR/b.zarr/0"), "x/a.ZARR")
	testenv.Equal(t, "a file", Folder("x/a.zarr"), "")
}
