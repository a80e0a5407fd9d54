package tables

import (
	"bytes"
	"encoding/json"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// Document returns metadata as JSON values, for the changes that no update can make.
func Document(metadata table.Metadata) (doc map[string]any, err error) {
	data, err := json.Marshal(metadata)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // Snapshot IDs do not fit a float.
	err = decoder.Decode(&doc)
	return doc, err
}

// FromDocument is the reverse of Document.
func FromDocument(doc map[string]any) (table.Metadata, error) {
	data, err := json.Marshal(doc)
	if err != nil {
		return nil, err
	}
	return table.ParseMetadataBytes(data)
}

// Edit returns metadata with a change to its Document.
func Edit(metadata table.Metadata, change func(doc map[string]any)) (table.Metadata, error) {
	doc, err := Document(metadata)
	if err != nil {
		return nil, err
	}
	change(doc)
	return FromDocument(doc)
}

// WithOnlySchema returns a new table's metadata with a schema that keeps its field IDs.
func WithOnlySchema(metadata table.Metadata, schema *iceberg.Schema) (table.Metadata, error) {
	return Edit(metadata, func(doc map[string]any) {
		doc["schemas"] = []any{schema}
		doc["current-schema-id"] = schema.ID
		doc["last-column-id"] = schema.HighestFieldID()
	})
}
