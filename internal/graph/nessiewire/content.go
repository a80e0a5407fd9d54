package nessiewire

import (
	"cmp"
	"encoding/json"
	"maps"

	"portolan/internal/graph"
)

// Content is what a key holds. Its type says which of the fields it has.
type Content struct {
	Type      graph.Type `json:"type"`
	ID        string     `json:"id,omitempty"`
	Location  string     `json:"metadataLocation,omitempty"`
	Snapshot  *int64     `json:"snapshotId,omitempty"`
	Schema    *int       `json:"schemaId,omitempty"`
	Spec      *int       `json:"specId,omitempty"`
	SortOrder *int       `json:"sortOrderId,omitempty"`
	SQL       string     `json:"sqlText,omitempty"`
	Dialect   string     `json:"dialect,omitempty"`
	Signature string     `json:"signatureId,omitempty"`
	// Version is a number for a view, and a string for a function.
	Version json.RawMessage `json:"versionId,omitempty"`

	Elements   []string          `json:"elements,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
}

// A commit keeps these of a function among the content's properties.
const (
	versionProperty   = "version"
	signatureProperty = "signature"
)

// swapNone converts a snapshot ID either way: none is -1 in the API, and 0 in a commit.
func swapNone(id int64) int64 {
	if id == 0 || id == -1 {
		return -1 - id
	}
	return id
}

// ContentOf returns a content as the API has it. c may be nil.
func ContentOf(key graph.Key, c *graph.Content, absolute func(string) string) *Content {
	if c == nil {
		return nil
	}
	shown := &Content{Type: c.Type, ID: c.ID, SQL: c.SQL, Dialect: c.Dialect}
	if c.Metadata != "" {
		shown.Location = absolute(c.Metadata)
	}
	// Numbers and strings always encode.
	switch c.Type {
	case graph.Namespace:
		shown.Elements, shown.Properties = key.Elements(), c.WithProperties(nil, nil).Properties
	case graph.SQLView:
		shown.Schema = &c.Schema
		shown.Version, _ = json.Marshal(c.Snapshot)
	case graph.Function:
		shown.Signature = c.Properties[signatureProperty]
		if version := c.Properties[versionProperty]; version != "" {
			shown.Version, _ = json.Marshal(version)
		}
	default:
		shown.Snapshot = new(swapNone(c.Snapshot))
		shown.Schema, shown.Spec, shown.SortOrder = &c.Schema, &c.Spec, &c.SortOrder
	}
	return shown
}

// ValueOf returns what p points at, or the zero value.
func ValueOf[T any](p *T) T { return *cmp.Or(p, new(T)) }

// Content is the reverse of ContentOf. c may be nil.
func (c *Content) Content() (*graph.Content, error) {
	if c == nil {
		return nil, nil
	}
	kept := &graph.Content{Type: c.Type, ID: c.ID, Metadata: c.Location}
	var err error
	switch c.Type {
	case graph.Namespace:
		kept.Metadata, kept.Properties = "", c.Properties
	case graph.Table:
		kept.Snapshot = swapNone(*cmp.Or(c.Snapshot, new(int64(-1))))
		kept.Schema, kept.Spec, kept.SortOrder = ValueOf(c.Schema), ValueOf(c.Spec), ValueOf(c.SortOrder)
	case graph.SQLView:
		kept.Schema, kept.SQL, kept.Dialect = ValueOf(c.Schema), c.SQL, c.Dialect
		err = c.readVersion(&kept.Snapshot)
	case graph.Function:
		var version string
		err = c.readVersion(&version)
		kept.SQL, kept.Dialect = c.SQL, c.Dialect
		kept.Properties = map[string]string{versionProperty: version, signatureProperty: c.Signature}
		maps.DeleteFunc(kept.Properties, func(_, value string) bool { return value == "" })
	default:
		err = graph.Invalidf("a content's type must be %s, %s, %s or %s, and not %.40q",
			graph.Table, graph.SQLView, graph.Function, graph.Namespace, c.Type)
	}
	if err != nil {
		return nil, err
	}
	return kept, nil
}

func (c *Content) readVersion(into any) error {
	if c.Version != nil && json.Unmarshal(c.Version, into) != nil {
		return graph.Invalidf(
			"a view's versionId is a whole number and a function's is a string, so %.40s will not do", c.Version)
	}
	return nil
}
