package crs

import (
	"encoding/json"
	"errors"
	"fmt"

	"portolan/internal/base/limits"
)

const projJSONSchema = "https://proj.org/schemas/v0.7/projjson.schema.json"

var errTooDeep = fmt.Errorf("it nests deeper than the limit of %d", limits.CRSDepth)

func readProjJSON(text string) (*document, error) {
	if limits.MeasureJSON(text).Depth > limits.CRSDepth {
		return nil, errTooDeep
	}
	var doc document
	err := json.Unmarshal([]byte(text), &doc)
	_, odd := errors.AsType[*json.UnmarshalTypeError](err)
	if odd && doc.Type != "" {
		// The definition is kept as it is written, so it can be stored without being understood.
		return &document{Type: doc.Type, Name: doc.name(), identified: identifiedAs(doc.code())}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("it is not PROJJSON: %w", err)
	}
	return &doc, nil
}

// essence returns a definition without the parts that differ between the
// programs that write it.
func essence(text string) string {
	var doc map[string]any
	_ = json.Unmarshal([]byte(text), &doc)
	delete(doc, "name")
	dropRemarks(doc)
	data, _ := json.Marshal(doc) // It came from JSON.
	return string(data)
}

// remarks are the members of PROJJSON that do not bear on coordinates.
var remarks = []string{"$schema", "scope", "area", "bbox", "usages", "remarks", "members", "accuracy", "id", "ids"}

func dropRemarks(value any) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range remarks {
			delete(v, key)
		}
		for _, child := range v {
			dropRemarks(child)
		}
	case []any:
		for _, child := range v {
			dropRemarks(child)
		}
	}
}
