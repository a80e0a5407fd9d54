package engine

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/columns"
	"portolan/internal/fault"
	"portolan/internal/geo"
	"portolan/internal/store"
)

// record is all that is known of a version beyond its snapshot. It is an immutable
// file beside the manifests, and names no absolute location.
type record struct {
	Format  int             `json:"format"`
	Fields  []columns.Field `json:"fields"`
	Extent  *geo.Extent     `json:"extent,omitempty"`
	Assets  []assetRecord   `json:"assets"` // sorted by name
	Changes []string        `json:"changes"`
	Breaks  []string        `json:"breaks,omitempty"`

	// Shapes are the distinct column lists of the tabular assets.
	Shapes [][]columns.Field `json:"shapes,omitempty"`

	legacy         bool     // it was made up from a snapshot of the Python tool
	legacySketches [][]byte // of its working files
}

// assetEntry is the part of an asset's record that a summary repeats. The first
// two fields are the Python tool's.
type assetEntry struct {
	SHA256       string `json:"sha256"`
	Size         int64  `json:"size_bytes"`
	Stored       string `json:"stored,omitempty"` // a key in the table's store
	StoredSHA256 string `json:"stored_sha256,omitempty"`
	StoredSize   int64  `json:"stored_size_bytes,omitempty"`
	Tabular      bool   `json:"tabular,omitempty"`
	Rows         int64  `json:"feature_count,omitempty"`
}

type assetRecord struct {
	Name string `json:"name"`
	assetEntry
	Shape  int         `json:"shape,omitempty"` // an index into Shapes, if it is tabular
	Extent *geo.Extent `json:"extent,omitempty"`
	Sketch int64       `json:"sketch_bytes,omitempty"` // they follow the source in the stored file
}

func (a assetRecord) public() backend.Asset {
	return backend.Asset{
		Name: a.Name, SHA256: a.SHA256, Size: a.Size, Tabular: a.Tabular, Rows: a.Rows,
		Stored: backend.StoredFile{Path: a.Stored, SHA256: a.StoredSHA256, Size: a.StoredSize},
	}
}

func publicAssets(records []assetRecord) []backend.Asset {
	assets := make([]backend.Asset, len(records))
	for i, a := range records {
		assets[i] = a.public()
	}
	return assets
}

func (r *record) rows() (rows int64) {
	for _, a := range r.Assets {
		rows += a.Rows
	}
	return rows
}

// shapeIndex returns a function that finds or adds a shape in r.
func (r *record) shapeIndex() func([]columns.Field) int {
	indexes := map[string]int{}
	return func(shape []columns.Field) int {
		text, _ := json.Marshal(shape) // it holds only strings and booleans
		if _, known := indexes[string(text)]; !known {
			indexes[string(text)] = len(r.Shapes)
			r.Shapes = append(r.Shapes, shape)
		}
		return indexes[string(text)]
	}
}

// record returns the record of a version's snapshot.
func (h *head) record(ctx context.Context, s *table.Snapshot) (*record, error) {
	key := summaryOf(s)[recordKey]
	if key == "" {
		return h.legacyRecord(s)
	}
	data, err := store.Read(ctx, h.table.Files, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, h.damaged(s, key, errMissing)
	} else if err != nil {
		return nil, err
	}
	r := new(record)
	if err := json.Unmarshal(data, r); err != nil {
		return nil, h.damaged(s, key, err)
	}
	if r.Format > format {
		return nil, fault.Errorf(backend.ErrNewerFormat, "%s is in format %d, and this release reads up to %d; upgrade portolan",
			h.table.Files.Location(key), r.Format, format)
	}
	if slices.ContainsFunc(r.Assets, func(a assetRecord) bool { return a.Tabular && (a.Shape < 0 || a.Shape >= len(r.Shapes)) }) {
		return nil, h.damaged(s, key, errors.New("an asset has no columns"))
	}
	return r, nil
}

var errMissing = errors.New("it is missing or cut short")

func (h *head) damaged(s *table.Snapshot, key string, cause error) error {
	if summaryOf(s)[versionKey] == "" {
		return fault.Errorf(backend.ErrDamaged, "what an engine wrote to %s needs %s, which cannot be read (%w); roll back to the current version to discard it",
			h.id, h.table.Files.Location(key), cause)
	}
	return fault.Errorf(backend.ErrDamaged, "%s %s needs %s, which cannot be read (%w); restore that file from a backup",
		h.id, summaryOf(s)[versionKey], h.table.Files.Location(key), cause)
}
