package workbook_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"portolan/backend"
	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
	"portolan/internal/format/workbook"
	"portolan/internal/test/rowstest"
	"portolan/internal/test/testenv"
)

// book describes a workbook. Its sheets are named a, b and so on.
type book struct {
	sheets   []string // the content of each worksheet element
	hidden   string   // the name of a sheet
	settings string   // elements of workbook.xml
	parts    map[string]string
}

const office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

// formats are the number formats of the styles 1, 2 and so on.
var formats = []string{`dd/mm/yyyy`, `m/d/yy h:mm`, `h:mm AM/PM`, `[h]:mm`, `00000`, `0.0 &quot;days&quot;`, `[Red]#,##0.00\ \m`}

func (b book) String() string {
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id=%q Type="%s/%s" Target=%q/>`, id, office, kind, target)
	}
	parts := map[string]string{
		"_rels/.rels": `<Relationships>` + link("1", "officeDocument", "xl/workbook.xml") + `</Relationships>`,
		"xl/sharedStrings.xml": `<sst><si><t>R&amp;D_x000A_</t></si><si><r><t>東</t></r><r><rPr><b/></rPr><t xml:space="preserve">京 </t></r>` +
			`<rPh><t>トウキョウ</t></rPh></si></sst>`,
	}
	listed, links := "", link("s", "styles", "styles.xml")+link("t", "sharedStrings", "/xl/sharedStrings.xml")
	for i, content := range b.sheets {
		name := string(rune('a' + i))
		state := map[bool]string{true: "hidden", false: "visible"}[name == b.hidden]
		listed += fmt.Sprintf(`<sheet name=%q sheetId="%d" state=%q r:id=%[1]q/>`, name, i+1, state)
		links += link(name, "worksheet", "worksheets/"+name+".xml")
		parts["xl/worksheets/"+name+".xml"] = `<?xml version="1.0"?><worksheet>` + content + `</worksheet>`
	}
	codes, styles := "", `<xf numFmtId="0"/>`
	for i, code := range formats {
		codes += fmt.Sprintf(`<numFmt numFmtId="%d" formatCode="%s"/>`, 164+i, code)
		styles += fmt.Sprintf(`<xf numFmtId="%d"/>`, 164+i)
	}
	const main = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="` + office + `">`
	parts["xl/styles.xml"] = `<styleSheet` + main + `<numFmts>` + codes + `</numFmts><cellXfs>` + styles + `</cellXfs></styleSheet>`
	parts["xl/workbook.xml"] = `<workbook` + main + b.settings + `<sheets>` + listed + `</sheets></workbook>`
	parts["xl/_rels/workbook.xml.rels"] = `<Relationships>` + links + `</Relationships>`
	maps.Copy(parts, b.parts)
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		part, _ := archive.Create(name)
		fmt.Fprint(part, parts[name])
	}
	archive.Close()
	return out.String()
}

// cells returns a sheet's data. Lines are rows, and "|" parts cells. A cell is XML, a number, or else text.
func cells(text string) string {
	out := "<sheetData>"
	for line := range strings.SplitSeq(text, "\n") {
		out += "<row>"
		for cell := range strings.SplitSeq(line, "|") {
			switch {
			case cell == "":
				out += "<c/>"
			case cell[0] == '<':
				out += cell
			case strings.Trim(cell, "-.0123456789E") == "":
				out += "<c><v>" + cell + "</v></c>"
			default:
				out += `<c t="inlineStr"><is><t>` + strings.TrimPrefix(cell, "'") + "</t></is></c>"
			}
		}
		out += "</row>"
	}
	return out + "</sheetData>"
}

func one(text string) book { return book{sheets: []string{cells(text)}} }

func read(t testing.TB, b fmt.Stringer, opts rows.Options) (rowstest.Result, error) {
	return rowstest.Text(t, workbook.Open, "a.xlsx", b.String(), opts)
}

const (
	clean = "name|lat|lon\nA|52.5|4.25\nB|-1|2"
	table = "name utf8: A|B; lat float64: 52.5|-1; lon float64: 4.25|2; geometry binary: Point 4.25,52.5|Point 2,-1"
)

