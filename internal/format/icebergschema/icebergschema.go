// Package icebergschema turns columns into an Iceberg schema, and back. It is apart from package columns
// so that the readers of files do not link Iceberg's library.
package icebergschema

import (
	"encoding/json"
	"fmt"

	"github.com/apache/iceberg-go"

	"portolan/internal/format/columns"
)

// Of returns the schema of fields that have their IDs. Every column is
// optional, because an asset may lack it.
func Of(fields []columns.Field) (*iceberg.Schema, error) {
	data, err := json.Marshal(icebergType(columns.Field{Type: columns.Struct, Children: fields}))
	if err != nil {
		return nil, err
	}
	schema := new(iceberg.Schema)
	if err := json.Unmarshal(data, schema); err != nil {
		return nil, fmt.Errorf("build the table's schema: %w", err)
	}
	return schema, nil
}

// icebergType returns the type in the JSON form of the Iceberg specification.
func icebergType(f columns.Field) any {
	switch f.Type {
	case columns.Struct:
		fields := make([]any, len(f.Children))
		for i, c := range f.Children {
			field := map[string]any{"id": c.ID, "name": c.Name, "required": false, "type": icebergType(c)}
			fields[i] = field
			if c.Doc() != "" {
				field["doc"] = c.Doc()
			}
		}
		return map[string]any{"type": columns.Struct, "fields": fields}
	case columns.List:
		element := f.Children[0]
		return map[string]any{
			"type": columns.List, "element-id": element.ID, "element-required": false, "element": icebergType(element),
		}
	case columns.Map:
		key, value := f.Children[0], f.Children[1]
		return map[string]any{
			"type": columns.Map, "key-id": key.ID, "key": icebergType(key),
			"value-id": value.ID, "value-required": false, "value": icebergType(value),
		}
	}
	return f.Type
}

// Fields returns the fields of a schema, with their IDs.
func Fields(nested []iceberg.NestedField) []columns.Field {
	fields := make([]columns.Field, len(nested))
	for i, n := range nested {
		fields[i] = columns.Field{Name: n.Name, Type: n.Type.String(), ID: n.ID}
		if parent, ok := n.Type.(iceberg.NestedType); ok {
			fields[i].Type, fields[i].Children = parent.Type(), Fields(parent.Fields())
		}
	}
	return fields
}

// Retyped returns the IDs of the fields that have another primitive type in schema.
func Retyped(fields []columns.Field, schema *iceberg.Schema) (ids []int) {
	for _, f := range fields {
		other, found := schema.FindTypeByID(f.ID)
		if found && len(f.Children) == 0 && other.String() != f.Type {
			ids = append(ids, f.ID)
		}
		ids = append(ids, Retyped(f.Children, schema)...)
	}
	return ids
}
