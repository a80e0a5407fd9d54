package state

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/internal/format/columns"
	"portolan/internal/format/icebergschema"
	"portolan/internal/format/ingest"
)

// This file reads the versions that the Python tool wrote.

// The Python tool adds these columns to its tables. No asset has them.
var (
	pythonBoxColumns = []string{"bbox_xmin", "bbox_ymin", "bbox_xmax", "bbox_ymax"}
	pythonHashColumn = regexp.MustCompile(`^geohash_\d+$`)
)

// pythonRecord makes up a record for a snapshot of the Python tool, which writes none.
func (h *Head) pythonRecord(s *table.Snapshot) (*Record, error) {
	assets, err := h.InlineAssets(s)
	if err != nil {
		return nil, err
	}
	for i, a := range assets {
		assets[i].Tabular = ingest.NamedParquet(a.Name)
	}
	r := &Record{Assets: assets, Changes: []string{}, Python: true, Fields: icebergschema.Fields(h.SchemaOf(s).Fields())}
	_ = json.Unmarshal([]byte(Summary(s)[changesKey]), &r.Changes) // the key may be empty

	lacks := func(name string) bool { return columns.Find(r.Fields, name) == nil }
	if !slices.ContainsFunc(pythonBoxColumns, lacks) {
		r.Fields = slices.DeleteFunc(r.Fields, func(f columns.Field) bool {
			return slices.Contains(pythonBoxColumns, f.Name) || pythonHashColumn.MatchString(f.Name)
		})
	}
	return r, nil
}

// OnlyPython reports whether only the Python tool has ever written the table.
func (h *Head) OnlyPython() bool { return h.Table.Metadata.Properties()[FormatProperty] == "" }
