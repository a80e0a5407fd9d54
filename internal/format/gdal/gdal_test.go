package gdal_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/format/gdal"
	"portolan/internal/format/rows"
	"portolan/internal/test/rowstest"
	"portolan/internal/test/testenv"
)

// needGDAL skips a test without GDAL, except under scripts/services, which installs it.
func needGDAL(t *testing.T) {
	testenv.Slow(t)
	if _, err := exec.LookPath("ogr2ogr"); err != nil && os.Getenv("TEST_GDAL") == "" {
		t.Skip("ogr2ogr is not on the PATH")
	}
	t.Parallel()
}

func kml(content string) string {
	return `<?xml version="1.0"?><kml xmlns="http://www.opengis.net/kml/2.2"><Document>` + content + `</Document></kml>`
}

func placemark(name string) string {
	return `<Placemark><name>` + name + `</name><ExtendedData><Data name="fid"><value>007</value></Data></ExtendedData>` +
		`<Point><coordinates>5.1,52.1</coordinates></Point></Placemark>`
}

func folder(name, content string) string {
	return "<Folder><name>" + name + "</name>" + content + "</Folder>"
}

func gml(attributes string, members ...string) string {
	text := `<?xml version="1.0"?><a:FeatureCollection xmlns:a="urn:a" xmlns:gml="http://www.opengis.net/gml" ` +
		`xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:xlink="http://www.w3.org/1999/xlink" ` + attributes + `>`
	for _, member := range members {
		text += `<gml:featureMember><a:stop><a:at><gml:Point srsName="urn:ogc:def:crs:EPSG::4326"><gml:pos>52.1 5.1</gml:pos>` +
			`</gml:Point></a:at>` + member + `</a:stop></gml:featureMember>`
	}
	return text + `</a:FeatureCollection>`
}

const (
	gpx = `<?xml version="1.0"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><name>walk</name><trkseg>` +
		`<trkpt lat="52" lon="5"><ele>3</ele><time>2024-01-31T08:00:00Z</time></trkpt><trkpt lat="53" lon="6"><ele>4</ele></trkpt></trkseg></trk></gpx>`
	mif = "Version 300\nCharset \"WindowsLatin1\"\nDelimiter \",\"\nCoordSys Earth Projection 1, 104\nColumns 2\n" +
		"  name Char(9)\n  n Integer\nData\nPoint 5.1 52.1\n"
)

func zipOf(files map[string]string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range files {
		entry, _ := archive.Create(name)
		fmt.Fprint(entry, content)
	}
	archive.Close()
	return out.String()
}

func has(t *testing.T, got rowstest.Result, err error, parts ...string) {
	t.Helper()
	testenv.Must(t, err)
	all := fmt.Sprintf("; %s; layer %s of %v in %s; %s", got, got.Layer, got.OtherLayers, got.CRS, got.Notes)
	for _, part := range parts {
		if !strings.Contains(all, "; "+part) {
			t.Errorf("got %s, want %s", all, part)
		}
	}
	testenv.Equal(t, "has an added column", strings.Contains(all, "portolan_"), false)
}

func TestKML(t *testing.T) {
	needGDAL(t)
	text := kml(folder("stops", placemark("Aé")))
	want := []string{"Name utf8: Aé;", "fid utf8: 007;", "layer stops of [] in EPSG:4326", "geometry binary: Point"}
	got, err := rowstest.Text(t, gdal.KML.Open, "--config $(x) `y`.kml", text, rows.Options{})
	has(t, got, err, want...)
	got, err = rowstest.Text(t, gdal.KMZ.Open, "a.kmz", zipOf(map[string]string{"doc.kml": text}), rows.Options{})
	has(t, got, err, want...)
}

func TestKMLLosesNothing(t *testing.T) {
	needGDAL(t)
	got, err := rowstest.Text(t, gdal.KML.Open, "a.kml", kml(strings.Replace(placemark("A"), `"fid"`, `"NAME"`, 1)), rows.Options{})
	has(t, got, err, "placemark_name utf8: A;", "NAME utf8: 007;")
	const link = "<NetworkLink><Link><href>l/a.kml</href></Link></NetworkLink>"
	files := map[string]string{"doc.kml": kml(link), "l/a.kml": kml(placemark("A"))}
	got, err = rowstest.Text(t, gdal.KMZ.Open, "a.kmz", zipOf(files), rows.Options{})
	has(t, got, err, "Name utf8: A;")
	_, err = rowstest.Text(t, gdal.KML.Open, "a.kml", kml(placemark("A")+"</Document><Document>"+placemark("B")), rows.Options{})
	testenv.Fails(t, err, rows.ErrUnread, "only 1 of its 2 placemarks")
}

