package shapefile

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/backend"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
	"portolan/internal/test/rowstest"
	"portolan/internal/test/testenv"
)

type files = map[string]string

// poly returns a record with parts, followed by any further values.
func poly(code int, parts [][]float64, more ...any) []byte {
	var starts []int32
	var xy []float64
	for _, p := range parts {
		starts, xy = append(starts, int32(len(xy)/2)), append(xy, p...)
	}
	return rowstest.Pack(little, append([]any{code, [4]float64{}, len(parts), len(xy) / 2, starts, xy}, more...)...)
}

// square winds clockwise.
func square(x, y, side float64) []float64 {
	return []float64{x, y, x, y + side, x + side, y + side, x + side, y, x, y}
}

func reversed(xy []float64) (out []float64) {
	for i := len(xy) - 2; i >= 0; i -= 2 {
		out = append(out, xy[i], xy[i+1])
	}
	return out
}

func withHeader(code uint32, body []byte) string {
	return string(slices.Concat(rowstest.Pack(big, fileCode, [5]int32{}, (headerBytes+len(body))/2), rowstest.Pack(little, 1000, code, [8]float64{}), body))
}

type column struct {
	name                    string
	letter, width, decimals byte
}

// dbfOf takes records without their first byte.
func dbfOf(language byte, fields []column, records ...string) string {
	var descriptors []byte
	width := 1
	for _, f := range fields {
		d := make([]byte, descriptorBytes)
		copy(d, f.name)
		d[11], d[16], d[17] = f.letter, f.width, f.decimals
		descriptors, width = append(descriptors, d...), width+int(f.width)
	}
	out := string(rowstest.Pack(little, 3, len(records), uint16(33+len(descriptors)), uint16(width), [17]byte{}, language, [2]byte{}, descriptors)) + "\r"
	for _, r := range records {
		out += " " + r + strings.Repeat(" ", width-1-len(r))
	}
	return out
}

func shapefileOf(records ...[]byte) files {
	var shp, shx []byte
	var ids []string
	code := uint32(0)
	for i, r := range records {
		shx = append(shx, rowstest.Pack(big, (headerBytes+len(shp))/2, len(r)/2)...)
		shp = append(shp, rowstest.Pack(big, i+1, len(r)/2, r)...)
		ids, code = append(ids, fmt.Sprint(i+1)), max(code, little.Uint32(r))
	}
	return files{"a.shp": withHeader(code, shp), "a.shx": withHeader(code, shx), "a.dbf": dbfOf(0, []column{{"id", 'N', 4, 0}}, ids...)}
}

func sample() files {
	return shapefileOf(poly(5, [][]float64{square(0, 0, 9), reversed(square(1, 1, 2))}), rowstest.Pack(little, 0), poly(5, [][]float64{square(0, 0, 1)}))
}

func with(base files, name, content string) files {
	base = maps.Clone(base)
	base[name] = content
	return base
}

func without(base files, name string) files {
	base = maps.Clone(base)
	delete(base, name)
	return base
}

func readFiles(t testing.TB, content files, opts rows.Options) (rowstest.Features, error) {
	dir := t.TempDir()
	testenv.WriteTree(t, dir, content)
	return rowstest.Read(t, Open, filepath.Join(dir, "a.shp"), opts)
}

func says(t *testing.T, notes, want string) {
	t.Helper()
	if !strings.Contains(notes, want) || want == "" && notes != "" {
		t.Errorf("got notes %q, want %q", notes, want)
	}
}

