package geopackage

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/format/columns"
	"portolan/internal/format/moment"
	"portolan/internal/format/rows"
	"portolan/internal/geo/wkb"
	"portolan/internal/test/testenv"
)

func TestLayers(t *testing.T) {
	const tiles = `CREATE TABLE map(v); CREATE TABLE layer_styles(v); INSERT INTO gpkg_contents VALUES ('map', 'tiles'), ('layer_styles', 'attributes');`
	const one = tiles + attributes + `CREATE TABLE t(v);`
	r := mustRead(t, build(t, metadata+one), rows.Options{})
	testenv.Equal(t, "layers", append(r.OtherLayers, r.Layer), []string{"map", "t"})

	two := build(t, metadata+one+`CREATE TABLE "a""; b"("x""y"); INSERT INTO gpkg_contents VALUES ('a"; b', 'attributes');`)
	r = mustRead(t, two, rows.Options{Layer: `A"; B`})
	testenv.Equal(t, "chosen", slices.Concat(r.OtherLayers, []string{r.Layer}, r.names), []string{"map", "t", `a"; b`, `x"y`})
	for layer, want := range map[string]string{"": `2 layers: "t", "a\"; b"; choose one with --layer`, "u": `no layer "u"`, "map": "holds tiles"} {
		testenv.Fails(t, failure(t, two, rows.Options{Layer: layer}), backend.ErrInvalid, want)
	}
	for script, want := range map[string]string{metadata: "no layers", metadata + tiles: "only tiles", "CREATE TABLE t(v)": "gpkg_contents"} {
		testenv.Fails(t, failure(t, build(t, script), rows.Options{}), rows.ErrNotData, want)
	}
}

func TestATableThatIsNotListedIsALayer(t *testing.T) {
	path := build(t, metadata+attributes+"CREATE TABLE t(v); CREATE TABLE owners(name); CREATE TABLE layer_styles(s)")
	testenv.Equal(t, "other layers", mustRead(t, path, rows.Options{Layer: "t"}).OtherLayers, []string{"owners"})
}

func TestKindsOfTable(t *testing.T) {
	const fill = "; INSERT INTO t VALUES (2, 'é'), (-1, 'a')"
	for _, c := range []struct{ pragma, script, previous, want string }{
		{"", "CREATE TABLE t(FID INTEGER PRIMARY KEY, v)" + fill, "", "map[FID:[-1 2] v:[a é]]"},
		{"", "CREATE TABLE t(fid INTEGER PRIMARY KEY, v)" + fill, "fid", "map[fid:[-1 2] v:[a é]]"},
		{"", "CREATE TABLE t(id INTEGER PRIMARY KEY, fid)" + fill, "", "map[fid:[a é] id:[-1 2]]"},
		{"", "CREATE TABLE t(id INT PRIMARY KEY, v)" + fill, "", "map[id:[-1 2] v:[a é]]"},
		{"", "CREATE TABLE t(id INTEGER PRIMARY KEY DESC, v)" + fill, "", "map[id:[-1 2] v:[a é]]"},
		{"", "CREATE TABLE t(n, v, PRIMARY KEY(v, n)) WITHOUT ROWID" + fill, "", "map[n:[-1 2] v:[a é]]"},
		{"", "CREATE TABLE t(id INTEGER PRIMARY KEY, twice AS (id*2), v)" + fill, "", "map[id:[-1 2] twice:[-2 4] v:[a é]]"},
		{"", "CREATE TABLE t(fid INTEGER PRIMARY KEY, v)" + fill + "; ALTER TABLE t ADD w", "", "map[fid:[-1 2] v:[a é] w:[<nil> <nil>]]"},
		{"", "CREATE TABLE t(fid INTEGER PRIMARY KEY, v)" + fill + "; ALTER TABLE t ADD w DEFAULT 5", "", "map[fid:[-1 2] v:[a é] w:[5 5]]"},
		{"", `CREATE TABLE t("É", "é")` + fill, "", "map[É:[2 -1] é_2:[é a]]"},
		{"", "CREATE TABLE u(fid INTEGER PRIMARY KEY, d DATE); INSERT INTO u VALUES (4, '2020-01-02'); CREATE VIEW t AS SELECT *, fid+1 AS n FROM u", "", "map[d:[2020-01-02] fid:[4] n:[5]]"},
		{"PRAGMA encoding='UTF-16be';", "CREATE TABLE t(fid INTEGER PRIMARY KEY, v)" + fill, "", "map[fid:[-1 2] v:[a é]]"},
		{"PRAGMA encoding='UTF-16le';", "CREATE VIEW t AS SELECT 'é' AS v", "", "map[v:[é]]"},
		{"PRAGMA journal_mode=WAL;", "CREATE TABLE t(fid INTEGER PRIMARY KEY, v)" + fill, "", "map[fid:[-1 2] v:[a é]]"},
		{"PRAGMA journal_mode=PERSIST;", "CREATE TABLE t(fid INTEGER PRIMARY KEY, v)" + fill, "", "map[fid:[-1 2] v:[a é]]"},
	} {
		t.Run(c.pragma+c.script, func(t *testing.T) {
			path := build(t, c.pragma+metadata+attributes+c.script)
			before := testenv.Tree(t, filepath.Dir(path))
			r := mustRead(t, path, rows.Options{Layer: "t", Previous: []columns.Field{{Name: c.previous}}})
			testenv.Equal(t, "values", fmt.Sprint(r.values), c.want)
			testenv.Equal(t, "folder", testenv.Tree(t, filepath.Dir(path)), before)
		})
	}
}