func TestOtherLayoutsGiveTheSameTable(t *testing.T) {
	merged := func(text string, ranges ...string) book {
		return book{sheets: []string{cells(text) + `<mergeCells><mergeCell ref="` + strings.Join(ranges, `"/><mergeCell ref="`) + `"/></mergeCells>`}}
	}
	for name, b := range map[string]book{
		"clean":           one(clean),
		"titles and gaps": one("\n|Stops\n\n|name|lat||lon\n\n|A|52.5||4.25\n| \n|B|-1||2\n\n|Source: us"),
		"numbers as text": one("name|lat|lon\nA|'52,5|'4,25\nB|-1|2"),
		"some as text":    one("name|lat|lon\nA|'52.5|4.25\nB|-1|'2"),
		"formulas":        one(`name|lat|lon` + "\n" + `<c t="str"><f>"A"</f><v>A</v></c>|<c><f>105/2</f><v>52.5</v></c>|4.25` + "\nB|-1|2\nTotal|<c><f>SUM(B2:B3)</f></c>"),
		"merged title":    merged("Stops\n\n"+clean, "A1:C2"),
		"merged header":   merged("name|Position\n|lat|lon\nA|52.5|4.25\nB|-1|2", "A1:A2", "B1:C1"),
		"tall header":     merged("About|lat|lon\nname\nA|52.5|4.25\nB|-1|2", "B1:B2", "C1:C2"),
		"other XML": {sheets: []string{strings.NewReplacer("<row>", "<!-- > --><x:row spans='1:3' a=\">\">\n ", "</row>", "</x:row>",
			"<t>A", "<t><![CDATA[A]]>").Replace(cells(clean))}},
		"notes and an empty sheet": {sheets: []string{cells("Read me"), "<sheetData/>", cells(clean)}},
	} {
		got, err := read(t, b, rows.Options{})
		testenv.Must(t, err)
		testenv.Equal(t, name, got.String(), table)
	}
	got, err := read(t, merged("name|lat|lon\nA|1|2\n|3|4\n|5|6", "A2:A3"), rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "a value over two rows", got.Values["name"], []string{"A", "A", "(null)"})
}

func TestValues(t *testing.T) {
	styled := func(style int, number string) string { return fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, style, number) }
	for _, c := range []struct {
		cells          []string
		settings, want string
	}{
		{[]string{"'00501", "'01001"}, "", "utf8: 00501|01001"},
		{[]string{styled(5, "501"), styled(5, "10001")}, "", "utf8: 00501|10001"},
		{[]string{"1.5", "'1,234"}, "", "utf8: 1.5|1,234"},
		{[]string{"1.5", "'1,234", "'1,000.5"}, "", "float64: 1.5|1234|1000.5"},
		{[]string{"'12.1", "'12.10"}, "", "utf8: 12.1|12.10"},
		{[]string{"5.1100000000000003", "1E-3", "0.30000000000000004"}, "", "float64: 5.11|0.001|0.30000000000000004"},
		{[]string{"9007199254740993", "1.0E3", "0"}, "", "int64: 9007199254740993|1000|0"},
		{[]string{styled(6, "2.5"), styled(7, "3")}, "", "float64: 2.5|3"},
		{[]string{styled(1, "45322"), styled(1, "59"), "'2024-02-01"}, "", "date32: 2024-01-31|1900-02-28|2024-02-01"},
		{[]string{styled(1, "43860")}, `<workbookPr date1904="1"/>`, "date32: 2024-01-31"},
		{[]string{styled(1, "45322"), styled(1, "45322.3333333333")}, "", "timestamp[us]: 2024-01-31T00:00:00|2024-01-31T08:00:00"},
		{[]string{styled(2, "45322")}, "", "timestamp[us]: 2024-01-31T00:00:00"},
		{[]string{`<c t="d" s="1"><v>2024-01-31T00:00:00Z</v></c>`}, "", "date32: 2024-01-31"},
		{[]string{styled(3, "0.75"), styled(4, "1.5")}, "", "utf8: 18:00:00|36:00:00"},
		{[]string{`<c t="b"><v>1</v></c>`, `<c t="b"><v>0</v></c>`}, "", "bool: true|false"},
		{[]string{`<c t="e"><v>#SPILL!</v></c>`, "1", "n/a"}, "", "int64: (null)|1|(null)"},
		{[]string{`<c t="s"><v>0</v></c>`, `<c t="s"><v>1</v></c>`}, "", "utf8: R&D\n|東京 "},
		{[]string{`<c t="str"><f>""</f><v></v></c>`, `<c><f>1-1</f><v>0</v></c>`}, `<calcPr fullCalcOnLoad="1"/>`, "int64: (null)|0"},
	} {
		b := one("v|x|y\n" + strings.Join(c.cells, "|1|2\n") + "|1|2")
		b.settings = c.settings
		got, err := read(t, b, rows.Options{})
		testenv.Must(t, err)
		column, _, _ := strings.Cut(got.String(), "; x ")
		testenv.Equal(t, fmt.Sprint(c.cells), strings.ReplaceAll(column, "Z", ""), "v "+c.want)
	}
}