func TestShapes(t *testing.T) {
	line, span, nan := [][]float64{{1, 2, 3, 4}}, [2]float64{}, math.NaN()
	iso := func(values ...any) []byte { return rowstest.Pack(little, append([]any{byte(1)}, values...)...) }
	for name, c := range map[string]struct{ record, want []byte }{
		"point":         {rowstest.Pack(little, 1, 1., 2.), iso(1, 1., 2.)},
		"empty point":   {rowstest.Pack(little, 1, -math.MaxFloat64, -math.MaxFloat64), iso(1, nan, nan)},
		"point Z":       {rowstest.Pack(little, 11, 1., 2., 3.), iso(1001, 1., 2., 3.)},
		"no-data M":     {rowstest.Pack(little, 11, 1., 2., 3., -1e39), iso(1001, 1., 2., 3.)},
		"point ZM":      {rowstest.Pack(little, 11, 1., 2., 3., 4.), iso(3001, 1., 2., 3., 4.)},
		"point M":       {rowstest.Pack(little, 21, 1., 2., 4.), iso(2001, 1., 2., 4.)},
		"multipoint Z":  {rowstest.Pack(little, 18, span, span, 1, 1., 2., span, 3.), iso(1004, 1, iso(1001, 1., 2., 3.))},
		"some M":        {poly(23, line, span, -1e39, 6.), iso(2002, 2, 1., 2., nan, 3., 4., 6.)},
		"overlong":      {poly(23, line, span, 5., 6., span, 7., 8.), iso(2002, 2, 1., 2., 5., 3., 4., 6.)},
		"lines":         {poly(3, [][]float64{line[0], {}, line[0]}), iso(5, 2, iso(2, 2, line[0]), iso(2, 2, line[0]))},
		"no points":     {poly(5, nil), nil},
		"unclosed ring": {poly(5, [][]float64{square(0, 0, 1)[:8]}), iso(3, 1, 5, square(0, 0, 1))},
	} {
		r, err := readFiles(t, shapefileOf(c.record), rows.Options{})
		testenv.Must(t, err)
		testenv.Equal(t, name, string(r.Geometries[0]), string(c.want))
	}
}

func TestMultiPatch(t *testing.T) {
	quad := []float64{0, 0, 0, 1, 1, 0, 1, 1}
	r, err := readFiles(t, shapefileOf(rowstest.Pack(little, multiPatch, [4]float64{}, 4, 18, []int32{0, 4, 8, 13},
		[]int32{triangleStrip, triangleFan, outerRing, innerRing}, quad, quad, square(0, 0, 9), square(1, 1, 1), [20]float64{})), rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "patches", rowstest.Spell(t, r.Geometries[0]), fmt.Sprintf(
		"MultiPolygon Z [0 0 0 1 1 0 0 0] [0 1 1 0 1 1 0 1] [0 0 0 1 1 0 0 0] [0 0 1 0 1 1 0 0] %v -%v", square(0, 0, 9), square(1, 1, 1)))
}

func TestRings(t *testing.T) {
	shell, hole, island, pond := square(0, 0, 9), reversed(square(1, 1, 7)), square(2, 2, 5), reversed(square(3, 3, 1))
	notched := []float64{0, 0, 0, 9, 9, 9, 9, 8, 1, 8, 1, 1, 9, 1, 9, 0, 0, 0}
	for name, c := range map[string]struct {
		rings      [][]float64
		want, note string
	}{
		"hole first":       {[][]float64{hole, shell}, "Polygon %[2]v -%[1]v", ""},
		"island":           {[][]float64{pond, shell, island, hole}, "MultiPolygon %[2]v -%[4]v %[3]v -%[1]v", ""},
		"filled hole":      {[][]float64{shell, reversed(hole), hole}, "MultiPolygon %[1]v -%[3]v %[2]v", ""},
		"all reversed":     {[][]float64{reversed(shell), reversed(hole)}, "Polygon %v -%v", ""},
		"all clockwise":    {[][]float64{shell, island}, "Polygon %v -%v", "read as holes: 1"},
		"reversed part":    {[][]float64{shell, reversed(square(20, 0, 1))}, "MultiPolygon %v %v", ""},
		"touching":         {[][]float64{shell, {0, 0, 2, 1, 1, 2, 0, 0}}, "Polygon %v -%v", ""},
		"touching all":     {[][]float64{shell, {0, 4, 4, 0, 9, 4, 0, 4}}, "Polygon %v -%v", ""},
		"in a notch":       {[][]float64{notched, pond}, "MultiPolygon %v %v", ""},
		"overlapping part": {[][]float64{notched, square(0.5, 0.5, 3)}, "MultiPolygon %v %v", ""},
	} {
		r, err := readFiles(t, shapefileOf(poly(5, c.rings)), rows.Options{})
		testenv.Must(t, err)
		var rings []any
		for _, ring := range c.rings {
			rings = append(rings, ring)
		}
		testenv.Equal(t, name, rowstest.Spell(t, r.Geometries[0]), fmt.Sprintf(c.want, rings...))
		says(t, r.Notes, c.note)
	}
}

