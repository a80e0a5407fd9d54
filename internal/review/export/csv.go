package export

import (
	"bufio"
	"cmp"
	"context"
	"math"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
	"portolan/internal/review/canon"
)

// A CSV file cannot say what its types and its CRS are. GDAL looks for them in two files beside it.

func typesFile(csv string) string  { return csv + "t" }
func systemFile(csv string) string { return strings.TrimSuffix(csv, ".csv") + ".prj" }

// csvTypes has GDAL's names for the types that are not text.
var csvTypes = map[string]string{
	"boolean": "Integer(Boolean)", "int": "Integer", "long": "Integer64", "float": "Real(Float32)", "double": "Real",
	"date": "Date", "time": "Time", "timestamp": "DateTime", "timestamptz": "DateTime",
}

func (t *table) writeCSV(ctx context.Context) error {
	var names rows.Names
	if t.main >= 0 {
		names.Reserve("WKT")
	}
	var header []byte
	types := make([]string, len(t.fields))
	for i, f := range t.fields {
		name := "WKT" // GDAL finds the geometry by this name, even in a file that was downloaded alone.
		types[i] = "WKT"
		if i != t.main {
			name = names.Take(f.Name)
			types[i] = cmp.Or(csvTypes[f.Type], "String")
		}
		if isDecimal(&f) {
			types[i] = "Real"
		}
		header = append(appendText(header, name), ',')
	}
	if err := t.describeCSV(types); err != nil {
		return err
	}
	return t.create(func(w *bufio.Writer) error {
		if err := writeLine(w, header); err != nil {
			return err
		}
		var line []byte
		return t.read(ctx, t.fields, func(values []canon.Value) error {
			line = line[:0]
			for i, v := range values {
				line = append(appendCell(line, v, &t.fields[i]), ',')
			}
			return writeLine(w, line)
		})
	})
}

func (t *table) describeCSV(types []string) error {
	err := os.WriteFile(typesFile(t.path), []byte(strings.Join(types, ",")+"\n"), 0o666)
	if err != nil || t.main < 0 || !t.primary().Geometry.CRS.Known() {
		return err
	}
	system := t.primary().Geometry.CRS
	return os.WriteFile(systemFile(t.path), []byte(cmp.Or(system.WKT(), system.Code, system.Definition)+"\n"), 0o666)
}

// writeLine takes cells that each end in a comma.
func writeLine(w *bufio.Writer, cells []byte) error {
	if len(cells) == 1 { // Readers skip a blank line.
		cells = []byte(`"",`)
	}
	_, _ = w.Write(cells[:len(cells)-1]) // The writer keeps its first error.
	return w.WriteByte('\n')
}

func appendCell(out []byte, v canon.Value, f *columns.Field) []byte {
	switch {
	case v == nil:
		return out
	case isFloat(f) && math.IsInf(v.Float(), 1):
		return append(out, "1e999"...)
	case isFloat(f) && math.IsInf(v.Float(), -1): // A spreadsheet takes -Inf for a formula.
		return append(out, "-1e999"...)
	case isFloat(f), isDecimal(f), f.Type == "int", f.Type == "long", f.Type == "boolean":
		return append(out, canon.Text(v, f)...)
	}
	return appendText(out, textOf(v, f))
}

// appendText appends a cell in quotes, with an apostrophe before whatever could start a formula. That is
// also what follows a semicolon, where the spreadsheets of many countries start a new cell.
func appendText(out []byte, text string) []byte {
	out = append(out, '"')
	for part := range strings.SplitAfterSeq(text, ";") {
		if couldBeFormula(part) {
			out = append(out, '\'')
		}
		out = append(out, strings.ReplaceAll(part, `"`, `""`)...)
	}
	return append(out, '"')
}

var negativeNumber = regexp.MustCompile(`^\s*-\d+([.,]\d+)?;?$`)

func couldBeFormula(text string) bool {
	isIgnored := func(r rune) bool { return r == '"' || r <= ' ' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, isIgnored))
	if strings.ContainsRune("=+-@＝＋－＠", first) {
		return !negativeNumber.MatchString(text)
	}
	return strings.HasPrefix(text, "\t") || strings.HasPrefix(text, "\r")
}
