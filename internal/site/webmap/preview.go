package webmap

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/internal/base/layout"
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

	// Checkpoint is nil unless the sample goes on from one in another file. That is of all the rows of an
	// incremental asset's first piece, and Live has those that still count.
	Checkpoint *Preview
	Live       *roaring.Bitmap
}

// CheckpointShare is how many times the rows of a checkpoint must outnumber the later ones, for its
// sample to serve.
const CheckpointShare = 4

// previewJSON is followed by "rows". Each is its shape, and then its values as text or null.
type previewJSON struct {
	Degrees bool         `json:"degrees"`
	Total   int64        `json:"total"`
	Thinned bool         `json:"thinned,omitempty"`
	Note    string       `json:"note,omitempty"`
	Columns []columnJSON `json:"columns"`

	Checkpoint string `json:"checkpoint,omitempty"` // This is the file whose rows come first.
	Gone       []int  `json:"gone,omitempty"`       // These rows of that file do not count.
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
	if p.Checkpoint != nil {
		data.Checkpoint = path.Base(layout.CheckpointPreview)
		earlier := p.Checkpoint.texts()
		for i, row := range earlier {
			if !p.Live.Contains(uint32(row.number)) {
				data.Gone = append(data.Gone, i)
			}
		}
		// The later rows get the same chance as those that fit.
		p.Rows = p.Rows[:len(p.Rows)*len(earlier)/max(1, len(p.Checkpoint.Rows))]
	}
	var rows [][]byte
	for _, row := range p.texts() {
		data.Thinned = data.Thinned || row.thinned
		rows = append(rows, row.text)
	}
	out, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	return slices.Concat(out[:len(out)-1], []byte(`,"rows":[`), bytes.Join(rows, []byte(",")), []byte("]}")), nil
}

// rowText is a row with its JSON.
type rowText struct {
	Row
	text []byte
}

// texts returns the rows that fit, in the order in which they are stored.
func (p Preview) texts() (kept []rowText) {
	room, vertices := previewBytes, previewVertices
	if p.Checkpoint != nil {
		room, vertices = room/CheckpointShare, vertices/CheckpointShare
	}
	size := 1
	for _, row := range p.Rows {
		size += len(row.Shape)
	}
	var text []byte
	tracer := newTracer(p.Place)
	for _, row := range p.Rows {
		// Each shape has a share of the vertices in proportion to its own.
		shape, thinned := tracer.trace(row.Shape, max(leastVertices, len(row.Shape)*vertices/size))
		text = appendRow(text[:0], shape, row)
		room -= len(text)
		if room < 0 {
			break
		}
		row.thinned = row.thinned || thinned
		kept = append(kept, rowText{row, bytes.Clone(text)})
	}
	slices.SortStableFunc(kept, func(a, b rowText) int { return cmp.Or(a.file-b.file, cmp.Compare(a.number, b.number)) })
	return kept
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
	return append(out, ']')
}