func TestFields(t *testing.T) {
	const null = array.NullValueStr
	for _, c := range []struct {
		column
		cells, kind, want, note string
	}{
		{column{"v", 'C', 5, 0}, " ab||c\x00x", "utf8", "ab|" + null + "|c", ""},
		{column{"v", 'N', 5, 0}, "  -12|*****||7.00", "int64", "-12|" + null + "|" + null + "|7", ""},
		{column{"v", 'N', 20, 0}, "9223372036854775807", "int64", "9223372036854775807", ""},
		{column{"v", 'N', 24, 0}, "-12345678901234567890123", "decimal(38, 0)", "-12345678901234567890123", ""},
		{column{"v", 'N', 40, 0}, strings.Repeat("7", 40), "utf8", strings.Repeat("7", 40), "as text"},
		{column{"v", 'N', 5, 0}, "1|2.5", "float64", "1|2.5", "without decimals"},
		{column{"v", 'F', 9, 2}, "1.5e+002|2,25", "float64", "150|2.25", ""},
		{column{"v", 'D', 8, 0}, "19691231|00000000", "date32", "1969-12-31|" + null, ""},
		{column{"v", 'N', 12, 3}, "1.5|-1.#IND000|1.#QNAN|NULL", "float64", "1.5" + strings.Repeat("|"+null, 3), ""},
		{column{"v", 'D', 20, 0}, "20/03/2024 12:06:44|", "timestamp[us]", "2024-03-20T12:06:44|" + null, ""},
		{column{"v", 'D', 20, 0}, "01/03/2024 12:06", "utf8", "01/03/2024 12:06", "day or the month"},
		{column{"v", 'D', 20, 0}, "20240320", "date32", "2024-03-20", ""},
		{column{"v", 'X', 3, 0}, "Joe", "binary", "Sm9l", ""},
		{column{"v", 'L', 1, 0}, "T|n|?", "bool", "true|false|" + null, ""},
		{column{"v", 'I', 4, 0}, string(rowstest.Pack(little, -2)), "int64", "-2", ""},
		{column{"v", 'B', 8, 0}, string(rowstest.Pack(little, 1.5)), "float64", "1.5", ""},
		{column{"v", 'Y', 8, 4}, string(rowstest.Pack(little, int64(12345))), "decimal(19, 4)", "1.2345", ""},
		{column{"v", 'T', 8, 0}, string(rowstest.Pack(little, 2440589, 1500)), "timestamp[us]", "1970-01-02T00:00:01.5", ""},
		{column{"v", 'M', 10, 0}, "", "utf8", "(null)", ""},
	} {
		cells := strings.Split(c.cells, "|")
		r, err := readFiles(t, with(shapefileOf(slices.Repeat([][]byte{rowstest.Pack(little, 0)}, len(cells))...), "a.dbf", dbfOf(0, []column{c.column}, cells...)), rows.Options{})
		testenv.Must(t, err)
		testenv.Equal(t, c.cells, r.Schema.Field(0).Type.String()+" "+strings.Join(r.Values["v"], "|"), c.kind+" "+c.want)
		says(t, r.Notes, c.note)
	}
}

