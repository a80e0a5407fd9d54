// Package stacdoc reads and merges STAC documents that a publisher may have edited,
// and knows which parts of them are generated.
package stacdoc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

// object is a JSON object. Documents are built and merged as objects, because a type
// would drop the fields that a publisher has added.
type object = map[string]any

// Decode reads a document. Numbers keep their digits, and an empty one is an empty object.
func Decode(data []byte) (object, error) {
	doc := object{}
	if len(bytes.TrimSpace(data)) == 0 {
		return doc, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&doc); err != nil {
		return nil, err
	}
	if doc == nil || decoder.More() {
		return nil, errors.New("it is not one JSON object")
	}
	return doc, nil
}

// LeadingID returns a document's ID, or "". It reads no further, which spares it a large catalog's links.
func LeadingID(data []byte) (id string) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, err := decoder.Token()
	for err == nil {
		var key json.Token
		key, err = decoder.Token()
		if key == "id" {
			_ = decoder.Decode(&id) // An ID that is not text is none.
			return id
		}
		if err == nil {
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	return ""
}

// Convert copies a value into another Go type by way of JSON.
func Convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(to)
}

// Text returns a string member of an object, or "".
func Text(o any, key string) string {
	members, _ := o.(object)
	s, _ := members[key].(string)
	return s
}

// List returns an array member of an object, or nil.
func List(o object, key string) []any {
	items, _ := o[key].([]any)
	return items
}

// The long members go last, so that the top of a document says what it is.
var memberOrder = map[string]int{
	"type": -7, "stac_version": -6, "stac_extensions": -5, "id": -4, "title": -3, "description": -2, "version": -1,
	"table:columns": 1, "assets": 2, "links": 3,
}

// Encode writes a document, indented.
func Encode(doc object) ([]byte, error) {
	keys := slices.SortedFunc(maps.Keys(doc), func(a, b string) int {
		return cmp.Or(memberOrder[a]-memberOrder[b], cmp.Compare(a, b))
	})
	var compact, out bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	compact.WriteString("{")
	for i, key := range keys {
		if i > 0 {
			compact.WriteString(",")
		}
		if err := encoder.Encode(key); err != nil {
			return nil, err
		}
		compact.WriteString(":")
		if err := encoder.Encode(doc[key]); err != nil {
			return nil, err
		}
	}
	err := json.Indent(&out, append(compact.Bytes(), "}\n"...), "", "  ")
	return out.Bytes(), err
}

// KeepExtras adds the members that only the existing object has.
func KeepExtras(generated object, existing any) {
	members, _ := existing.(object)
	for key, value := range members {
		_, set := generated[key]
		if !set {
			generated[key] = value
		}
	}
}

// Filled removes the members that say nothing, and returns the object.
func Filled(members object) object {
	maps.DeleteFunc(members, func(_ string, value any) bool {
		switch value := value.(type) {
		case object:
			return len(Filled(value)) == 0
		case []object:
			return len(value) == 0
		case []string:
			return len(value) == 0
		}
		return value == ""
	})
	return members
}
