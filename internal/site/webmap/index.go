package webmap

import (
	"bytes"
	"compress/gzip"
	"encoding/json"

	"portolan/internal/base/gz"
)

const (
	indexPartBytes = 2 << 20 // A browser unpacks so much at a time.

	// Once the packed index is this large, it takes only keys and names, and then nothing more.
	indexValueBytes = 8 << 20
	indexBytes      = 128 << 20
)

// index has a line of JSON for every change, packed, for a search to go through.
type index struct {
	indexJSON
	lines  bytes.Buffer
	packed int
}

type indexJSON struct {
	Parts      [][]byte `json:"parts"`
	Count      int64    `json:"count"`
	WithValues int64    `json:"withValues"`
}

func (x *index) takesValues() bool { return x.packed < indexValueBytes }
func (x *index) isFull() bool      { return x.packed >= indexBytes }

func (x *index) add(f feature) error {
	x.Count++
	if f.Values != nil {
		x.WithValues++
	}
	encoder := json.NewEncoder(&x.lines)
	encoder.SetEscapeHTML(false) // The search looks for text as it is typed.
	err := encoder.Encode(f)
	if x.lines.Len() >= indexPartBytes {
		x.pack()
	}
	return err
}

func (x *index) pack() {
	part := gz.Pack(x.lines.Bytes(), gzip.BestSpeed)
	x.lines.Reset()
	x.Parts = append(x.Parts, part)
	x.packed += len(part)
}

func (x *index) encode() *indexJSON {
	x.pack()
	return &x.indexJSON
}