func TestMemosAreInTheTable(t *testing.T) {
	block := func(start string) string { return start + strings.Repeat("\x00", 512-len(start)) }
	long := strings.Repeat("Zoë\r\n", 200)
	table := with(sample(), "a.dbf", dbfOf(0, []column{{"v", 'M', 10, 0}}, "", "         1", ""))
	for _, c := range []struct{ name, content string }{
		{"a.dbt", block("") + long + "\x1a\x1a"},
		{"a.dbt", block(strings.Repeat("\x00", 21)+"\x02") + "\xff\xff\x08\x00" + string(rowstest.Pack(little, len(long)+8)) + long},
		{"a.fpt", block("\x00\x00\x00\x00\x00\x00\x02") + string(rowstest.Pack(big, 1, len(long))) + long},
	} {
		r, err := readFiles(t, with(table, c.name, c.content), rows.Options{})
		testenv.Must(t, err)
		testenv.Equal(t, c.name, r.Values["v"], []string{array.NullValueStr, long, array.NullValueStr})
		_, err = readFiles(t, with(table, c.name, c.content[:600]), rows.Options{})
		testenv.Fails(t, err, backend.ErrInvalid, "record 2")
	}
	_, err := readFiles(t, table, rows.Options{})
	testenv.Fails(t, err, backend.ErrInvalid, "holds its memos is missing")
}

func TestEncodings(t *testing.T) {
	for _, c := range []struct {
		flag, cpg        string
		language         byte
		cell, want, note string
	}{
		{"", "", 87, "é", "é", ""},
		{"", "ANSI", 3, "é", "é", ""},
		{"1252", "", 0, "caf\xe9s", "cafés", ""},
		{"1252", "", 0, "fianc\xe9", "fiancé", ""},
		{"1252", "", 0, "café", "café", "now UTF-8"},
		{"", "", 0, "éabc\xc3", "éabc", "lost that character: 1"},
		{"", "\ufeffUTF-8\r\n", 201, "abcde\xc3", "abcde", "lost that character"},
		{"", "", 201, "\xc4\xe0", "Да", ""},
		{"", "88591", 0, "é", "Ã©", "looks like UTF-8"},
		{"", "932", 0, "a\x93\x8c\x8b\x9e\x93", "a東京", "lost that character"},
		{"", "nonsense", 0, "plain", "plain", ""},
		{"cp850", "UTF-8", 0, "\x81", "ü", ""},
	} {
		content := with(with(sample(), "a.cpg", c.cpg), "a.dbf", dbfOf(c.language, []column{{"v", 'C', 6, 0}}, "", "", c.cell))
		r, err := readFiles(t, content, rows.Options{Encoding: c.flag})
		testenv.Must(t, err)
		testenv.Equal(t, c.cell, r.Values["v"][2], c.want)
		says(t, r.Notes, c.note)
	}
}

func TestEditedFile(t *testing.T) {
	content := shapefileOf(rowstest.Pack(little, 1, 1., 1.), rowstest.Pack(little, 1, 2., 2.), rowstest.Pack(little, 1, 3., 3.))
	end := len(content["a.shp"])
	content["a.shp"] += "gap." + string(rowstest.Pack(big, 1, 10, rowstest.Pack(little, 1, 9., 9.)))
	content["a.shx"] = content["a.shx"][:100] + string(rowstest.Pack(big, (end+4)/2)) + content["a.shx"][104:]
	fields := []column{{"v", 'C', 1, 0}, {"V", 'C', 1, 0}, {"v_2", 'C', 1, 0}, {"geometry", 'C', 1, 0}}
	content["a.dbf"] = strings.Replace(dbfOf(0, fields, "abcd", "gone", "efgh"), " gone", "*gone", 1)
	content["a.prj"] = "\xff\xfeE\x00P\x00S\x00G\x00:\x001\x00\r\x00\n\x00"
	r, err := readFiles(t, content, rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "values", r.Values, map[string][]string{"v": {"a", "e"}, "V_3": {"b", "f"}, "v_2": {"c", "g"}, "geometry": {"d", "h"}})
	testenv.Equal(t, "the rest", []string{rowstest.Spell(t, r.Geometries[0]), rowstest.Spell(t, r.Geometries[1]), r.Geometry, r.CRS.Code},
		[]string{"Point [9 9]", "Point [3 3]", "geometry_2", "EPSG:1"})
	says(t, r.Notes, "deleted were left out: 1")
	says(t, r.Notes, "is repeated")

	r, err = readFiles(t, with(without(sample(), "a.shx"), "a.prj", "?"), rows.Options{CRS: crs.Default})
	testenv.Must(t, err)
	testenv.Equal(t, "rows", len(r.Geometries), 3)
	says(t, r.Notes, "a.shx is missing")
}