// growing has rows of every length up to count times step.
func growing(t testing.TB, pageSize, count, step int) string {
	return build(t, fmt.Sprintf(`PRAGMA page_size=%d;`+metadata+attributes+`CREATE TABLE t(v TEXT);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n LIMIT %d) INSERT INTO t SELECT printf('%%0*d', i*%d, 0) || i FROM n`, pageSize, count, step))
}

func TestRowsOfEveryLength(t *testing.T) {
	for _, c := range [][3]int{{512, 2000, 1}, {4096, 600, 17}, {65536, 30, 7001}} {
		values := mustRead(t, growing(t, c[0], c[1], c[2]), rows.Options{}).values["v"]
		testenv.Equal(t, "rows", len(values), c[1])
		for i, v := range values {
			if v != strings.Repeat("0", (i+1)*c[2])+fmt.Sprint(i+1) {
				t.Fatalf("row %d differs, in pages of %d bytes", i+1, c[0])
			}
		}
	}
}

func TestPendingChanges(t *testing.T) {
	for _, suffix := range []string{"-wal", "-journal"} {
		path := oneColumn(t, "", "(1)")
		link := filepath.Join(t.TempDir(), "link.gpkg")
		if err := os.Symlink(path, link); err != nil {
			link = path
		}
		testenv.Must(t, os.WriteFile(path+suffix, nil, 0o600))
		testenv.Must(t, failure(t, link, rows.Options{}))
		testenv.Must(t, os.WriteFile(path+suffix, []byte("\xd9\xd5\x05\xf9"), 0o600))
		testenv.Fails(t, failure(t, link, rows.Options{}), backend.ErrInvalid, "changes not yet written into it")
	}
}

func TestDamage(t *testing.T) {
	path := growing(t, 512, 50, 20)
	sound, err := os.ReadFile(path)
	testenv.Must(t, err)
	with := func(at int, patch string) []byte {
		return slices.Concat(sound[:at], []byte(patch), sound[at+len(patch):])
	}
	root := 4 * 512
	for sound[root] != interiorPage {
		root += 512
	}
	for want, data := range map[string][]byte{
		"not a GeoPackage":      []byte("a,b\n1,2\n"),
		"inside its header":     sound[:50],
		"ends at byte 3000":     sound[:3000],
		"not a page size":       with(16, "\x03\x01"),
		"damaged in its schema": with(100, "\xff"),
		"not a page of a table": with(root, "\x00"),
		"in use already":        with(root+8, string([]byte{0, 0, 0, byte(root/512 + 1)})),
		"points to page 65536":  with(root+8, "\x00\x01\x00\x00"),
	} {
		testenv.Must(t, os.WriteFile(path, data, 0o600))
		testenv.Fails(t, failure(t, path, rows.Options{}), backend.ErrInvalid, want)
	}
}

