package shapefile

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/backend"
	"portolan/internal/rows"
	"portolan/internal/testenv"
	"portolan/internal/wkb"
)

// result is all that a table gave.
type result struct {
	rows.Description
	values     map[string][]string // as text, by column
	geometries [][]byte
	notes      string
}

func read(t testing.TB, open rows.Opener, path string, opts rows.Options) (r result, err error) {
	opts.Note = func(note string) { r.notes += note + "\n" }
	table, err := open(t.Context(), path, opts)
	if err != nil {
		return r, err
	}
	defer func() { testenv.Must(t, table.Close()) }()
	r.Description, r.values = table.Describe(), map[string][]string{}
	err = table.Read(t.Context(), func(batch arrow.RecordBatch) error {
		last := int(batch.NumCols()) - 1
		for row := range int(batch.NumRows()) {
			for i, column := range batch.Columns()[:last] {
				r.values[batch.ColumnName(i)] = append(r.values[batch.ColumnName(i)], column.ValueStr(row))
			}
			r.geometries = append(r.geometries, batch.Column(last).(*array.Binary).Value(row))
		}
		return nil
	})
	return r, err
}

// spell gives a geometry's type and the X and Y of its paths, with "-" before a hole.
func spell(t testing.TB, geometry []byte) string {
	if len(geometry) == 0 {
		return "null"
	}
	var text string
	walker := wkb.Walker{Visit: func(p *wkb.Path) {
		var numbers []float64
		for i := range p.Len() {
			x, y := p.XY(i)
			numbers = append(numbers, x, y)
		}
		text += map[bool]string{false: " ", true: " -"}[p.Hole] + fmt.Sprint(numbers)
	}}
	kind, err := walker.Walk(geometry)
	testenv.Must(t, err)
	return kind.String() + text
}

// checkSound is what must hold for any input.
func checkSound(t *testing.T, r result, err error) {
	if err != nil && !errors.Is(err, rows.ErrNotData) {
		testenv.Fails(t, err, backend.ErrInvalid, "")
	}
	for _, geometry := range r.geometries {
		if len(geometry) > 0 {
			_, err := (&wkb.Walker{Visit: func(*wkb.Path) {}}).Walk(geometry)
			testenv.Must(t, err)
		}
	}
	for name, values := range r.values {
		testenv.Equal(t, "valid UTF-8", utf8.ValidString(name+strings.Join(values, " ")), true)
	}
}

func pack(order binary.ByteOrder, values ...any) (out []byte) {
	for _, v := range values {
		if n, ok := v.(int); ok {
			v = int32(n)
		}
		var err error
		if out, err = binary.Append(out, order, v); err != nil {
			panic(err)
		}
	}
	return out
}

func TestCorpus(t *testing.T) {
	const corpus = "../../../../shared/corpus"
	data, err := os.ReadFile(filepath.Join(corpus, "expected.json"))
	if err != nil {
		t.Skip("the sample files are absent")
	}
	var entries []struct {
		File, CRS string
		Rows      int
		Columns   []string
		Nulls     int                 `json:"null_geometries"`
		Vertices  int                 `json:"vertex_count"`
		Area      float64             `json:"area_sum"`
		Types     []string            `json:"geometry_types"`
		Z         bool                `json:"has_z"`
		M         bool                `json:"has_m"`
		Samples   map[string][]string `json:"sample_values"`
	}
	testenv.Must(t, json.Unmarshal(data, &entries))
	for _, want := range entries {
		open := map[string]rows.Opener{".shp": Open, ".zip": OpenZip}[strings.ToLower(filepath.Ext(want.File))]
		if open == nil {
			continue
		}
		t.Run(want.File, func(t *testing.T) {
			r, err := read(t, open, filepath.Join(corpus, want.File), rows.Options{Scratch: t.TempDir()})
			testenv.Must(t, err)
			got := want
			got.Rows, got.Columns, got.Nulls, got.Vertices, got.Z, got.M = len(r.geometries), nil, 0, 0, false, false
			for _, f := range r.Schema.Fields()[:r.Schema.NumFields()-1] {
				got.Columns = append(got.Columns, f.Name)
			}
			area, types := 0.0, map[string]bool{}
			walker := wkb.Walker{Visit: func(p *wkb.Path) { got.Vertices, area = got.Vertices+p.Len(), area+areaOf(p) }}
			for _, geometry := range r.geometries {
				if len(geometry) == 0 {
					got.Nulls++
					continue
				}
				kind, err := walker.Walk(geometry)
				testenv.Must(t, err)
				types[wkb.Type{Kind: kind.Kind}.String()], got.Z, got.M = true, got.Z || kind.Z, got.M || kind.M
			}
			got.Types = slices.Sorted(maps.Keys(types))
			if r.CRS.Code != "" || !r.CRS.Known() {
				got.CRS = r.CRS.Code
			}
			testenv.Equal(t, "entry", got, want)
			testenv.Equal(t, fmt.Sprint("area ", area), math.Abs(area-want.Area) <= 1e-9*want.Area, true)
			for column, samples := range want.Samples {
				for _, sample := range samples {
					testenv.Equal(t, sample, slices.Contains(r.values[column], sample), true)
				}
			}
		})
	}
}

func areaOf(p *wkb.Path) (area float64) {
	for i := 2; i < p.Len() && p.Kind == wkb.Polygon; i++ {
		x0, y0 := p.XY(0)
		x1, y1 := p.XY(i - 1)
		x2, y2 := p.XY(i)
		area += ((x1-x0)*(y2-y0) - (x2-x0)*(y1-y0)) / 2
	}
	if p.Hole {
		return -math.Abs(area)
	}
	return math.Abs(area)
}
