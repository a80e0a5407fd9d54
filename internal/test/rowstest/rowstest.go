// Package rowstest reads whole tables for the tests of the text formats.
package rowstest

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/format/rows"
	"portolan/internal/geo/wkb"
	"portolan/internal/test/testenv"
)

// Result is all of a table.
type Result struct {
	rows.Description
	Values map[string][]string // by column; a geometry is its type and its vertices
	Shapes [][]byte
	Notes  string
}

// String gives each column as "name type: value|value", with "; " between them.
func (r Result) String() string {
	var parts []string
	for _, f := range r.Schema.Fields() {
		parts = append(parts, fmt.Sprintf("%s %s: %s", f.Name, f.Type, strings.Join(r.Values[f.Name], "|")))
	}
	return strings.Join(parts, "; ")
}

// Text reads content as a file with that name.
func Text(t testing.TB, open rows.Opener, name, content string, opts rows.Options) (Result, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testenv.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return File(t, open, path, opts)
}

// File reads a file. It fails the test if a table that opens cannot be read, holds invalid
// text or geometries, or leaves scratch files.
func File(t testing.TB, open rows.Opener, path string, opts rows.Options) (Result, error) {
	t.Helper()
	r := Result{Values: map[string][]string{}}
	opts.Scratch, opts.Note = t.TempDir(), func(note string) { r.Notes += note + "\n" }
	defer func() { testenv.Equal(t, "scratch files", len(testenv.Tree(t, opts.Scratch)), 0) }()
	table, err := open(t.Context(), path, opts)
	if err != nil {
		return r, err
	}
	r.Description = table.Describe()
	testenv.Must(t, table.Read(t.Context(), func(batch arrow.RecordBatch) error {
		for i, column := range batch.Columns() {
			name := batch.ColumnName(i)
			for row := range column.Len() {
				value := column.ValueStr(row)
				if name == r.Geometry && column.IsValid(row) {
					r.Shapes = append(r.Shapes, column.(*array.Binary).Value(row))
					value = sketch(t, r.Shapes[len(r.Shapes)-1])
				}
				testenv.Equal(t, "valid text", utf8.ValidString(name+value), true)
				r.Values[name] = append(r.Values[name], value)
			}
		}
		return nil
	}))
	testenv.Equal(t, "distinct names", len(r.Values) == 0 || len(r.Values) == r.Schema.NumFields(), true)
	return r, table.Close()
}

func sketch(t testing.TB, shape []byte) string {
	var vertices string
	walker := wkb.Walker{Curves: true, Visit: func(p *wkb.Path) {
		for i := 0; i < p.Len() && len(vertices) < 200; i++ {
			x, y := p.XY(i)
			vertices += fmt.Sprintf(" %v,%v", x, y)
		}
	}}
	kind, err := walker.Walk(shape)
	testenv.Must(t, err)
	return kind.String() + vertices
}

type expectation struct {
	File, Geometry, CRS string
	Rows                int
	Columns             []string
	Box                 [4]float64          `json:"bbox_native"`
	Nulls               int                 `json:"null_geometries"`
	Vertices            int                 `json:"vertex_count"`
	Area                float64             `json:"area_sum"`
	HasZ                bool                `json:"has_z"`
	Samples             map[string][]string `json:"sample_values"`
}

// undeclared lists the samples that are not UTF-8 and do not say so.
var undeclared = []string{"cp1252.csv", "shp_latin1_no_cpg/PARCELS.SHP"}

// Corpus checks the sample files that have one of the extensions against their known answers.
func Corpus(t *testing.T, open rows.Opener, extensions ...string) {
	folder := testenv.ThirdParty(t, "corpus")
	data, err := os.ReadFile(filepath.Join(folder, "expected.json"))
	testenv.Must(t, err)
	var all []expectation
	testenv.Must(t, json.Unmarshal(data, &all))
	for _, want := range all {
		if !slices.Contains(extensions, filepath.Ext(want.File)) {
			continue
		}
		t.Run(want.File, func(t *testing.T) {
			var opts rows.Options
			if slices.Contains(undeclared, want.File) {
				opts.Encoding = "windows-1252"
			}
			got, err := File(t, open, filepath.Join(folder, want.File), opts)
			testenv.Must(t, err)
			want.checkColumns(t, got)
			want.checkShapes(t, got.Shapes)
		})
	}
}

func (want expectation) checkColumns(t *testing.T, got Result) {
	var names []string
	for _, f := range got.Schema.Fields() {
		names = append(names, f.Name)
	}
	testenv.Equal(t, "columns", names, append(want.Columns, want.Geometry))
	testenv.Equal(t, "rows", len(got.Values[got.Geometry]), want.Rows)
	testenv.Equal(t, "CRS", got.CRS.Code, want.CRS)
	for name, values := range want.Samples {
		for _, value := range values {
			testenv.Equal(t, name+" has "+value, slices.Contains(got.Values[name], value), true)
		}
	}
}

func (want expectation) checkShapes(t *testing.T, shapes [][]byte) {
	box := [4]float64{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}
	var vertices int
	var area float64
	var hasZ bool
	walker := wkb.Walker{Curves: true, Visit: func(p *wkb.Path) {
		minX, minY, maxX, maxY, _ := p.Bounds()
		box = [4]float64{min(box[0], minX), min(box[1], minY), max(box[2], maxX), max(box[3], maxY)}
		vertices += p.Len()
		twice := 0.0
		for i := 1; i < p.Len() && p.Kind == wkb.Polygon; i++ {
			x0, y0 := p.XY(i - 1)
			x1, y1 := p.XY(i)
			twice += (x0 - x1) * (y0 + y1 - 2*minY)
		}
		if p.Hole {
			area -= math.Abs(twice) / 2
		} else {
			area += math.Abs(twice) / 2
		}
	}}
	for _, shape := range shapes {
		kind, err := walker.Walk(shape)
		testenv.Must(t, err)
		hasZ = hasZ || kind.Z
	}
	testenv.Equal(t, "nulls and vertices", []int{want.Rows - len(shapes), vertices}, []int{want.Nulls, want.Vertices})
	testenv.Equal(t, "box and Z", []any{box, hasZ}, []any{want.Box, want.HasZ})
	if math.Abs(area-want.Area) > 1e-9*want.Area {
		t.Errorf("area: got %v, want %v", area, want.Area)
	}
}
