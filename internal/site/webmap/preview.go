package webmap

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"portolan/internal/base/words"
	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
)

// What a collection's page holds of the data.
const (
	wholeRows         = 4000 // Up to so many rows are all shown, if they fit.
	sampledRows       = 2000
	previewBytes      = 640 << 10
	previewVertices   = 36_000
	leastVertices     = 12
	previewValueBytes = 200
)

// PreviewRows returns how many rows to sample for the preview of a version that has so many.
func PreviewRows(total int64) int64 {
	if total <= wholeRows {
		return total
	}
	return sampledRows
}

// Preview is a sample of a version's rows.
type Preview struct {
	Fields []columns.Field
	Place  Placing
	Total  int64
	Rows   []Row  // Any start of them is a fair sample.
	Note   string // Note stands under the map in place of a count of the features.
}

// previewJSON is followed by "rows". Each is its shape, and then its values as text or null.
type previewJSON struct {
	Degrees bool         `json:"degrees"`
	Total   int64        `json:"total"`
	Thinned bool         `json:"thinned,omitempty"`
	Note    string       `json:"note,omitempty"`
	Columns []columnJSON `json:"columns"`
}

type columnJSON struct {
	Name    string `json:"name"`
	Unit    string `json:"unit,omitempty"`
	Numeric bool   `json:"numeric,omitempty"`
}

// JSON returns as many of the rows as fit, in the order in which they are stored.
func (p Preview) JSON() ([]byte, error) {
	data := previewJSON{Degrees: p.Place != nil, Total: p.Total, Note: p.Note, Columns: []columnJSON{}}
	for _, f := range shownFields(p.Fields) {
		numeric := slices.Contains([]string{"int", "long", "float", "double"}, f.Type) || strings.HasPrefix(f.Type, "decimal")
		if f.Geometry == nil {
			data.Columns = append(data.Columns,
				columnJSON{words.Clip(f.Name, nameBytes), words.Clip(f.Meaning.Unit, nameBytes), numeric})
		}
	}
	size := 1
	for _, row := range p.Rows {
		size += len(row.Shape)
	}
	type span struct{ row, start, end int }
	var kept []span
	var lines []byte
	tracer := newTracer(p.Place)
	for i, row := range p.Rows {
		// Each shape has a share of the vertices in proportion to its own.
		shape, thinned := tracer.trace(row.Shape, max(leastVertices, len(row.Shape)*previewVertices/size))
		start := len(lines)
		lines = appendRow(lines, shape, row)
		if len(lines) > previewBytes {
			break
		}
		data.Thinned = data.Thinned || thinned || row.thinned
		kept = append(kept, span{i, start, len(lines)})
	}
	slices.SortFunc(kept, func(x, y span) int {
		a, b := &p.Rows[x.row], &p.Rows[y.row]
		return cmp.Or(a.file-b.file, cmp.Compare(a.number, b.number), x.row-y.row)
	})
	out, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	out = append(slices.Grow(out[:len(out)-1], len(lines)+16), `,"rows":[`...)
	for _, s := range kept {
		out = append(out, lines[s.start:s.end]...)
	}
	return append(bytes.TrimSuffix(out, []byte(",")), "]}"...), nil
}

func appendRow(out []byte, s shape, row Row) []byte {
	out = s.appendJSON(append(out, '['))
	for _, value := range row.Values {
		if value.Null {
			out = append(out, ",null"...)
		} else {
			out = canon.AppendQuoted(append(out, ','), value.Text)
		}
	}
	return append(out, "],"...)
}