func TestARowOfUnitsAboveShapes(t *testing.T) {
	got, err := read(t, one("name|area|depth|wkt\n|[ha]|m\nA|1|2|POINT (1 2)"), rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "table", got.String(), "name utf8: A; area int64: 1; depth int64: 2; wkt binary: Point 1,2")
}

func TestASheetLargerThanItsBuffer(t *testing.T) {
	const count = 3000
	text := "name|x|y"
	for i := range count {
		text += fmt.Sprintf("\n<c t = 'str' cm='1'><v>n%d</v></c>|%d|1", i, i)
	}
	got, err := read(t, one(text), rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "rows", len(got.Values["x"]), count)
	for i, x := range got.Values["x"] {
		testenv.Equal(t, "row", got.Values["name"][i]+" "+x, fmt.Sprintf("n%d %d", i, i))
	}
}

func TestANumberHasNoThousands(t *testing.T) {
	earlier := []columns.Field{{Name: "v", Type: "double", Settled: columns.Settled{Spelling: "decimal comma"}}}
	for _, text := range []string{"v|lat|lon\n1.234|'52,5|'4,5", "v|x|y\n1.234|1.234|2.345"} {
		got, err := read(t, one(text), rows.Options{Previous: earlier})
		testenv.Must(t, err)
		testenv.Equal(t, text, got.Values["v"], []string{"1.234"})
	}
}

func TestAWorkbookThatExcelizeWrote(t *testing.T) {
	f := excelize.NewFile()
	testenv.Must(t, f.SetSheetRow("Sheet1", "B3", &[]any{"at", "wkt"}))
	testenv.Must(t, f.SetSheetRow("Sheet1", "B5", &[]any{time.Date(2024, 1, 31, 8, 30, 0, 0, time.UTC), "POINT (1 2)"}))
	saved, err := f.WriteToBuffer()
	testenv.Must(t, err)
	got, err := read(t, saved, rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "table", strings.ReplaceAll(got.String(), "Z", ""), "at timestamp[us]: 2024-01-31T08:30:00; wkt binary: Point 1,2")
}

func TestTheListOfSheetsMayDeclareAnEncoding(t *testing.T) {
	b := one(clean)
	b.parts = map[string]string{"xl/workbook.xml": `<?xml version="1.0" encoding="ISO-8859-1"?><workbook xmlns:r="` + office +
		`"><sheets><sheet name="Caf` + "\xe9" + `" r:id="a"/></sheets></workbook>`}
	got, err := read(t, b, rows.Options{})
	testenv.Must(t, err)
	testenv.Equal(t, "sheet", got.Layer, "Café")
}

func TestSheetsAreLayers(t *testing.T) {
	b := book{sheets: []string{cells("code|meaning\n1|bus"), cells(clean), cells(clean), "<sheetData/>"}, hidden: "c"}
	for layer, want := range map[string]string{"": "b [a c] geometry", "C": "c [a b] geometry", "a": "a [b c] "} {
		got, err := read(t, b, rows.Options{Layer: layer})
		testenv.Must(t, err)
		testenv.Equal(t, layer, fmt.Sprintf("%s %v %s", got.Layer, got.OtherLayers, got.Geometry), want)
	}
	folder := t.TempDir()
	testenv.WriteTree(t, folder, map[string]string{"a.xlsx": b.String()})
	layers, err := workbook.Layers(t.Context(), filepath.Join(folder, "a.xlsx"), rows.Options{Scratch: folder})
	testenv.Must(t, err)
	testenv.Equal(t, "layers", layers, []string{"a", "b"})
	_, err = read(t, b, rows.Options{Layer: "d"})
	testenv.Fails(t, err, backend.ErrInvalid, `one of "a", "b", "c"`)
}

