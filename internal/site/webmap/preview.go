package webmap

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"portolan/internal/base/words"
	"portolan/internal/format/columns"
	"portolan/internal/geo/wkb"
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
	Rows   []Row // Any start of them is a fair sample.
}

type previewJSON struct {
	Degrees bool         `json:"degrees"`
	Total   int64        `json:"total"`
	Thinned bool         `json:"thinned,omitempty"`
	Columns []columnJSON `json:"columns"`
	// Each row is its shape, and then its values as text or null.
	Rows []json.RawMessage `json:"rows"`
}

type columnJSON struct {
	Name    string `json:"name"`
	Unit    string `json:"unit,omitempty"`
	Numeric bool   `json:"numeric,omitempty"`
}

// JSON returns as many of the rows as fit, in the order in which they are stored.
func (p Preview) JSON() ([]byte, error) {
	data := previewJSON{Degrees: p.Place != nil, Total: p.Total, Columns: []columnJSON{}, Rows: []json.RawMessage{}}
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
	type encoded struct {
		Row
		json []byte
	}
	var kept []encoded
	tracer, room := newTracer(p.Place), previewBytes
	for _, row := range p.Rows {
		// Each shape has a share of the vertices in proportion to its own.
		most := max(leastVertices, len(row.Shape)*previewVertices/size)
		shape, thinned := tracer.trace(row.Shape, most)
		cells := append(make([]any, 0, 1+len(row.Values)), shape)
		for i := range row.Values {
			cells = append(cells, valueOf(&row.Values[i], 0))
		}
		line, err := json.Marshal(cells)
		if err != nil {
			return nil, err
		}
		room -= len(line) + 1
		if room < 0 {
			break
		}
		data.Thinned = data.Thinned || thinned || wkb.MayBeThinned(row.Shape)
		kept = append(kept, encoded{row, line})
	}
	slices.SortStableFunc(kept, func(a, b encoded) int { return cmp.Or(a.file-b.file, cmp.Compare(a.number, b.number)) })
	for _, row := range kept {
		data.Rows = append(data.Rows, row.json)
	}
	return json.Marshal(data)
}