func TestRefusals(t *testing.T) {
	cell := func(c column, text string) files { return with(sample(), "a.dbf", dbfOf(0, []column{c}, "", text, "")) }
	first := []byte(sample()["a.shx"][100:108])
	for want, content := range map[string]files{
		"a.dbf, which holds":                       without(sample(), "a.dbf"),
		"3 shapes but its .dbf has 1":              with(sample(), "a.dbf", dbfOf(0, nil, "")),
		`record 2 of the .dbf, field "v": "1x" is`: cell(column{"v", 'N', 4, 0}, "1x"),
		`"20230230" is not a date`:                 cell(column{"v", 'D', 8, 0}, "20230230"),
		`"caf\xe9s" is not UTF-8`:                  cell(column{"v", 'C', 6, 0}, "caf\xe9s"),
		`"fianc\xe9" is not UTF-8`:                 cell(column{"v", 'C', 6, 0}, "fianc\xe9"),
		"right encoding with --encoding":           with(cell(column{"v", 'C', 4, 0}, "\xe9a"), "a.cpg", "UTF-8"),
		`the .cpg: the encoding "x"`:               with(cell(column{"v", 'C', 4, 0}, "\xe9a"), "a.cpg", "x"),
		"--crs":                                    with(sample(), "a.prj", "?"),
		"records that overlap":                     with(sample(), "a.shx", withHeader(5, bytes.Repeat(first, 3))),
		"too short for its points":                 shapefileOf(rowstest.Pack(little, 8, [4]float64{}, math.MaxInt32)),
		"7 is not a shape type":                    shapefileOf(rowstest.Pack(little, 7)),
	} {
		_, err := readFiles(t, content, rows.Options{})
		testenv.Fails(t, err, backend.ErrInvalid, want)
	}
}

func TestEveryTruncation(t *testing.T) {
	for _, content := range []files{sample(), without(sample(), "a.shx")} {
		for name, whole := range content {
			dir := t.TempDir()
			testenv.WriteTree(t, dir, content)
			for n := len(whole) - 1; n >= 0; n-- {
				testenv.Must(t, os.Truncate(filepath.Join(dir, name), int64(n)))
				_, err := rowstest.Read(t, Open, filepath.Join(dir, "a.shp"), rows.Options{})
				testenv.Fails(t, err, backend.ErrInvalid, fmt.Sprint("cut short at byte ", n))
			}
		}
	}
}

func FuzzOpen(f *testing.F) {
	fields := []column{{"t", 'C', 3, 0}, {"n", 'N', 22, 0}, {"d", 'D', 8, 0}, {"m", 'T', 8, 0}}
	for _, s := range []files{sample(), with(shapefileOf(poly(13, [][]float64{{1, 2, 3, 4}}, [8]float64{})), "a.dbf", dbfOf(19, fields, "é 12"))} {
		f.Add(s["a.shp"], s["a.shx"], s["a.dbf"])
		f.Add(s["a.shp"], "", s["a.dbf"])
	}
	f.Fuzz(func(t *testing.T, shp, shx, dbf string) {
		content := files{"a.shp": shp, "a.dbf": dbf}
		if shx != "" {
			content["a.shx"] = shx
		}
		r, err := readFiles(t, content, rows.Options{})
		rowstest.CheckSound(t, r, err)
	})
}

func FuzzShape(f *testing.F) {
	f.Add(poly(15, [][]float64{square(0, 0, 9), square(1, 1, 2), square(1, 1, 1)}, [34]float64{}))
	f.Add(rowstest.Pack(little, multiPatch, [4]float64{}, 1, 5, 0, triangleFan, square(0, 0, 1), [7]float64{}))
	f.Fuzz(func(t *testing.T, content []byte) {
		if geometry, err := (&converter{measured: true}).convert(content); err == nil {
			rowstest.CheckSound(t, rowstest.Features{Geometries: [][]byte{geometry}}, nil)
		}
	})
}