func TestFoldersAreLayers(t *testing.T) {
	needGDAL(t)
	const option = `--version "a"`
	text := kml(folder(option, placemark("A")) + folder("(b)", placemark("B")) + folder("empty", ""))
	_, err := rowstest.Text(t, gdal.KML.Open, "a.kml", text, rows.Options{})
	testenv.Fails(t, err, backend.ErrInvalid, "it has 2 layers")
	got, err := rowstest.Text(t, gdal.KML.Open, "a.kml", text, rows.Options{Layer: option})
	has(t, got, err, "Name utf8: A;", "layer "+option+" of [(b)]")
	got, err = rowstest.Text(t, gdal.KML.Open, "a.kml", text, rows.Options{Layer: "(B)"})
	has(t, got, err, "Name utf8: B;")
}

func TestGMLIsTypedAsCSVIs(t *testing.T) {
	needGDAL(t)
	text := gml("", `<a:code>00501</a:code><a:lot>12.1</a:lot><a:depth uom="m">1.5</a:depth><a:use>a</a:use><a:use>b</a:use>`,
		`<a:code>1001</a:code><a:lot>12.10</a:lot><a:depth>2</a:depth><a:on>2024-01-31</a:on>`)
	got, err := rowstest.Text(t, gdal.GML.Open, "a.gml", text, rows.Options{})
	has(t, got, err, "code utf8: 00501|1001", "lot utf8: 12.1|12.10", "depth float64: 1.5|2", "depth_uom utf8: m|",
		"on date32: (null)|2024-01-31", "geometry binary: Point 5.1,52.1|")
	testenv.Equal(t, "a repeated value", strings.Contains(got.Values["use"][0], "b"), true)
}

func TestGPX(t *testing.T) {
	needGDAL(t)
	got, err := rowstest.Text(t, gdal.GPX.Open, "a.gpx", gpx, rows.Options{})
	has(t, got, err, "geometry binary: MultiLineString Z 5,52 6,53", "layer tracks of []", "--layer track_points")
	got, err = rowstest.Text(t, gdal.GPX.Open, "a.gpx", gpx, rows.Options{Layer: "track_points"})
	has(t, got, err, "ele float64: 3|4", "time timestamp[us, tz=UTC]: 2024-01-31T08:00:00Z|(null)")
}

func TestMapInfoAndGeodatabase(t *testing.T) {
	needGDAL(t)
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{"a.mif": mif, "a.mid": "\"A\xe9\",7\n"})
	for name, driver := range map[string]string{"b.tab": "MapInfo File", "-c.gdb": "OpenFileGDB"} {
		said, err := exec.Command("ogr2ogr", "-f", driver, "-nlt", "POINT", filepath.Join(dir, name), filepath.Join(dir, "a.mif")).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, said)
		}
	}
	packed := testenv.Tree(t, dir)
	testenv.WriteTree(t, dir, map[string]string{"d.zip": zipOf(packed)})
	before := testenv.Tree(t, dir)
	want := []string{"name utf8: Aé", "n int32: 7"}
	for name, format := range map[string]*gdal.Format{"a.mif": gdal.MapInfo, "-c.gdb": gdal.Geodatabase, "d.zip": gdal.ZippedGeodatabase} {
		got, err := rowstest.File(t, format.Open, filepath.Join(dir, name), rows.Options{})
		has(t, got, err, want...)
		testenv.Equal(t, name+" has row IDs", got.Values["OBJECTID"] != nil, format != gdal.MapInfo)
	}
	table := filepath.Join(dir, "b.tab")
	got, err := rowstest.File(t, gdal.MapInfo.Open, table, rows.Options{})
	has(t, got, err, "n int32: 7", "geometry binary: Point 5.1")
	testenv.Equal(t, "the folder", testenv.Tree(t, dir), before)

	for _, side := range []string{"b.map", "a.mid"} {
		testenv.Must(t, os.Remove(filepath.Join(dir, side)))
	}
	_, err = rowstest.File(t, gdal.MapInfo.Open, table, rows.Options{})
	testenv.Fails(t, err, backend.ErrInvalid, ".map")
	_, err = rowstest.File(t, gdal.MapInfo.Open, filepath.Join(dir, "a.mif"), rows.Options{})
	testenv.Fails(t, err, backend.ErrInvalid, ".mid")
}