func TestEndlessViews(t *testing.T) {
	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) "
	for _, script := range []string{
		metadata + attributes + "CREATE VIEW t AS " + endless + "SELECT i FROM n WHERE i < 3",
		"CREATE VIEW gpkg_contents AS " + endless + "SELECT i AS table_name, i AS data_type FROM n WHERE i < 3",
	} {
		path := build(t, script)
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err := read(ctx, t, path, rows.Options{})
		cancel()
		testenv.Fails(t, err, context.DeadlineExceeded, "")
	}
	path := build(t, metadata+attributes+"CREATE VIEW t AS "+endless+"SELECT zeroblob(1000000) AS v FROM n")
	testenv.Fails(t, failure(t, path, rows.Options{}), backend.ErrInvalid, "yields more than the limit")
}

func TestCorpus(t *testing.T) {
	corpus := testenv.ThirdParty(t, "corpus")
	data, err := os.ReadFile(filepath.Join(corpus, "expected.json"))
	testenv.Must(t, err)
	var entries []struct {
		File, Layer, Geometry, CRS string
		Rows                       int
		Columns                    []string
		Nulls                      int `json:"null_geometries"`
		Vertices                   int `json:"vertex_count"`
	}
	testenv.Must(t, json.Unmarshal(data, &entries))
	for _, want := range entries {
		if filepath.Ext(want.File) != ".gpkg" {
			continue
		}
		r := mustRead(t, filepath.Join(corpus, want.File), rows.Options{Layer: want.Layer})
		got := want
		got.Geometry, got.CRS, got.Rows, got.Nulls, got.Vertices = r.Geometry, r.CRS.Code, len(r.values[r.names[0]]), 0, 0
		got.Columns = slices.DeleteFunc(r.names, func(name string) bool { return name == r.Geometry || name == "fid" }) // The corpus has it as optional.
		walker := wkb.Walker{Visit: func(p *wkb.Path) {
			if _, _, _, _, sum := p.Bounds(); !math.IsNaN(sum) {
				got.Vertices += p.Len()
			}
		}}
		for _, text := range r.values[r.Geometry] {
			if geometry, err := hex.DecodeString(text); err != nil {
				got.Nulls++
			} else {
				_, err = walker.Walk(geometry)
				testenv.Must(t, err)
			}
		}
		testenv.Equal(t, want.Layer, got, want)
	}
}

func FuzzPages(f *testing.F) {
	for _, path := range []string{growing(f, 512, 4, 200), build(f, "PRAGMA page_size=512;"+features[strings.Index(features, "CREATE"):]+
		"ALTER TABLE t ADD d; INSERT INTO t VALUES (1, x'"+header+point+"', '2020-01-01T00:00:00.5+01:00'), (2, 1.5, 300)")} {
		data, err := os.ReadFile(path)
		testenv.Must(f, err)
		for root := range uint32(len(data) / 512) {
			f.Add(data, root+1)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, root uint32) {
		pages, err := readHeader(bytes.NewReader(data), int64(len(data)))
		if err == nil {
			err = pages.scan(t.Context(), root, func(_ int64, record []value, _ int) error {
				for _, v := range record {
					moment.FormOf(v.bytes)
					_, _ = new(geometryColumn).convert(&v)
				}
				return nil
			})
		}
		if err != nil {
			testenv.Fails(t, err, backend.ErrInvalid, "")
		}
	})
}

func FuzzOpen(f *testing.F) {
	data, err := os.ReadFile(build(f, "PRAGMA page_size=512;"+metadata+features+"ALTER TABLE t ADD d DATE; INSERT INTO t VALUES (1, x'"+header+point+"', '2020-01-01')"))
	testenv.Must(f, err)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "a.gpkg")
		testenv.Must(t, os.WriteFile(path, data, 0o600))
		if err := failure(t, path, rows.Options{}); err != nil && !errors.Is(err, rows.ErrNotData) {
			testenv.Fails(t, err, backend.ErrInvalid, "")
		}
	})
}