func TestWhatElseTheFileHoldsCounts(t *testing.T) {
	about := func(who, when string) book {
		b := one(clean)
		b.parts = map[string]string{"docProps/core.xml": "<a>" + who + "</a><b>" + when + "T08:00:00Z</b>"}
		return b
	}
	seen := map[string]bool{}
	for _, b := range []book{
		about("Jo", "2024-01-31"), about("Jo", "2024-02-01"), about("Al", "2024-01-31"), one(clean), one("Draft\n" + clean),
		one(strings.Replace(clean, "-1", "<c><f>0-1</f><v>-1</v></c>", 1)),
		{sheets: []string{cells(clean)}, parts: map[string]string{"xl/comments1.xml": "<a>Jo</a>"}},
		{sheets: []string{cells(clean)}, parts: map[string]string{"xl/sharedStrings.xml": "<sst><si><t>Jo</t></si></sst>"}},
	} {
		got, err := read(t, b, rows.Options{})
		testenv.Must(t, err)
		seen[got.Enclosures.String()] = true
	}
	testenv.Equal(t, "originals, of which only the first two are the same", len(seen), 7)
}

type raw string

func (r raw) String() string { return string(r) }

func TestRefused(t *testing.T) {
	long := map[string]string{"xl/sharedStrings.xml": "<sst><si><t>" + strings.Repeat("x", 1<<20) + "</t></si></sst>"}
	for _, c := range []struct {
		book   fmt.Stringer
		family error
		says   string
		slow   bool
	}{
		{book: one("code|meaning\n1|bus"), family: rows.ErrNotData, says: "no coordinate"},
		{book: one(""), family: rows.ErrNotData, says: "no cells"},
		{book: raw("\xd0\xcf\x11\xe0"), family: rows.ErrUnread, says: "password"},
		{book: raw("name,lat,lon"), says: "not a whole zip"},
		{book: book{sheets: []string{cells(clean), cells(clean)}}, says: `2 sheets of features: "a", "b"`},
		{book: book{sheets: []string{cells("Read me"), cells(clean)}, hidden: "b"}, says: "only hidden"},
		{book: one(clean + "\n\nC|north|2"), says: `sheet "a": row 5: "north"`},
		{book: one(clean + "\n<c><f>A2</f><v/></c>|1|2"), says: "formula in cell A4"},
		{book: book{sheets: []string{cells(clean + "\nC|<c><f>B2</f><v>0</v></c>|2")}, settings: `<calcPr fullCalcOnLoad="1"/>`}, says: "formula in cell B4"},
		{book: book{sheets: []string{strings.TrimSuffix(cells(clean), "</row></sheetData>")}}, says: "cut short"},
		{book: one(clean + "\n" + `<c t="s"><v>7</v></c>`), says: "no text numbered"},
		{book: one(clean + "\n" + `<c r="XFE4"/>`), says: "16384 columns"},
		{book: book{sheets: []string{`<sheetData><row r="1048577"/></sheetData>`}}, says: "1048576"},
		{book: book{sheets: []string{`<!DOCTYPE a>` + cells(clean)}}, says: "document type"},
		{book: one(clean + "\n" + strings.Repeat("x", 17<<20)), says: "limit of 16 MiB", slow: true},
		{book: book{sheets: []string{cells(clean + strings.Repeat("\n"+`<c t="s"><v>0</v></c>`, 300))}, parts: long}, says: "256 MiB", slow: true},
	} {
		if c.slow && testing.Short() {
			continue
		}
		if c.family == nil {
			c.family = backend.ErrInvalid
		}
		_, err := read(t, c.book, rows.Options{})
		testenv.Fails(t, err, c.family, c.says)
	}
}

// FuzzOpen changes the parts, since nearly any change to a zip's own bytes only fails its checksums.
func FuzzOpen(f *testing.F) {
	sheet := cells(clean+"\n"+`<c r="A4" t="s"><v>1</v></c>|<c s="1"><f>a</f><v>3</v></c>`) + `<mergeCell ref="A2:A4"/>`
	f.Add(sheet, "docProps/core.xml", "")
	f.Add(sheet, "xl/sharedStrings.xml", "<sst><si/><si><t>a&#10;</t></si></sst>")
	f.Add(sheet, "xl/styles.xml", `<styleSheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><cellXfs><xf/><xf numFmtId="14"/></cellXfs></styleSheet>`)
	f.Add(sheet, "xl/workbook.xml", `<workbook xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheets><sheet/></sheets></workbook>`)
	f.Fuzz(func(t *testing.T, sheet, name, content string) {
		if strings.HasSuffix(name, "/") || len(name) > 100 {
			return
		}
		_, err := read(t, book{sheets: []string{sheet}, parts: map[string]string{name: content}}, rows.Options{})
		rowstest.CheckSound(t, rowstest.Features{}, err)
	})
}