func TestNothingElseIsRead(t *testing.T) {
	needGDAL(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{"other.kml": kml(placemark("other"))})
	other := filepath.Join(dir, "other.kml")
	link := func(to string) string { return "<NetworkLink><Link><href>" + to + "</href></Link></NetworkLink>" }
	links := link(server.URL) + link("/vsicurl/"+server.URL) + link(other)
	styled := strings.Replace(placemark("A"), "<name>", "<styleUrl>"+server.URL+"/s.kml#a</styleUrl><name>", 1)
	schema := `xsi:schemaLocation="urn:a ` + server.URL + `?SERVICE=WFS&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=a:stop"`
	for _, c := range []struct {
		format              *gdal.Format
		name, content, says string // It says nothing if it gives one row.
	}{
		{gdal.KML, "a.kml", kml(links + styled), ""},
		{gdal.KMZ, "a.kmz", zipOf(map[string]string{"doc.kml": kml(links + styled)}), ""},
		{gdal.GML, "a.gml", gml(schema, `<a:owner xlink:href="`+server.URL+`#a"/>`), ""},
		{gdal.KML, "a.kml", kml(links), "not followed"},
		{gdal.GML, "a.gml", `<OGRVRTDataSource><OGRVRTLayer name="other"><SrcDataSource>` + other + `</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>`, "as GML"},
		{gdal.GML, "a.gml", `<OGRWFSDataSource><URL>` + server.URL + `</URL></OGRWFSDataSource>`, "as GML"},
		{gdal.GPX, "a.gpx", `<!DOCTYPE gpx [<!ENTITY e SYSTEM "` + other + `">]><gpx/>`, "entities"},
		{gdal.MapInfo, "a.tab", "!Table\n!Version 100\nOpen Table \"" + other + "\" Hide\n", "names other tables"},
		{gdal.GPX, "a.gpx", gpx[:len(gpx)-20], "as GPX"},
	} {
		got, err := rowstest.Text(t, c.format.Open, c.name, c.content, rows.Options{})
		if c.says == "" {
			testenv.Must(t, err)
			testenv.Equal(t, "rows of "+c.name, fmt.Sprint(len(got.Shapes), got.OtherLayers), "1 []")
		} else if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.80s: got %v, want %q", c.content, err, c.says)
		}
	}
	testenv.Equal(t, "requests", requests.Load(), 0)
}

func TestWithoutGDAL(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := rowstest.Text(t, gdal.KML.Open, "a.kml", kml(placemark("A")), rows.Options{})
	testenv.Fails(t, err, rows.ErrUnread, "apt install gdal-bin")
}

// standIn puts programs on the PATH that list a few drivers, and otherwise run a script.
func standIn(t testing.TB, script string) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs a shell")
	}
	dir := t.TempDir()
	const formats = `[ "$1" = --formats ] && { for d in LIBKML GPKG OGR_VRT OpenFileGDB 'MapInfo File'; do echo "  $d -vector- (r): x"; done; exit; }`
	for _, name := range []string{"ogr2ogr", "ogrinfo"} {
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+formats+"\n"+script+"\n"), 0o700))
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestGDALGetsOneDriverAndNoCredentials(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test-secret")
	standIn(t, `echo "ERROR 1: [$GDAL_SKIP] [$AWS_SECRET_ACCESS_KEY] $*" >&2`)
	_, err := rowstest.Text(t, gdal.KML.Open, "-x;y.kml", kml(""), rows.Options{})
	testenv.Fails(t, err, backend.ErrInvalid, "[GPKG,OGR_VRT,OpenFileGDB,MapInfo File] [] -ro -so -al -nomd -noextent ./-x_y.kml")
	_, err = rowstest.Text(t, gdal.GPX.Open, "a.gpx", gpx, rows.Options{})
	testenv.Fails(t, err, rows.ErrUnread, "lacks the driver GPX")
}

func TestGDALIsStopped(t *testing.T) {
	standIn(t, "exec sleep 600")
	defer func(was time.Duration) { *gdal.TimeLimit = was }(*gdal.TimeLimit)
	*gdal.TimeLimit = 200 * time.Millisecond
	_, err := rowstest.Text(t, gdal.KML.Open, "a.kml", kml(""), rows.Options{})
	testenv.Fails(t, err, backend.ErrInvalid, "within the limit")
}

// FuzzOpen covers what is done before GDAL reads a file. No file may lead to anything but an error that says why.
func FuzzOpen(f *testing.F) {
	standIn(f, "exit 1")
	f.Add(zipOf(map[string]string{"doc.kml": kml(""), "a.gdb/../x": "x", "a.gdb/a.gdbtable": "x"}))
	f.Add("!table\nType \"RASTER\"\n")
	f.Fuzz(func(t *testing.T, content string) {
		for name, format := range map[string]*gdal.Format{"a.kmz": gdal.KMZ, "a.tab": gdal.MapInfo, "a.zip": gdal.ZippedGeodatabase} {
			_, err := rowstest.Text(t, format.Open, name, content, rows.Options{})
			rowstest.CheckSound(t, rowstest.Features{}, err)
		}
	})
}
