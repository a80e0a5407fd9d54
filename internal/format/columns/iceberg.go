package columns

import (
	"encoding/json"
	"fmt"

	"github.com/apache/iceberg-go"
)

// ToIceberg returns the schema of fields that have their IDs. Every column is
// optional, because an asset may lack it.
func ToIceberg(fields []Field) (*iceberg.Schema, error) {
	data, err := json.Marshal(icebergType(Field{Type: Struct, Children: fields}))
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
func icebergType(f Field) any {
	switch f.Type {
	case Struct:
		fields := make([]any, len(f.Children))
		for i, c := range f.Children {
			field := map[string]any{"id": c.ID, "name": c.Name, "required": false, "type": icebergType(c)}
			fields[i] = field
			if c.Meaning != (Meaning{}) {
				field["doc"] = c.Meaning.String()
			} else if c.Unit != "" {
				field["doc"] = c.describe()
			}
		}
		return map[string]any{"type": Struct, "fields": fields}
	case List:
		element := f.Children[0]
		return map[string]any{
			"type": List, "element-id": element.ID, "element-required": false, "element": icebergType(element),
		}
	case Map:
		key, value := f.Children[0], f.Children[1]
		return map[string]any{
			"type": Map, "key-id": key.ID, "key": icebergType(key),
			"value-id": value.ID, "value-required": false, "value": icebergType(value),
		}
	}
	return f.Type
}

// FromIceberg returns the fields of a schema, with their IDs.
func FromIceberg(nested []iceberg.NestedField) []Field {
	fields := make([]Field, len(nested))
	for i, n := range nested {
		fields[i] = Field{Name: n.Name, Type: n.Type.String(), ID: n.ID}
		if parent, ok := n.Type.(iceberg.NestedType); ok {
			fields[i].Type, fields[i].Children = parent.Type(), FromIceberg(parent.Fields())
		}
	}
	return fields
}

// Retyped returns the IDs of the fields that have another primitive type in schema.
func Retyped(fields []Field, schema *iceberg.Schema) (ids []int) {
	for _, f := range fields {
		other, found := schema.FindTypeByID(f.ID)
		if found && len(f.Children) == 0 && other.String() != f.Type {
			ids = append(ids, f.ID)
		}
		ids = append(ids, Retyped(f.Children, schema)...)
	}
	return ids
}
